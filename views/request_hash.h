#pragma once

#include "compiler/request.h"

/* Of all that decides which rows a request has, and their order: not `limit`, `offset`, `totals` or the time. Values go
 * by their text, so 42 and "42" are alike; roots and parameters may come in any order. */
uint64_t request_hash(const Request *request);
