/* A SQLite file: which version it is at, and snapshots of it. */
#pragma once

#include "tablecache/store.h"

#include <sqlite3.h>

/* Shared by all threads. */
typedef struct SqliteFile SqliteFile;

SqliteFile *sqlite_file_new(const char *source_name, const char *path);
void sqlite_file_free(SqliteFile *file);

/* Waits for no reader and, almost always, for no writer. */
bool sqlite_file_version(SqliteFile *file, Version *version, Error *error);
/* A version that nothing else has or will have. */
Version sqlite_file_private_version(SqliteFile *file);
/* A new connection inside a read transaction, and the version that it sees. End it with sqlite3_close. */
sqlite3 *sqlite_file_snapshot(SqliteFile *file, Version *version, const atomic_bool *cancelled, Error *error);

/* Reports the connection's last failure, and returns false. */
bool sqlite_file_fail(const SqliteFile *file, sqlite3 *connection, Error *error);
/* Takes `sql`, which comes from sqlite3_mprintf or sqlite3_str_finish. */
sqlite3_stmt *sqlite_file_prepare(const SqliteFile *file, sqlite3 *connection, char *sql, Error *error);
