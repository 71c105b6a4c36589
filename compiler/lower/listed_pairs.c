#include "compiler/lower/listed_pairs.h"

#include "compiler/nodes.h"

/* Gives `pairs` a copy of each of its input's columns that came from `side`, and returns that they are the same. */
static ExprList same_values(Compilation *compilation, Plan *pairs, const Plan *side) {
    Arena *arena = compilation->arena;
    ExprList conditions = {0};
    ColumnList columns = columns_among(arena, pairs->inputs.items[0]->columns, side->columns);
    LIST_EACH(column, columns) {
        const Column *copy = column_like(compilation, column);
        const Expr *value = expr_column(arena, column);
        plan_add_output(compilation, pairs, copy, value);
        LIST_PUSH(arena, conditions, expr_compare(arena, COMPARE_SAME, value, expr_column(arena, copy)));
    }
    return conditions;
}

Plan *matching_values(Compilation *compilation, const Plan *join, ExprList later) {
    Arena *arena = compilation->arena;
    Plan *pairs = plan_copy(compilation, join);
    pairs->join = JOIN_INNER;
    pairs->columns = (ColumnList){0};
    LIST_EACH(condition, later)
        expr_gather_columns(arena, condition, &pairs->columns);
    LIST_EACH(condition, pairs->conditions)
        expr_gather_columns(arena, condition, &pairs->columns);
    LIST_EACH(side, pairs->inputs)
        pairs->inputs.items[side_index] =
            plan_group(compilation, PLAN_AGGREGATE, side, columns_among(arena, side->columns, pairs->columns));
    return plan_filter(compilation, pairs, later);
}

Plan *join_by_listed_pairs(Compilation *compilation, const Plan *join, Plan *matches) {
    Arena *arena = compilation->arena;
    Plan *left = join->inputs.items[0], *right = join->inputs.items[1], *joined = NULL;
    if (join_only_filters(join->join)) {
        Plan *matched = plan_new(compilation, PLAN_PROJECT, matches);
        joined = plan_join(compilation, join->join, left, matched, same_values(compilation, matched, left));
    } else {
        Plan *pairs = plan_new(compilation, PLAN_PROJECT, matches);
        ExprList on_left = same_values(compilation, pairs, left), on_right = same_values(compilation, pairs, right);
        /* Or a row with no pair would match NULLs on the right. */
        const Column *is_paired = column_new(compilation, "is_paired", TYPE_BOOL);
        plan_add_output(compilation, pairs, is_paired, expr_integer(arena, TYPE_BOOL, true));
        LIST_PUSH(arena, on_right, expr_column(arena, is_paired));
        joined = plan_join(compilation, join->join, plan_join(compilation, JOIN_LEFT, left, pairs, on_left), right,
                           on_right);
    }
    joined->columns = join->columns;
    return joined;
}
