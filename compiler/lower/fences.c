#include "compiler/lower/fences.h"

#include "compiler/float_sums.h"
#include "compiler/lower/expand.h"
#include "compiler/nodes.h"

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

/* Of one relation's sums. */
typedef struct {
    const Plan *last_result; /* that has one */
    bool is_repeated;
    ColumnList columns; /* of any of them */
} Copies;

static Copies *copies_of(Arena *arena, Map *sums, const Plan *plan) {
    MapEntry *entry = map_by_address(arena, sums, plan->sums_of);
    if (!entry->value)
        entry->value = ARENA_NEW(arena, Copies);
    Copies *copies = entry->value;
    columns_add_all(arena, &copies->columns, plan->columns);
    return copies;
}

static void note_copies(Arena *arena, const Plan *result, const Plan *plan, Map *sums) {
    LIST_EACH(input, plan->inputs)
        note_copies(arena, result, input, sums);
    if (!plan->sums_of)
        return;
    Copies *copies = copies_of(arena, sums, plan);
    copies->is_repeated |= copies->last_result == result;
    copies->last_result = result;
}

void find_repeated_sums(Compilation *compilation, const Plan *result, Map *sums) {
    if (!compilation->reads_float_sums)
        return;
    Arena *arena = compilation->arena;
    SubqueryList mentioned = {0};
    Map seen = {0};
    note_copies(arena, result, result, sums);
    plan_gather_subqueries(arena, result, &mentioned);
    for (size_t i = 0; i < mentioned.count; i++) {
        const Plan *plan = mentioned.items[i]->plan;
        if (map_by_address(arena, &seen, plan)->number++)
            continue;
        note_copies(arena, result, plan, sums);
        plan_gather_subqueries(arena, plan, &mentioned);
    }
}

Plan *fence_repeated_sums(Compilation *compilation, Plan *plan, Map *sums) {
    if (!compilation->reads_float_sums)
        return plan;
    const Copies *copies = plan->sums_of ? copies_of(compilation->arena, sums, plan) : NULL;
    bool is_repeated = copies && copies->is_repeated;
    Plan *rows = is_repeated ? expand_rows(compilation, plan->sums_of, copies->columns) : plan_copy(compilation, plan);
    if (!rows)
        return NULL;
    for (size_t i = 0; i < rows->inputs.count; i++)
        if (!(rows->inputs.items[i] = fence_repeated_sums(compilation, rows->inputs.items[i], sums)))
            return NULL;
    return is_repeated ? plan_exactly(compilation, fenced(compilation, rows), plan->columns) : rows;
}

Plan *fence_all_sums(Compilation *compilation, Plan *plan) {
    if (!compilation->reads_float_sums || plan->is_fence)
        return plan;
    return plan_sums_floats(compilation->arena, plan) ? fenced(compilation, plan)
                                                      : plan_map_inputs(compilation, plan, fence_all_sums);
}
