/* The rows of a request's SQL. They are taken one at a time, so that their memory is counted as it grows. */
#pragma once

#include "tablecache/stores/postgres/pool.h"
#include "tablecache/tablecache.h"

/* For the statement that runs `query`. It ends with the arena. */
RowSink *rows_sink_new(StoreQuery *query, Arena *arena);
/* Once the statement has succeeded: fills the query's rows. `result` names the columns. */
bool rows_convert(RowSink *sink, const PGresult *result, const atomic_bool *cancelled, Error *error);
