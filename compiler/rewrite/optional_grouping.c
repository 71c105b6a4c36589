/* Marks an early aggregate that only saves work, so that the engine may skip it where it would save none.
 *
 *   Aggregate sum(early) by day, status
 *     Join on keyword_id
 *       Scan keyword
 *       Aggregate sum(cost) AS early by day, keyword_id      <- optional
 *
 * Skipping it splits each of its rows into several with the same groups. That changes no answer if:
 *
 *   1. each of its aggregates is a SUM, COUNT, MIN or MAX;
 *   2. its rows reach one later aggregate, and nothing else, through projections, filters and joins;
 *   3. those only pass its aggregates on;
 *   4. the later aggregate sums its sums and counts, takes the least of its minima and the greatest of its maxima,
 *      and counts and sums nothing else. A percentile in effect sums the times that each value counts.
 *
 * And it builds no fanned-out join if:
 *
 *   5. no join on the way repeats its rows.
 */
#include "compiler/keys.h"
#include "compiler/rewrite/rewrites.h"

/* The early aggregate's results, under the names that they have in some node above it. */
typedef struct {
    ColumnList columns;
    LIST(AggregateFunction) functions; /* that combine them */
} Partials;

static bool names_any(Arena *arena, const Expr *expr, const Partials *partials) {
    ColumnList named = {0};
    if (expr)
        expr_gather_columns(arena, expr, &named);
    return columns_among(arena, named, partials->columns).count > 0;
}

static bool any_names_any(Arena *arena, ExprList exprs, const Partials *partials) {
    LIST_EACH(expr, exprs)
        if (names_any(arena, expr, partials))
            return true;
    return false;
}

static void add_partial(Arena *arena, Partials *partials, const Column *column, AggregateFunction function) {
    LIST_PUSH(arena, partials->columns, column);
    LIST_PUSH(arena, partials->functions, function);
}

/* 1 */
static bool list_partials(Arena *arena, const Plan *early, Partials *partials) {
    LIST_EACH(aggregate, early->aggregates) {
        const Column *column = early->columns.items[early->exprs.count + aggregate_index];
        AggregateFunction function = aggregate.function;
        if (function == AGGREGATE_COUNT_DISTINCT || function == AGGREGATE_ANY_VALUE || function == AGGREGATE_PERCENTILE)
            return false;
        add_partial(arena, partials, column, function == AGGREGATE_COUNT ? AGGREGATE_SUM : function);
    }
    return true;
}

/* 3 */
static bool passes_on(Arena *arena, const Plan *plan, Partials *partials) {
    Partials passed = {0};
    LIST_EACH(column, plan->columns) {
        const Expr *expr = plan->kind == PLAN_PROJECT ? plan->exprs.items[column_index] : expr_column(arena, column);
        size_t position = columns_find(partials->columns, expr_as_column(expr));
        if (position < partials->functions.count)
            add_partial(arena, &passed, column, partials->functions.items[position]);
        else if (names_any(arena, expr, partials))
            return false;
    }
    bool is_tested = any_names_any(arena, plan->conditions, partials);
    *partials = passed;
    return !is_tested;
}

/* 4 */
static bool combines(Arena *arena, const Plan *later, const Partials *partials) {
    LIST_EACH(aggregate, later->aggregates) {
        if (aggregate.function == AGGREGATE_PERCENTILE) {
            const Expr **operands = aggregate.argument->operands.items;
            if (names_any(arena, operands[PERCENTILE_VALUE], partials))
                return false;
            aggregate = (Aggregate){AGGREGATE_SUM, operands[PERCENTILE_TIMES], NULL};
        }
        size_t position =
            aggregate.argument ? columns_find(partials->columns, expr_as_column(aggregate.argument)) : NO_COLUMN;
        bool sees_repeats = aggregate.function == AGGREGATE_SUM || aggregate.function == AGGREGATE_COUNT;
        bool is_sound = position < partials->functions.count
                            ? partials->functions.items[position] == aggregate.function
                            : !sees_repeats && !names_any(arena, aggregate.argument, partials);
        if (!is_sound || names_any(arena, aggregate.filter, partials))
            return false;
    }
    return !any_names_any(arena, later->exprs, partials);
}

/* 5 */
static bool repeats_no_row(Compilation *compilation, const Plan *join, const Plan *input) {
    size_t position = 0;
    while (join->inputs.items[position] != input)
        position++;
    return join_keeps_input_unique(compilation, join, position, (ColumnList){0});
}

static bool is_optional(Compilation *compilation, const Plan *early, const Plan *const *readers) {
    Arena *arena = compilation->arena;
    Partials partials = {0};
    if (!early->exprs.count || !list_partials(arena, early, &partials))
        return false;
    /* 2 */
    for (const Plan *plan = early; plan->reader_count == 1 && readers[plan->index]; plan = readers[plan->index]) {
        const Plan *reader = readers[plan->index];
        if (reader->kind == PLAN_AGGREGATE)
            return combines(arena, reader, &partials);
        bool leads_on = reader->kind == PLAN_JOIN ? repeats_no_row(compilation, reader, plan)
                                                  : reader->kind == PLAN_PROJECT || reader->kind == PLAN_FILTER;
        if (!leads_on || !passes_on(arena, reader, &partials))
            return false;
    }
    return false;
}

static const Expr *over_one_row(Arena *arena, Aggregate aggregate, Type type) {
    const Expr *value = aggregate.argument;
    if (aggregate.function == AGGREGATE_COUNT)
        value = value ? expr_one_if_present(arena, value) : expr_integer(arena, TYPE_INT, 1);
    value = expr_cast(arena, aggregate.filter ? expr_when(arena, aggregate.filter, value) : value, type);
    return aggregate.function == AGGREGATE_COUNT ? expr_coalesce(arena, value, expr_integer(arena, TYPE_INT, 0))
                                                 : value;
}

void mark_optional_groupings(Compilation *compilation, const Program *program) {
    const Plan **readers = ARENA_ARRAY(compilation->arena, const Plan *, program->nodes.count);
    LIST_EACH(node, program->nodes)
        LIST_EACH(input, node->inputs)
            readers[input->index] = node;
    LIST_EACH(node, program->nodes) {
        node->is_optional = node->kind == PLAN_AGGREGATE && is_optional(compilation, node, readers);
        for (size_t i = 0; node->is_optional && i < node->aggregates.count; i++)
            LIST_PUSH(compilation->arena, node->ungrouped,
                      over_one_row(compilation->arena, node->aggregates.items[i],
                                   node->columns.items[node->exprs.count + i]->type));
    }
}
