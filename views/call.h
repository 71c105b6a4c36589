/* A caller's JSON request, read into what the compiler and the output need. Only its form is checked here: names, ops
 * and values are the compiler's to judge. */
#pragma once

#include "compiler/request.h"
#include "tablecache/moment.h"

enum { MOST_ROOTS = 10000, MOST_CALLS_IN_A_BATCH = 100 };

typedef struct {
    Request request;
    Moment moment;
    const char *cursor; /* or NULL */
    bool numbers_as_strings;
} Call;

typedef LIST(Call) CallList;

/* Fills all but the view, query and wheres. The call borrows from `fields`. */
bool call_read(const Datum *fields, Arena *arena, Call *call, Error *error);
/* Reads {"requests": [{"view": NAME, …}, …]}. The calls all get one clock and one moment. */
bool call_read_batch(const Datum *fields, Arena *arena, CallList *calls, Error *error);
/* Says which of a batch's requests an error is about, and returns false. */
bool call_blame(size_t position, Error *error);
