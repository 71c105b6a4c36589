/* What the rows of a file's table prove. Rows in PostgreSQL are never read. */
#pragma once

#include "views/init/draft.h"

/* Whether the columns load as their types, and the store's key holds. */
bool rows_load(const Draft *draft, const DraftTable *table, IndexList columns, Error *error);

typedef struct {
    GHashTable *distinct; /* each combination with no NULL in it, as text */
    bool has_null, has_repeat;
} ValueSet;

/* Of columns that load. It lasts as long as `arena`. */
ValueSet rows_values(const Draft *draft, const DraftTable *table, IndexList columns, Arena *arena);
