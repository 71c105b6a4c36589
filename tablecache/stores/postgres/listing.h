/* As store_list_tables and store_list_foreign_keys. */
#pragma once

#include "tablecache/listing.h"

bool postgres_list_tables(Store *store, Arena *arena, TableListing *tables, Error *error);
bool postgres_list_foreign_keys(Store *store, Arena *arena, ForeignKeyList *keys, Error *error);
