/* Which file of a folder is which table. Any thread may call. */
#pragma once

#include "tablecache/listing.h"
#include "tablecache/stores/csv/watch.h"

typedef struct CsvFolder CsvFolder;

/* Borrows the path and the options. */
CsvFolder *csv_folder_new(const char *path, const CsvOptions *options);
void csv_folder_free(void *handle);

/* Whether it can be listed. */
bool csv_folder_ping(const CsvFolder *folder, Error *error);
/* As store_list_tables. Hidden files are passed over. */
bool csv_folder_list(const CsvFolder *folder, Arena *arena, TableListing *tables, Error *error);
/* The table's file, and its status now. The watch lasts as long as the folder. */
CsvWatch *csv_folder_find(CsvFolder *folder, const char *table, struct stat *status, Error *error);
