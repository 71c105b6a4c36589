/* The server's log, on standard error. Requests' lines are written by a thread of their own, so that a slow reader of
 * the log holds up no request. */
#pragma once

#include "views/http/exchange.h"

typedef struct RequestLog RequestLog;

RequestLog *request_log_new(void);
/* Writes what is left. */
void request_log_free(RequestLog *log);
/* One line of JSON. Returns false if so many lines are waiting that this one was dropped. */
bool request_log_add(RequestLog *log, const Exchange *exchange, int64_t micros, bool was_cut);
