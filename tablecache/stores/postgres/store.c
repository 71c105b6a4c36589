/* PostgreSQL as a store. Running SQL needs nothing installed in the database; feed/ reads it through a feed instead.
 *
 * Descriptions of tables are remembered and handed out unchecked. The check travels with the request's queries, so a
 * request costs one round trip:
 *
 *   BEGIN; LOCK the tables; settings; fingerprints; the queries; ROLLBACK
 *
 * The lock comes before the snapshot. It keeps the tables' shape still, and it waits out a TRUNCATE or a rewrite, after
 * which an earlier snapshot would see an empty table. If a fingerprint differs, the rows are thrown away and the
 * request is planned again. */
#include "tablecache/store.h"
#include "base/sql_text.h"
#include "tablecache/stores/postgres/feed/follower.h"
#include "tablecache/stores/postgres/feed/pin.h"
#include "tablecache/stores/postgres/ingest/batch_listing.h"
#include "tablecache/stores/postgres/ingest/layout_keeper.h"
#include "tablecache/stores/postgres/ingest/writer.h"
#include "tablecache/stores/postgres/listing.h"
#include "tablecache/stores/postgres/rows.h"

#include <stdlib.h>

typedef struct {
    Store store;
    PostgresPool *pool;
    PostgresWriter *writer;
    Follower *follower; /* or NULL */
    pthread_mutex_t lock;
    GHashTable *tables; /* a set of PostgresTable, by the name as asked for; holds their schemas; under `lock` */
} PostgresStore;

typedef struct {
    PostgresStore *store;
    Arena *arena;
    const atomic_bool *cancelled;
    PostgresTableList tables; /* that it has described */
    bool is_confirmed;        /* each was read from the catalog, or checked against it, during the session */
    Feed *feed;               /* or NULL */
} Session;

/* For this transaction only, so that a pooler may share the connection. They fix the text form of every type. */
static const char settings_sql[] =
    "SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint, set_config('jit', 'off', true),"
    " set_config('standard_conforming_strings', 'on', true), " TEXT_FORM_SETTINGS("true");

static guint hash_name(const void *table) {
    return g_str_hash(((const PostgresTable *)table)->name);
}

static gboolean has_same_name(const void *a, const void *b) {
    const PostgresTable *left = a, *right = b;
    return g_strcmp0(left->namespace, right->namespace) == 0 && strcmp(left->name, right->name) == 0;
}

static void release_table(void *table) {
    schema_release(((const PostgresTable *)table)->schema);
}

static void heed(void *session, const atomic_bool *cancelled) {
    ((Session *)session)->cancelled = cancelled;
}

static void *begin(Store *store, Arena *arena) {
    Session session = {.store = (PostgresStore *)store, .arena = arena, .is_confirmed = true};
    if (session.store->follower)
        session.feed = follower_feed(session.store->follower, arena);
    return arena_copy(arena, &session, sizeof session);
}

/* Borrows the store's table for the session. `fresh`, if given, is taken, and kept unless another thread was first. */
static const PostgresTable *remembered(Session *session, const PostgresTable *key, const PostgresTable *fresh) {
    PostgresStore *store = session->store;
    pthread_mutex_lock(&store->lock);
    const PostgresTable *table = g_hash_table_lookup(store->tables, key);
    if (fresh && table && strcmp(table->fingerprint, fresh->fingerprint) == 0) {
        schema_release(fresh->schema);
    } else if (fresh) {
        table = fresh;
        g_hash_table_add(store->tables, (PostgresTable *)table);
    }
    if (table)
        schema_hold(table->schema, session->arena);
    pthread_mutex_unlock(&store->lock);
    return table;
}

static const TableSchema *describe(void *context, const char *namespace, const char *name, Error *error) {
    Session *session = context;
    const PostgresTable *key = &(PostgresTable){.namespace = namespace, .name = name};
    LIST_EACH(table, session->tables)
        if (has_same_name(table, key))
            return table->schema;
    const PostgresTable *table = remembered(session, key, NULL);
    session->is_confirmed &= !table;
    if (!table) {
        PostgresStore *store = session->store;
        table = postgres_describe(store->pool, store->store.name, namespace, name, session->cancelled, session->arena,
                                  error);
        if (!table)
            return NULL;
        table = remembered(session, key, table);
    }
    LIST_PUSH(session->arena, session->tables, table);
    return table->schema;
}

static void forget(Session *session, const PostgresTable *table) {
    PostgresStore *store = session->store;
    pthread_mutex_lock(&store->lock);
    if (g_hash_table_lookup(store->tables, table) == table)
        g_hash_table_remove(store->tables, table);
    pthread_mutex_unlock(&store->lock);
    if (store->follower)
        follower_forget(store->follower, table->schema);
}

static bool check_fingerprints(Session *session, const PGresult *fingerprints, Error *error) {
    if (!postgres_succeeded(session->store->pool, fingerprints, error))
        return false;
    bool is_same = session->is_confirmed = true;
    LIST_EACH(table, session->tables) {
        if (strcmp(table->fingerprint, PQgetvalue(fingerprints, (int)table_index, 0)) != 0) {
            forget(session, table);
            is_same = error_set(error, ERROR_SCHEMA_CHANGED, "table \"%s\" of source \"%s\" changed shape", table->name,
                                session->store->store.name);
        }
    }
    return is_same;
}

static bool check_catalog(Session *session, Error *error) {
    PostgresStatement statement = postgres_fingerprint_statement(session->tables, session->arena);
    return postgres_run(session->store->pool, &statement, 1, session->cancelled, session->arena, error) &&
           check_fingerprints(session, statement.result, error);
}

static bool confirm(void *context, Error *error) {
    Session *session = context;
    return session->is_confirmed || check_catalog(session, error);
}

/* An empty statement stands in where there is nothing to lock. */
static const char *lock_sql(const Session *session) {
    StringList names = {0};
    LIST_EACH(table, session->tables)
        if (table->is_lockable)
            LIST_PUSH(session->arena, names,
                      sql_table_name(session->arena, table->schema->namespace, table->schema->name));
    const char *list = sql_joined(session->arena, names, ", ");
    return names.count ? arena_printf(session->arena, "LOCK TABLE %s IN ACCESS SHARE MODE", list) : "";
}

static const char *planner_sql(const StoreQuery *queries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (queries[i].shuns_nested_loops)
            return "SET LOCAL enable_nestloop = off";
    return "";
}

enum { AT_BEGIN, AT_LOCK, AT_SETTINGS, AT_FINGERPRINTS, AT_PLANNER, AT_QUERIES };

static bool run_queries(void *context, StoreQuery *queries, size_t count, int64_t *time, Error *error) {
    Session *session = context;
    Arena *arena = session->arena;
    PostgresPool *pool = session->store->pool;
    PostgresStatement *statements = ARENA_ARRAY(arena, PostgresStatement, AT_QUERIES + count);
    statements[AT_BEGIN].sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
    statements[AT_LOCK].sql = lock_sql(session);
    statements[AT_SETTINGS].sql = settings_sql;
    statements[AT_FINGERPRINTS] = postgres_fingerprint_statement(session->tables, arena);
    statements[AT_PLANNER].sql = planner_sql(queries, count);
    for (size_t i = 0; i < count; i++)
        statements[AT_QUERIES + i] = (PostgresStatement){
            .sql = queries[i].sql, .parameters = queries[i].parameters, .sink = rows_sink_new(&queries[i], arena)};
    if (!postgres_run(pool, statements, AT_QUERIES + count, session->cancelled, arena, error))
        return false;
    if (PQresultStatus(statements[AT_LOCK].result) == PGRES_FATAL_ERROR) {
        /* Either a table is gone, or we may read it and not lock it, as through a view of some of its columns. */
        statements[AT_LOCK].sql = "";
        if (!check_catalog(session, error) ||
            !postgres_run(pool, statements, AT_QUERIES + count, session->cancelled, arena, error))
            return false;
    }
    if (!postgres_succeeded(pool, statements[AT_BEGIN].result, error) ||
        !postgres_succeeded(pool, statements[AT_SETTINGS].result, error) ||
        !check_fingerprints(session, statements[AT_FINGERPRINTS].result, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const PostgresStatement *query = &statements[AT_QUERIES + i];
        if (!postgres_succeeded(pool, query->result, error) ||
            !rows_convert(query->sink, query->result, session->cancelled, error))
            return false;
    }
    *time = strtoll(PQgetvalue(statements[AT_SETTINGS].result, 0, 0), NULL, 10);
    return true;
}

static bool ingest(Store *store, IngestWrite *write, Error *error) {
    return postgres_write(((PostgresStore *)store)->writer, write, error);
}

static void follow(Store *base, TableCache *cache, FollowOptions options) {
    PostgresStore *store = (PostgresStore *)base;
    store->follower = follower_start(store->pool, base->name, cache, options);
}

static void stop_following(Store *base) {
    PostgresStore *store = (PostgresStore *)base;
    if (store->follower)
        follower_stop(store->follower);
    postgres_pool_close_idle(store->pool);
}

static FeedStatistics feed_statistics(Store *base) {
    Follower *follower = ((PostgresStore *)base)->follower;
    return follower ? follower_statistics(follower) : (FeedStatistics){.has_feed = true};
}

static bool has_feed(void *session) {
    return ((Session *)session)->feed != NULL;
}

static bool pin(void *context, Pinning *pinning, Error *error) {
    Session *session = context;
    PostgresTableList outdated = {0};
    bool is_pinned = feed_pin(session->feed, session->tables, pinning, &outdated, error);
    session->is_confirmed |= is_pinned;
    LIST_EACH(table, outdated)
        forget(session, table);
    return is_pinned;
}

static bool ping(Store *base, Error *error) {
    PostgresStore *store = (PostgresStore *)base;
    Arena *arena = arena_new();
    bool answers = postgres_fetch(store->pool, "SELECT", (StringList){0}, NULL, arena, error) != NULL;
    arena_free(arena);
    if (answers && store->follower && follower_is_starting(store->follower))
        return error_set(error, ERROR_STORE_UNREACHABLE, "the feed of source \"%s\" is starting", base->name);
    return answers;
}

static void close_store(Store *base) {
    PostgresStore *store = (PostgresStore *)base;
    g_clear_pointer(&store->follower, follower_free);
    g_hash_table_destroy(store->tables);
    pthread_mutex_destroy(&store->lock);
    postgres_writer_free(store->writer);
    postgres_pool_free(store->pool);
    g_free(store);
}

PostgresPool *postgres_store_pool(Store *store) {
    return store->methods->close == close_store ? ((PostgresStore *)store)->pool : NULL;
}

Store *postgres_store_open(const char *name, const char *url, const char *folder, Error *error) {
    static const StoreMethods methods = {.close = close_store,
                                         .ping = ping,
                                         .list_tables = postgres_list_tables,
                                         .list_foreign_keys = postgres_list_foreign_keys,
                                         .keeper = &postgres_keeper,
                                         .begin = begin,
                                         .heed = heed,
                                         .describe = describe,
                                         .confirm = confirm,
                                         .query = run_queries,
                                         .ingest = ingest,
                                         .list_batches = postgres_list_batches,
                                         .follow = follow,
                                         .stop_following = stop_following,
                                         .feed_statistics = feed_statistics,
                                         .has_feed = has_feed,
                                         .pin = pin,
                                         .settle = feed_settle};
    (void)folder;
    PostgresPool *pool = postgres_pool_new(name, url, error);
    if (!pool)
        return NULL;
    PostgresStore *store = g_new0(PostgresStore, 1);
    store->store.methods = &methods;
    store->pool = pool;
    store->writer = postgres_writer_new(pool, name);
    store->tables = g_hash_table_new_full(hash_name, has_same_name, release_table, NULL);
    pthread_mutex_init(&store->lock, NULL);
    return &store->store;
}
