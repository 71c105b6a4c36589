/* As store_list_tables and store_list_foreign_keys. */
#pragma once

#include "tablecache/stores/sqlite/file.h"

bool sqlite_list_tables(SqliteFile *file, Arena *arena, TableListing *tables, Error *error);
bool sqlite_list_foreign_keys(SqliteFile *file, Arena *arena, ForeignKeyList *keys, Error *error);
