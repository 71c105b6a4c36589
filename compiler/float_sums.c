#include "compiler/float_sums.h"

#include "compiler/lineage.h"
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
