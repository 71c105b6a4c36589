/* Paging: from a cursor to the request for the next page, and from a page to its cursor. A cursor is not signed, so
 * all that it holds must be safe for the caller to read and to choose. */
#pragma once

#include "base/vector.h"
#include "compiler/compiler.h"

/* Once the request is complete (view, roots, the token's params). `cursor` is the text sent, or NULL on a first page.
 * Makes the request a paged one if it has a limit, which changes its `limit` and `offset`; checks that the cursor was
 * made for this same request; sets *timestamp to that of the page before, or NULL. Call it once for a request. */
bool cursor_begin(Request *request, const char *cursor, Arena *arena, const char **timestamp, Error *error);
/* After the run. Cuts `rows` to the page, and returns `next`, or NULL on the last page or with no limit. */
const char *cursor_end_page(const Request *request, const Statement *statement, Batch *rows, const char *timestamp,
                            Arena *arena);
