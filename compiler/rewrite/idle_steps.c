/* An aggregate whose groups each hold one row, as keys prove, becomes a projection. */
#include "compiler/keys.h"
#include "compiler/rewrite/rewrites.h"
#include "compiler/window.h"

/* Past this many sort keys only powers of two are tried, since each proof costs the square of the width. */
enum { EVERY_PREFIX_TRIED = 32 };

static bool has_exactly_one_row(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT)
        plan = plan->inputs.items[0];
    return plan->kind == PLAN_ONE_ROW || (plan->kind == PLAN_AGGREGATE && !plan->exprs.count);
}

static bool is_idle(Compilation *compilation, const Plan *aggregate) {
    const Plan *input = aggregate->inputs.items[0];
    if (!aggregate->exprs.count)
        return has_exactly_one_row(input);
    return plan_is_unique_on(compilation, input, plan_sources(compilation, aggregate, input, aggregate->columns));
}

/* The lowering makes no filter and no COUNT, and sums a state to its own type. */
static const Expr *over_one_row(Arena *arena, Aggregate aggregate) {
    if (aggregate.function == AGGREGATE_PERCENTILE) {
        const Expr **operands = aggregate.argument->operands.items, *zero = expr_integer(arena, TYPE_INT, 0);
        return expr_when(arena, expr_compare(arena, COMPARE_GREATER, operands[PERCENTILE_TIMES], zero),
                         operands[PERCENTILE_VALUE]);
    }
    if (aggregate.function != AGGREGATE_COUNT_DISTINCT)
        return aggregate.argument;
    return expr_coalesce(arena, expr_one_if_present(arena, aggregate.argument), expr_integer(arena, TYPE_INT, 0));
}

/* Sort keys after a unique prefix break no tie. Only rows that agree on `partition` are compared. */
static size_t useful_keys(Compilation *compilation, const Plan *rows, ExprList partition, SortKeyList order) {
    ColumnList prefix = {0};
    LIST_EACH(part, partition)
        if (expr_as_column(part))
            columns_add(compilation->arena, &prefix, part->column);
    size_t count = 0;
    for (bool has_grown = true; count < order.count; count++) {
        bool is_worth_a_proof = count <= EVERY_PREFIX_TRIED || !(count & (count - 1));
        if (has_grown && is_worth_a_proof && plan_is_unique_on(compilation, rows, prefix))
            break;
        const Column *column = expr_as_column(order.items[count].expr);
        has_grown = column != NULL;
        if (column)
            columns_add(compilation->arena, &prefix, column);
    }
    return count;
}

static Plan *shorten_windows(Compilation *compilation, const Plan *plan) {
    Plan *shorter = plan_copy(compilation, plan);
    LIST_DETACH(compilation->arena, shorter->exprs);
    LIST_EACH(expr, plan->exprs) {
        Window window = window_unpack(compilation->arena, expr);
        if (!window_sees_positions(&window))
            continue;
        window.order.count = useful_keys(compilation, plan->inputs.items[0], window.partition, window.order);
        shorter->exprs.items[expr_index] = window_pack(compilation->arena, window);
    }
    return shorter;
}

static Plan *shorten_order(Compilation *compilation, Plan *sort) {
    size_t count = useful_keys(compilation, sort->inputs.items[0], (ExprList){0}, sort->order);
    if (!count && !sort->limit && !sort->offset)
        return sort->inputs.items[0];
    Plan *shorter = plan_copy(compilation, sort);
    shorter->order.count = count;
    return shorter;
}

Plan *drop_idle_steps(Compilation *compilation, Plan *plan) {
    plan = plan_map_inputs(compilation, plan, drop_idle_steps);
    if (plan->kind == PLAN_SORT && !plan->is_fence)
        return shorten_order(compilation, plan);
    if (plan->kind == PLAN_WINDOW)
        return shorten_windows(compilation, plan);
    if (plan->kind != PLAN_AGGREGATE || !is_idle(compilation, plan))
        return plan;
    Plan *project = plan_project(compilation, plan->inputs.items[0], plan->columns, plan->exprs);
    LIST_EACH(aggregate, plan->aggregates)
        LIST_PUSH(compilation->arena, project->exprs, over_one_row(compilation->arena, aggregate));
    return project;
}
