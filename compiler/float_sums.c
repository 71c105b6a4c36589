#include "compiler/float_sums.h"

#include "compiler/lineage.h"
#include "compiler/map.h"
#include "compiler/window.h"

static bool is_inexact(Aggregate aggregate) {
    if (aggregate.function != AGGREGATE_FOLD)
        return aggregate.function == AGGREGATE_SUM && aggregate.argument->type == TYPE_FLOAT;
    /* Any other fold takes its values in order, or picks among them. */
    return !expr_as_udf(aggregate.argument) &&
           ((const Statistic *)aggregate.argument->function)->kind == STATISTIC_STDDEV;
}

static bool is_inexact_window(Arena *arena, const Expr *expr) {
    return expr->kind == EXPR_WINDOW && expr->type == TYPE_FLOAT && window_unpack(arena, expr).function == WINDOW_SUM;
}

bool plan_sums_floats(Arena *arena, const Plan *plan) {
    LIST_EACH(aggregate, plan->aggregates)
        if (is_inexact(aggregate))
            return true;
    LIST_EACH(expr, plan->exprs)
        if (is_inexact_window(arena, expr))
            return true;
    return false;
}

/* A subquery is a plan already, so any that gives a FLOAT counts. */
static bool holds_one(Arena *arena, const Expr *expr) {
    LIST_EACH(operand, expr->operands)
        if (holds_one(arena, operand))
            return true;
    return is_inexact_window(arena, expr) || (expr->kind == EXPR_SUBQUERY && expr->type == TYPE_FLOAT);
}

bool columns_come_from_float_sums(Arena *arena, ColumnList columns) {
    Map seen = {0};
    LIST_DETACH(arena, columns);
    while (columns.count) {
        const Lineage *lineage = columns.items[--columns.count]->lineage;
        if (map_by_address(arena, &seen, lineage)->number++)
            continue;
        if (lineage->making == MADE_MERGED && is_inexact(lineage->aggregate))
            return true;
        const Expr *made_from = lineage->making == MADE_MERGED ? lineage->aggregate.argument : lineage->definition;
        ExprList sources = made_from ? EXPRS(made_from) : lineage->sides;
        LIST_EACH(source, sources) {
            if (holds_one(arena, source))
                return true;
            expr_gather_columns(arena, source, &columns);
        }
    }
    return false;
}
