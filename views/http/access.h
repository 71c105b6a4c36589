/* Who may call: web pages by their origin, and everyone by token. On false, the exchange has its reply. */
#pragma once

#include "views/http/exchange.h"

/* Checks SCHEME://HOST[:PORT], and returns it as a browser would send it. */
const char *access_read_origin(const char *text, Arena *arena, Error *error);

/* Keeps pages out of a --dev server, lets listed origins in, and answers their preflights. */
bool access_admit_origin(Exchange *exchange);
/* Fills the exchange's grant. */
bool access_admit_token(Exchange *exchange);
