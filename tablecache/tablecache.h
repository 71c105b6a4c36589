/* A sharded, versioned memory of the backing stores, keyed by (table, root, timestamp). */
#pragma once

#include "base/budget.h"
#include "base/sql_dialect.h"
#include "tablecache/moment.h"
#include "tablecache/segment.h"

#include <stdatomic.h>

typedef struct TableCache TableCache;
typedef struct Store Store;
typedef struct Redis Redis;

/* Checks the URL's form and connects to nothing yet. Paths are relative to `folder`. No error holds a password. */
Store *store_open(const char *name, const char *url, const char *folder, Error *error);
/* After the cache that read it is freed. */
void store_close(Store *store);
/* Whether plans can be sent to it as SQL. */
bool store_runs_sql(const Store *store);
SqlDialect store_dialect(const Store *store);
/* Whether it describes no tables, and reads whatever schema a declaration gives. */
bool store_takes_declared_columns(const Store *store);
/* Whether it answers now, and its feed, if it is to have one, has started or been given up. */
bool store_ping(Store *store, Error *error);

typedef struct {
    int64_t history;       /* how long past versions are kept, in microseconds */
    int64_t fence_timeout; /* how long a request waits for the feed before it asks the store */
    void (*log)(const char *line);
    Redis *redis;           /* optional, and borrowed: where gateways share changes and slices */
    const char *deployment; /* gateways share only with others of this name */
    int64_t redis_expiry;   /* of a slice in Redis, in microseconds */
    size_t redis_history;   /* the bytes of changes that Redis keeps for each source */
} FollowOptions;

/* Has the cache follow the store's changes, if it has a feed. Call it before any reading, and stop it after the last
 * and before the cache is freed. */
void store_follow(Store *store, TableCache *cache, FollowOptions options);
/* For any store that will be read no more, followed or not. Its connections to a server close, and the slices that its
 * feed kept leave the cache. A file's stay until they are evicted. */
void store_stop_following(Store *store);

typedef struct {
    bool has_feed; /* the kind can have one */
    bool is_running;
    bool holds_slot;    /* this gateway streams from the replication slot */
    uint64_t lag_bytes; /* of the store's log that the feed has yet to apply */
    int64_t lag_micros; /* since the oldest of those bytes was seen to be there */
} FeedStatistics;

/* Does no I/O. The store's position is sampled every second, whether or not requests come. */
FeedStatistics store_feed_statistics(Store *store);

TableCache *tablecache_new(size_t budget_bytes);
void tablecache_free(TableCache *cache);

typedef struct {
    uint64_t hits, loads, evictions;
    size_t bytes, slice_count;
} CacheStatistics;

CacheStatistics tablecache_statistics(TableCache *cache);

/* One request's view of the stores: each at one point in time, no earlier than the reading's start. It belongs to one
 * thread and ends with its arena, as does all that it returns. Any call may fail with ERROR_SCHEMA_CHANGED, after which
 * a new reading sees the new schema. */
typedef struct Reading Reading;

Reading *tablecache_begin(TableCache *cache, Arena *arena);

typedef struct {
    Moment moment;
    int64_t asked_at;             /* when the request arrived, on the monotonic clock */
    bool may_go_ahead;            /* see reading_settle */
    LIST(const Store *) uncached; /* that are to get SQL, feed or no feed */
    const atomic_bool *cancelled; /* optional: once it is set, the reading fails with ERROR_CANCELLED */
} ReadingTerms;

/* Before anything else. The reading borrows them. Without terms, it reads the present. */
void reading_set_terms(Reading *reading, const ReadingTerms *terms);
/* Whether the store's tables are scanned from slices. If not, it is sent SQL. The answer does not change. */
bool reading_can_pin(Reading *reading, Store *store);

/* Names match in any case, and an exact match wins. Quick when nothing has changed. */
const TableSchema *reading_describe(Reading *reading, Store *store, const char *namespace, const char *name,
                                    Error *error);
/* A description may come from memory, and be checked only when the store is queried. Before trusting an outcome, above
 * all a compile error, ask this whether one was stale; if so it sets ERROR_SCHEMA_CHANGED. Free after a query.
 * If the reading is cancelled before it can tell, it says yes, with ERROR_CANCELLED. */
bool reading_was_stale(Reading *reading, Error *error);

typedef struct {
    Store *store;
    const Table *table;
    const ValueList *roots; /* of the root column's type; NULL for the whole table */
    IndexList columns;
    IndexList likely_columns; /* worth loading in the same pass; a fault in one of these fails nothing */
    const Rollup *rollup;     /* that the caller will read in place of the bases, or NULL */
    SegmentList segments;     /* the answer: each root's base and deltas */
    bool is_by_root;          /* set: the segments hold no other root's rows */
    bool was_loaded;          /* set: some slice was not in the cache */
} SliceRead;

/* Pins all of a query's slices in one call, loading those that are missing or out of date. After
 * ERROR_NOT_CACHED, `reading_uncached_store` is the one that a new reading must send SQL. */
bool reading_pin(Reading *reading, SliceRead *reads, size_t count, Error *error);
const Store *reading_uncached_store(const Reading *reading);
/* With `may_go_ahead`, a pin need not wait to hear that its slices are fresh, so that the query runs during that round
 * trip. Call this before trusting what came of them. It fails with ERROR_NOT_CACHED, or with ERROR_SCHEMA_CHANGED if
 * they were out of date. */
bool reading_settle(Reading *reading, Error *error);
/* The time that it has waited for fences so far. */
int64_t reading_fence_micros(const Reading *reading);

typedef struct {
    const char *sql;
    StringList parameters;
    bool shuns_nested_loops; /* PostgreSQL would expect far too few rows from its joins */
    size_t column_count;
    const Type *types;
    Budget *budget; /* optional: is charged for the rows until the reading ends */
    Batch rows;     /* the answer, as flat vectors */
} StoreQuery;

/* Runs all of a request's queries for one store that runs SQL, in one snapshot. */
bool reading_query(Reading *reading, Store *store, StoreQuery *queries, size_t count, Error *error);

/* Names the points in time that were read. Opaque. */
const char *reading_timestamp(Reading *reading);
