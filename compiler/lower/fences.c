#include "compiler/lower/fences.h"

#include "compiler/lower/expand.h"
#include "compiler/nodes.h"
#include "compiler/window.h"

static bool is_inexact(Aggregate aggregate) {
    if (aggregate.function != AGGREGATE_FOLD)
        return aggregate.function == AGGREGATE_SUM && aggregate.argument->type == TYPE_FLOAT;
    /* Any other fold takes its values in order, or picks among them. */
    return !expr_as_udf(aggregate.argument) &&
           ((const Statistic *)aggregate.argument->function)->kind == STATISTIC_STDDEV;
}

bool plan_sums_floats(Arena *arena, const Plan *plan) {
    LIST_EACH(aggregate, plan->aggregates)
        if (is_inexact(aggregate))
            return true;
    LIST_EACH(expr, plan->exprs)
        if (expr->kind == EXPR_WINDOW && expr->type == TYPE_FLOAT && window_unpack(arena, expr).function == WINDOW_SUM)
            return true;
    return false;
}

static Plan *fenced(Compilation *compilation, Plan *plan) {
    Arena *arena = compilation->arena;
    Plan *fence = plan_new(compilation, PLAN_SORT, plan);
    columns_add_all(arena, &fence->columns, plan->columns);
    LIST_EACH(column, plan->columns)
        LIST_PUSH(arena, fence->order, (SortKey){.expr = expr_column(arena, column)});
    fence->limit = expr_null(arena, TYPE_INT);
    fence->is_fence = compilation->has_fences = true;
    return fence;
}

typedef struct {
    size_t count;
    ColumnList columns; /* of any of them */
} Copies;

static Copies *copies_of(Arena *arena, Map *by_relation, const Plan *plan) {
    MapEntry *entry = map_by_address(arena, by_relation, plan->sums_of);
    if (!entry->value)
        entry->value = ARENA_NEW(arena, Copies);
    Copies *copies = entry->value;
    columns_add_all(arena, &copies->columns, plan->columns);
    return copies;
}

static void count_copies(Arena *arena, const Plan *plan, Map *by_relation) {
    LIST_EACH(input, plan->inputs)
        count_copies(arena, input, by_relation);
    if (plan->sums_of)
        copies_of(arena, by_relation, plan)->count++;
}

static Plan *fence_copies(Compilation *compilation, Plan *plan, Map *by_relation) {
    const Copies *copies = plan->sums_of ? copies_of(compilation->arena, by_relation, plan) : NULL;
    bool is_repeated = copies && copies->count > 1;
    Plan *rows = is_repeated ? expand_rows(compilation, plan->sums_of, copies->columns) : plan_copy(compilation, plan);
    if (!rows)
        return NULL;
    for (size_t i = 0; i < rows->inputs.count; i++)
        if (!(rows->inputs.items[i] = fence_copies(compilation, rows->inputs.items[i], by_relation)))
            return NULL;
    return is_repeated ? plan_exactly(compilation, fenced(compilation, rows), plan->columns) : rows;
}

Plan *fence_repeated_sums(Compilation *compilation, Plan *plan) {
    if (!compilation->reads_float_sums)
        return plan;
    Map by_relation = {0};
    count_copies(compilation->arena, plan, &by_relation);
    return fence_copies(compilation, plan, &by_relation);
}

Plan *fence_all_sums(Compilation *compilation, Plan *plan) {
    if (!compilation->reads_float_sums || plan->is_fence)
        return plan;
    return plan_sums_floats(compilation->arena, plan) ? fenced(compilation, plan)
                                                      : plan_map_inputs(compilation, plan, fence_all_sums);
}
