/* What a store's catalog says beyond one table's columns: which tables there are, and how they refer to each other. */
#pragma once

#include "tablecache/tablecache.h"

typedef struct {
    const char *namespace, *name; /* as a TableSchema spells them */
    bool needs_namespace;         /* its name alone would not find it */
    bool is_forbidden;            /* we may not read all of it */
    StringList required;          /* the columns that are declared NOT NULL */
    StringList binary;            /* those that hold bytes, or a search index */
} ListedTable;

typedef LIST(ListedTable) TableListing;

typedef struct {
    const char *namespace, *table;
    StringList columns;
} KeyEnd;

typedef struct {
    KeyEnd from, to;
    bool is_to_part; /* it names only a partition of `to`, so its columns may repeat in the whole */
} ForeignKey;

typedef LIST(ForeignKey) ForeignKeyList;

/* Tables and views, without partitions or the store's own, in a fixed order. Both add to an empty list. */
bool store_list_tables(Store *store, Arena *arena, TableListing *tables, Error *error);
/* A partition's keys are given for the tables above it too. A kind of store that has none gives none. */
bool store_list_foreign_keys(Store *store, Arena *arena, ForeignKeyList *keys, Error *error);
bool key_end_is_in(const KeyEnd *end, const TableSchema *schema);
