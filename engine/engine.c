#include "compiler/float_sums.h"
#include "engine/operators.h"
#include "engine/translations.h"
#include "engine/udf/exchange.h"

#include <time.h>

struct Engine {
    Pool *pool;
    Translations *translations;
    size_t spare_bytes;
};

Engine *engine_new(size_t thread_count, size_t kept_bytes) {
    Engine *engine = g_new(Engine, 1);
    size_t helper_count = (thread_count ? thread_count : g_get_num_processors()) - 1; /* the caller works too */
    *engine = (Engine){pool_new(helper_count), translations_new(kept_bytes / 4), kept_bytes - kept_bytes / 4};
    return engine;
}

void engine_free(Engine *engine) {
    if (!engine)
        return;
    pool_free(engine->pool);
    translations_free(engine->translations);
    g_free(engine);
}

static void read_remote(Worker *worker, const Plan *plan, PartList *parts) {
    const Batch *rows = &worker->run->job->leaves[plan->index].rows;
    if (rows->row_count)
        LIST_PUSH(worker->arena, *parts,
                  part_of_vectors(worker->arena, rows->columns, rows->column_count, rows->row_count));
}

static bool run_union(Worker *worker, const Plan *plan, PartList *parts) {
    LIST_EACH(input, plan->inputs) {
        const Relation *relation = relation_of(worker, input);
        if (!relation || !worker_may_use(worker, relation->parts.count * 2 * sizeof(Part)))
            return false;
        LIST_EACH(part, relation->parts)
            LIST_PUSH(worker->arena, *parts, part);
    }
    return true;
}

static bool run_node(Worker *worker, const Plan *plan, PartList *parts) {
    switch (plan->kind) {
    case PLAN_SCAN:
        return run_scan(worker, plan, parts);
    case PLAN_REMOTE:
        read_remote(worker, plan, parts);
        return true;
    case PLAN_ONE_ROW:
        LIST_PUSH(worker->arena, *parts, (Part){.row_count = 1});
        return true;
    case PLAN_FILTER:
    case PLAN_PROJECT:
        return run_pipeline(worker, plan, parts);
    case PLAN_JOIN:
        return run_join(worker, plan, parts);
    case PLAN_AGGREGATE:
        return (plan_is_percentiles(plan) ? run_percentiles : run_aggregate)(worker, plan, parts);
    case PLAN_SORT:
        return run_sort(worker, plan, parts);
    case PLAN_WINDOW:
        return run_window(worker, plan, parts);
    case PLAN_SERIES:
        return run_series(worker, plan, parts);
    case PLAN_UNION:
        return run_union(worker, plan, parts);
    case PLAN_CALL:
        return run_call(worker, plan, parts);
    case PLAN_COLLECT:
        break;
    }
    g_assert_not_reached();
}

static uint64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A node's time leaves out that of its inputs. */
static bool run_profiled(Worker *worker, const Plan *plan, Relation *relation) {
    Run *run = worker->run;
    uint64_t earlier_inputs = run->input_nanoseconds, start = nanoseconds_now();
    run->input_nanoseconds = 0;
    if (!run_node(worker, plan, &relation->parts))
        return false;
    uint64_t taken = nanoseconds_now() - start;
    NodeProfile *profile = &run->job->profiles[plan->index];
    *profile =
        (NodeProfile){.nanoseconds = taken - run->input_nanoseconds, .did_run = true, .is_sieved = profile->is_sieved};
    LIST_EACH(part, relation->parts)
        profile->row_count += part.row_count - (part.deleted ? mask_count(part.deleted, part.row_count) : 0);
    run->input_nanoseconds = earlier_inputs + taken;
    return true;
}

const Relation *relation_of(Worker *worker, const Plan *plan) {
    Run *run = worker->run;
    if (run->relations[plan->index])
        return run->relations[plan->index];
    Relation *relation = ARENA_NEW(worker->arena, Relation);
    relation->columns = plan->columns;
    bool ran = run->job->profiles ? run_profiled(worker, plan, relation) : run_node(worker, plan, &relation->parts);
    if (!ran || !worker_may_use(worker, 0) || !relation_may_hold(worker, relation_row_count(relation)))
        return NULL;
    return run->relations[plan->index] = relation;
}

static bool sums_floats(Arena *arena, const Program *program) {
    LIST_EACH(node, program->nodes)
        if (plan_sums_floats(arena, node))
            return true;
    return false;
}

static bool fill_batch(Worker *worker, const Plan *plan, Batch *batch) {
    const Relation *relation = relation_of(worker, plan);
    Part part;
    if (!relation || !relation_unite(worker, relation, &part))
        return false;
    *batch = (Batch){part.row_count, plan->columns.count, BUFFER(worker->arena, Vector, plan->columns.count)};
    for (size_t i = 0; i < batch->column_count; i++) {
        if (!worker_may_use(worker, part.row_count * storage_width(part.columns[i].vector.storage)))
            return false;
        Vector vector = part_column_read(worker->arena, &part.columns[i], 0, NULL, part.row_count);
        batch->columns[i] = vector.nulls ? vectors_decode(worker->arena, &vector) : vector;
    }
    return true;
}

bool engine_run(Engine *engine, const EngineJob *job, Arena *arena, Batch *results, Error *error) {
    const Program *program = job->program;
    /* Some failures are tried again and succeed, so the caller sees only the last word. */
    Worker *worker = workers_start(engine->pool, engine->spare_bytes, job, arena);
    worker->run->translations = engine->translations;
    worker->run->relations = ARENA_ARRAY(worker->arena, Relation *, program->nodes.count);
    worker->run->is_repeatable = sums_floats(arena, program);
    if (job->profiles)
        memset(job->profiles, 0, program->nodes.count * sizeof *job->profiles);
    bool is_done = true;
    for (size_t i = 0; is_done && i < program->results.count; i++)
        is_done = fill_batch(worker, program->results.items[i].plan, &results[i]);
    if (!is_done)
        *error = *worker->error;
    udf_end_job(worker->run);
    return is_done;
}
