#include "views/session.h"

#include "base/activity.h"
#include "base/cancellation.h"
#include "compiler/other_roots.h"
#include "compiler/print/sql.h"
#include "tablecache/ingest/setup.h"
#include "tablecache/rollup.h"

static const TableSchema *describe(void *context, size_t source, const char *namespace, const char *name,
                                   Error *error) {
    Session *session = context;
    return reading_describe(session->reading, session->coordinator->stores[source], namespace, name, error);
}

static bool names_include(StringList names, const char *wanted) {
    LIST_EACH(name, names)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

bool session_takes_as_declared(const Session *session, const char *table) {
    return names_include(session->taken_as_declared, table);
}

/* A gateway proves its ingest tables once, and from then on the writers do. */
static const TableSchema *describe_ingest(void *context, const IngestLayout *layout, Error *error) {
    Session *session = context;
    const Coordinator *coordinator = session->coordinator;
    if (session_takes_as_declared(session, layout->name))
        return ingest_declared_schema(layout, session->arena);
    if (!coordinator->options.stand_in.open && !atomic_load(&coordinator->usage) &&
        !names_include(session->found_set_up, layout->name)) {
        if (!ingest_setup_check(coordinator->stores[layout->source], layout, session->errand->cancelled, session->arena,
                                error))
            return NULL;
        LIST_PUSH(session->arena, session->found_set_up, layout->name);
    }
    return describe(session, layout->source, layout->namespace, layout->stored_name, error);
}

static bool runs_sql(void *context, size_t source) {
    Session *session = context;
    return store_runs_sql(session->coordinator->stores[source]);
}

static bool takes_declared_columns(void *context, size_t source) {
    Session *session = context;
    return store_takes_declared_columns(session->coordinator->stores[source]);
}

static bool gets_sql(void *context, size_t source) {
    Session *session = context;
    return !session->scans_everything && !reading_can_pin(session->reading, session->coordinator->stores[source]);
}

static SqlDialect dialect(void *context, size_t source) {
    Session *session = context;
    return store_dialect(session->coordinator->stores[source]);
}

static const UdfList *functions(void *context, size_t source, Error *error) {
    Session *session = context;
    const Coordinator *coordinator = session->coordinator;
    return source_has_functions(coordinator->sources.items[source], error)
               ? udf_source_functions(coordinator->udf_sources[source], session->arena, error)
               : NULL;
}

Session *session_begin(Coordinator *coordinator, Arena *arena) {
    Session *session = ARENA_NEW(arena, Session);
    *session = (Session){.coordinator = coordinator,
                         .arena = arena,
                         .reading = tablecache_begin(coordinator->backing->cache, arena),
                         .errand = ARENA_NEW(arena, Errand),
                         .budget.limit = coordinator->options.query_bytes,
                         .catalog = {describe, runs_sql, gets_sql, functions, session, describe_ingest, dialect,
                                     takes_declared_columns}};
    return session;
}

/* A node whose rows come from a store. */
typedef struct {
    const Plan *node;
    const Arguments *arguments;
    LeafRows *rows;
    const SliceRead **read;
} Leaf;

typedef LIST(Leaf) LeafList;

static bool pin_scans(Session *session, LeafList scans, Error *error) {
    const ColumnUsage *usage = atomic_load(&session->coordinator->usage);
    SliceRead *reads = ARENA_ARRAY(session->arena, SliceRead, scans.count);
    LIST_EACH(scan, scans) {
        const Plan *node = scan.node;
        *scan.read = &reads[scan_index];
        reads[scan_index] = (SliceRead){
            .store = session->coordinator->stores[node->table->source],
            .table = node->table,
            .roots = node->root_slot == NO_SLOT ? NULL : &scan.arguments->slots[node->root_slot],
            .columns = without_summaries(node->table, node->stored, session->arena),
            .rollup = node->rollup,
            .likely_columns = usage ? column_usage_find(usage, node->table, session->arena) : (IndexList){0},
        };
    }
    if (scans.count && !reading_pin(session->reading, reads, scans.count, error))
        return false;
    LIST_EACH(scan, scans) {
        const Plan *node = scan.node;
        SliceRead *read = &reads[scan_index];
        scan.rows->segments = read->segments;
        if (read->rollup)
            scan.rows->segments =
                rollup_segments(node->table, &read->rollup, node->stored, read->segments, session->arena);
    }
    return true;
}

static bool write_query(Session *session, Leaf part, StoreQuery *query, Error *error) {
    const Plan *node = part.node;
    Arena *arena = session->arena;
    SqlQuery sql = {0};
    if (!sql_for_store(node, part.arguments, arena, &sql, error))
        return false;
    Type *types = ARENA_ARRAY(arena, Type, node->columns.count);
    for (size_t i = 0; i < node->columns.count; i++)
        types[i] = node->columns.items[i]->type;
    *query = (StoreQuery){.sql = sql.text,
                          .parameters = sql.parameters,
                          .shuns_nested_loops = sql.shuns_nested_loops,
                          .column_count = node->columns.count,
                          .types = types,
                          .budget = &session->budget};
    return true;
}

/* An error that may quote another tenant's value is the data's, whose details a rooted caller never sees. */
static bool blame_stored_data(LeafList parts, Error *error) {
    LIST_EACH(part, parts)
        if (error->code == ERROR_VALUE && plan_touches_other_roots(part.node->remote))
            error->code = ERROR_DATA;
    return false;
}

/* All of a store's parts go in one call, so that they share a snapshot. */
static bool query_store(Session *session, const Source *source, LeafList parts, Error *error) {
    StoreQuery *queries = ARENA_ARRAY(session->arena, StoreQuery, parts.count);
    LIST_EACH(part, parts)
        if (!write_query(session, part, &queries[part_index], error))
            return false;
    if (!errand_enter(session->errand, source->connections, error))
        return false;
    bool is_answered = activity_report((Activity){ACTIVITY_WAITING, .name = source->name}, error) &&
                       reading_query(session->reading, source->store, queries, parts.count, error);
    activity_report((Activity){0}, &(Error){0});
    lane_leave(source->connections, session->errand->tenant);
    /* We did not call it off, so the database's own statement_timeout did. */
    if (!is_answered && error->code == ERROR_CANCELLED && !is_cancelled(session->errand->cancelled))
        error->code = ERROR_TIMEOUT;
    if (!is_answered)
        return blame_stored_data(parts, error);
    LIST_EACH(part, parts)
        part.rows->rows = queries[part_index].rows;
    return true;
}

bool session_fetch_leaves(Session *session, LeafFetch *fetches, size_t count, Error *error) {
    Arena *arena = session->arena;
    SourceList sources = session->coordinator->sources;
    LeafList scans = {0}, *remote_parts = ARENA_ARRAY(arena, LeafList, sources.count);
    for (LeafFetch *fetch = fetches; fetch < fetches + count; fetch++) {
        PlanList nodes = fetch->statement->program->nodes;
        fetch->leaves = ARENA_ARRAY(arena, LeafRows, nodes.count);
        fetch->reads = ARENA_ARRAY(arena, const SliceRead *, nodes.count);
        LIST_EACH(node, nodes) {
            Leaf leaf = {node, &fetch->statement->arguments, &fetch->leaves[node->index], &fetch->reads[node->index]};
            if (node->kind == PLAN_SCAN)
                LIST_PUSH(arena, scans, leaf);
            else if (node->kind == PLAN_REMOTE)
                LIST_PUSH(arena, remote_parts[node->source], leaf);
        }
    }
    if (!pin_scans(session, scans, error))
        return false;
    LIST_EACH(source, sources)
        if (remote_parts[source_index].count && !query_store(session, source, remote_parts[source_index], error))
            return false;
    return true;
}
