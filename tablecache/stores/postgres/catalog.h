/* Tables as PostgreSQL's catalog describes them, and a cheap test that a description still holds. */
#pragma once

#include "base/schema.h"
#include "tablecache/stores/postgres/pool.h"

/* Lives in its schema's arena, and so as long as a reference to that. */
typedef struct {
    const char *namespace, *name; /* as the model asks for it; `namespace` may be NULL */
    const TableSchema *schema;
    /* Changes when the name comes to mean another table, or the table's columns or key change. */
    const char *fingerprint;
    bool is_lockable;
} PostgresTable;

typedef LIST(const PostgresTable *) PostgresTableList;

/* The caller gets the schema's one reference. `source` is for messages. */
const PostgresTable *postgres_describe(PostgresPool *pool, const char *source, const char *namespace, const char *name,
                                       const atomic_bool *cancelled, Arena *scratch, Error *error);
/* Gives a row for each table, in order, with its fingerprint now. */
PostgresStatement postgres_fingerprint_statement(PostgresTableList tables, Arena *arena);
