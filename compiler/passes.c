#include "compiler/passes.h"

#include "compiler/lower/count_once.h"
#include "compiler/lower/fences.h"
#include "compiler/lower/lift_calls.h"
#include "compiler/rewrite/rewrites.h"
#include "compiler/split_by_store.h"

#include <glib.h>

static const struct {
    const char *name;
    Pass *pass; /* unset for those that the lowering applies, and those that span the results */
} rewrites[REWRITE_COUNT] = {
    [REWRITE_FILTER_PUSHDOWN] = {"filter_pushdown", push_filters_down},
    [REWRITE_COLUMN_PRUNING] = {"column_pruning", prune_columns},
    [REWRITE_LEFT_JOIN_PRUNING] = {"left_join_pruning", prune_left_joins},
    [REWRITE_OUTER_JOIN_REDUCTION] = {"outer_join_reduction", reduce_outer_joins},
    [REWRITE_CONSTANT_ROOT] = {"constant_root", drop_root_equalities},
    [REWRITE_JOIN_FLATTENING] = {"join_flattening", flatten_joins},
    [REWRITE_OR_FACTORING] = {"or_factoring", factor_ors},
    [REWRITE_EARLY_PROJECTION] = {"early_projection", project_early},
    [REWRITE_EARLY_AGGREGATION] = {"early_aggregation", NULL},
    [REWRITE_HOME_FUSION] = {"home_fusion", NULL},
    [REWRITE_IDLE_STEPS] = {"idle_steps", drop_idle_steps},
    [REWRITE_TIME_RANGES] = {"time_ranges", add_time_ranges},
    [REWRITE_PROJECTION_MERGING] = {"projection_merging", merge_projections},
    [REWRITE_SHARED_SUBPLANS] = {"shared_subplans", NULL},
    [REWRITE_OPTIONAL_GROUPING] = {"optional_grouping", NULL},
    [REWRITE_ROLLUPS] = {"rollups", use_rollups},
    [REWRITE_PERCENTILE_SELECTION] = {"percentile_selection", NULL},
};

/* The lowering groups each input by every column still in use above it, so first leave it as few as possible. */
static const Rewrite before_lowering[] = {
    REWRITE_LEFT_JOIN_PRUNING, REWRITE_OUTER_JOIN_REDUCTION, REWRITE_CONSTANT_ROOT,
    REWRITE_FILTER_PUSHDOWN,   REWRITE_EARLY_PROJECTION,     REWRITE_LEFT_JOIN_PRUNING,
    REWRITE_COLUMN_PRUNING,    REWRITE_JOIN_FLATTENING,      REWRITE_OR_FACTORING,
};

/* Once idle aggregates are gone, filters on measures can move too. */
static const Rewrite after_lowering[] = {
    REWRITE_COLUMN_PRUNING,  REWRITE_IDLE_STEPS,     REWRITE_OUTER_JOIN_REDUCTION,
    REWRITE_FILTER_PUSHDOWN, REWRITE_COLUMN_PRUNING, REWRITE_PROJECTION_MERGING,
    REWRITE_JOIN_FLATTENING, REWRITE_TIME_RANGES,    REWRITE_ROLLUPS,
};

bool compiler_parse_rewrites(const char *names, unsigned *chosen, Error *error) {
    char **parts = g_strsplit(names, ",", -1);
    bool is_valid = true;
    *chosen = 0;
    for (char **name = parts; is_valid && *name; name++) {
        unsigned named = 0;
        for (size_t i = 0; i < REWRITE_COUNT; i++)
            if (strcmp(*name, "all") == 0 || strcmp(*name, rewrites[i].name) == 0)
                named |= 1U << i;
        *chosen |= named;
        is_valid = named || error_set(error, ERROR_REQUEST, "there is no rewrite \"%s\"", *name);
    }
    g_strfreev(parts);
    return is_valid;
}

static Plan *apply(Compilation *compilation, Plan *plan, const Rewrite *steps, size_t count) {
    ColumnList columns = plan->columns;
    for (size_t i = 0; i < count; i++)
        if (rewrite_is_on(compilation, steps[i]))
            plan = plan_exactly(compilation, rewrites[steps[i]].pass(compilation, plan), columns);
    return plan;
}

/* Passes walk a node once for each of its readers. */
static bool fits_as_a_tree(const Plan *plan, size_t *room) {
    if (!(*room)--)
        return false;
    LIST_EACH(input, plan->inputs)
        if (!fits_as_a_tree(input, room))
            return false;
    return true;
}

static void number_nodes(Compilation *compilation, Plan *plan) {
    if (plan->reader_count++)
        return;
    LIST_EACH(input, plan->inputs)
        number_nodes(compilation, input);
    PlanList *nodes = &compilation->recipe->program.nodes;
    plan->index = nodes->count;
    LIST_PUSH(compilation->arena, *nodes, plan);
}

static void note_scans(Arena *arena, const Plan *plan, Map *seen) {
    if (map_by_address(arena, seen, plan->kind == PLAN_SCAN ? (const void *)plan->table : plan)->number++)
        return;
    LIST_EACH(input, plan->inputs)
        note_scans(arena, input, seen);
}

static void list_pruned_tables(Compilation *compilation, RootList roots) {
    Program *program = &compilation->recipe->program;
    Map seen = {0};
    LIST_EACH(root, roots)
        note_scans(compilation->arena, *root, &seen);
    LIST_EACH(bound, compilation->recipe->tables)
        if (!map_by_address(compilation->arena, &seen, &bound->table)->number)
            LIST_PUSH(compilation->arena, program->pruned_tables, bound->table.name);
}

static bool calls_nothing(const Program *program, Error *error) {
    LIST_EACH(node, program->nodes) {
        if (node->kind == PLAN_CALL) {
            error_set(error, ERROR_REQUEST, "%s is a UDF, and has no SQL", node->exprs.items[0]->function->name);
            return error_hint(error, "`shasta explain` shows the SQL for the parts of the plan around it");
        }
    }
    return true;
}

static void add_subqueries(Arena *arena, const Plan *plan, RootList *roots) {
    SubqueryList mentioned = {0};
    plan_gather_subqueries(arena, plan, &mentioned);
    LIST_EACH(subquery, mentioned) {
        if (!subquery->is_lowered)
            LIST_PUSH(arena, *roots, &subquery->plan);
        subquery->is_lowered = true;
    }
}

/* Adds those of the subqueries that are not pruned, and lowers them in turn. */
static bool lower_each(Compilation *compilation, RootList *roots) {
    size_t room = MOST_PLAN_NODES, room_before_lowering = MOST_PLAN_NODES;
    size_t result_count = roots->count;
    Map sums = {0};
    LIST_EACH(result, *roots) {
        if (!fits_as_a_tree(*result, &room_before_lowering))
            return compilation_is_too_large(compilation);
        find_repeated_sums(compilation, *result, &sums);
    }
    for (size_t i = 0; i < roots->count; i++) {
        Plan **root = roots->items[i];
        if (!compilation_may_go_on(compilation))
            return false;
        if (i >= result_count && !fits_as_a_tree(*root, &room_before_lowering))
            return compilation_is_too_large(compilation);
        Plan *plan = fence_repeated_sums(compilation, *root, &sums);
        if (plan)
            plan = count_once(compilation, apply(compilation, plan, before_lowering, G_N_ELEMENTS(before_lowering)));
        if (!plan)
            return false;
        if (!fits_as_a_tree(plan, &room))
            return compilation_is_too_large(compilation);
        *root = apply(compilation, plan, after_lowering, G_N_ELEMENTS(after_lowering));
        if (compilation->has_subqueries)
            add_subqueries(compilation->arena, *root, roots);
        if (roots->count > result_count + MOST_SUBQUERIES)
            return error_set(compilation->error, ERROR_TOO_LARGE,
                             "with its views expanded, the request runs more than %d subqueries", MOST_SUBQUERIES);
    }
    return true;
}

bool passes_run(Compilation *compilation) {
    Program *program = &compilation->recipe->program;
    RootList roots = {0};
    for (size_t i = 0; i < program->results.count; i++)
        LIST_PUSH(compilation->arena, roots, &program->results.items[i].plan);
    if (!lower_each(compilation, &roots))
        return false;
    if (rewrite_is_on(compilation, REWRITE_SHARED_SUBPLANS) || compilation->has_fences)
        share_subplans(compilation, roots);
    list_pruned_tables(compilation, roots);
    if (!lift_calls(compilation, roots))
        return false;
    if (!compilation->options.is_for_sql)
        split_by_store(program, compilation->catalog, compilation->arena);
    LIST_EACH(result, program->results)
        number_nodes(compilation, result.plan);
    if (rewrite_is_on(compilation, REWRITE_OPTIONAL_GROUPING) && !compilation->options.is_for_sql)
        mark_optional_groupings(compilation, program);
    return !compilation->options.is_for_sql || calls_nothing(program, compilation->error);
}
