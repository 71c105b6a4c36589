/* The routes that run queries. */
#pragma once

#include "views/http/exchange.h"

#define VIEWS_PATH "/v1/views/"

void calls_answer_view(Exchange *exchange);
void calls_answer_batch(Exchange *exchange);
/* Reads the request into the inquiry's one call and answers it under the grant and the limits, or else refuses it. */
bool calls_run_view(Exchange *exchange, const char *name, Inquiry *inquiry);
/* Counts the exchange as a query in flight and starts its clock, or else refuses it. `roots` may be NULL. */
bool calls_admit(Exchange *exchange, const Datum *roots);
