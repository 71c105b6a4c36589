/* The route that runs a request and answers with its plan. */
#pragma once

#include "views/http/exchange.h"

#define EXPLAIN_PATH "/v1/explain/"

void explain_answer(Exchange *exchange);
