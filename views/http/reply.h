/* Hands an exchange's reply to the HTTP library: whole if it is small, and otherwise a piece at a time. */
#pragma once

#include "views/http/exchange.h"

enum MHD_Result reply_send(Exchange *exchange);
