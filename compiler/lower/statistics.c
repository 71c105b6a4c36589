/* Lowers the built-in folds to plain nodes, which the engine and a store both run. Each row first learns what it needs
 * of its group, and then an aggregate finishes. For a percentile the engine has a quicker way of its own. */
#include "compiler/lower/statistics.h"

#include "compiler/nodes.h"
#include "compiler/passes.h"
#include "compiler/window.h"

void split_folds(Compilation *compilation, Plan *aggregate, FoldPlanner *plan_fold, PlanList *parts) {
    Plan *rest = plan_copy(compilation, aggregate);
    rest->columns = plan_groups(aggregate);
    rest->aggregates = (AggregateList){0};
    LIST_EACH(each, aggregate->aggregates) {
        const Column *result = aggregate->columns.items[aggregate->exprs.count + each_index];
        Plan *fold = each.function == AGGREGATE_FOLD ? plan_fold(compilation, aggregate, each.argument, result) : NULL;
        if (fold)
            LIST_PUSH(compilation->arena, *parts, fold);
        else
            plan_add_aggregate(compilation, rest, result, each);
    }
    if (rest->aggregates.count || !aggregate->aggregates.count)
        LIST_PUSH(compilation->arena, *parts, rest);
}

Plan *fold_input(Compilation *compilation, const Plan *aggregate, const Expr *call) {
    const Expr *value = call->operands.items[0], *times = call->operands.items[1];
    Plan *counted = plan_project(compilation, aggregate->inputs.items[0], plan_groups(aggregate), aggregate->exprs);
    counted->kind = PLAN_AGGREGATE;
    const char *name = expr_as_column(value) ? value->column->name : call->function->name;
    plan_add_output(compilation, counted, column_new(compilation, name, value->type), value);
    plan_add_aggregate(compilation, counted, column_new(compilation, "times", TYPE_INT),
                       (Aggregate){AGGREGATE_SUM, times, NULL});
    return counted;
}

typedef struct {
    Compilation *compilation;
    Arena *arena;
    ColumnList groups;
    const Expr *value, *state;
    Plan *finish; /* an aggregate, whose input grows */
} Folding;

/* Joins each row to its group's least or greatest. Unlike a window, that needs no sort. */
static const Expr *of_group(Folding *folding, const char *name, AggregateFunction function, const Expr *argument) {
    Compilation *compilation = folding->compilation;
    Plan **rows = &folding->finish->inputs.items[0], *extremes = plan_new(compilation, PLAN_AGGREGATE, *rows);
    ExprList same_group = {0};
    LIST_EACH(group, folding->groups) {
        const Expr *own = expr_column(folding->arena, group),
                   *twin = expr_column(folding->arena, column_like(compilation, group));
        plan_add_output(compilation, extremes, twin->column, own);
        LIST_PUSH(folding->arena, same_group, expr_compare(folding->arena, COMPARE_SAME, own, twin));
    }
    const Column *column = column_new(compilation, name, argument->type);
    plan_add_aggregate(compilation, extremes, column, (Aggregate){function, argument, NULL});
    *rows = plan_join(compilation, JOIN_LEFT, *rows, extremes, same_group);
    return expr_column(folding->arena, column);
}

static const Expr *finished(Folding *folding, const char *name, AggregateFunction function, const Expr *argument) {
    const Column *column = column_new(folding->compilation, name, argument->type);
    plan_add_aggregate(folding->compilation, folding->finish, column, (Aggregate){function, argument, NULL});
    return expr_column(folding->arena, column);
}

/* On FLOATs. */
static const Expr *operate(Arena *arena, const Expr *left, const char *operator, const Expr * right) {
    return expr_call_named(arena, operator,
                           EXPRS(expr_cast(arena, left, TYPE_FLOAT), expr_cast(arena, right, TYPE_FLOAT)));
}

static const Expr *where_set(Arena *arena, const Expr *tested, const Expr *expr) {
    return expr_when(arena, expr_is_not_null(arena, tested), expr);
}

/* A count is 0, and not NULL, where a FILTER has dropped all of its rows. */
static const Expr *where_counted(const Folding *folding, const Expr *expr) {
    Arena *arena = folding->arena;
    return expr_when(arena, expr_compare(arena, COMPARE_GREATER, folding->state, expr_integer(arena, TYPE_INT, 0)),
                     expr);
}

/* The value at a place, counted from 0. */
static const Expr *value_at(Folding *folding, const char *rounding, const Expr *place, const Expr *so_far) {
    Arena *arena = folding->arena;
    const Expr *is_past = expr_compare(arena, COMPARE_GREATER, expr_cast(arena, so_far, TYPE_FLOAT),
                                       expr_call_named(arena, rounding, EXPRS(place)));
    return expr_cast(arena, finished(folding, rounding, AGGREGATE_MIN, expr_when(arena, is_past, folding->value)),
                     TYPE_FLOAT);
}

/* Of rows that each hold a distinct value of their group. */
static const Expr *percentile(Folding *folding, const Expr *fraction) {
    Compilation *compilation = folding->compilation;
    Arena *arena = folding->arena;
    ExprList times =
        EXPRS(where_set(arena, folding->value, where_counted(folding, expr_cast(arena, folding->state, TYPE_DECIMAL))));
    ExprList groups = columns_as_exprs(arena, folding->groups), windows = {0};
    ColumnList sums = {0};
    for (size_t is_total = 0; is_total < 2; is_total++) {
        SortKeyList order = {.items = &(SortKey){.expr = folding->value}, .count = !is_total};
        LIST_PUSH(arena, windows, window_pack(arena, window_so_far(WINDOW_SUM, times, groups, order)));
        LIST_PUSH(arena, sums, column_new(compilation, is_total ? "count" : "so_far", TYPE_DECIMAL));
    }
    const Expr *so_far = expr_column(arena, sums.items[0]), *count = expr_column(arena, sums.items[1]);
    folding->finish->inputs.items[0] = plan_window(compilation, folding->finish->inputs.items[0], sums, windows);
    const Expr *place = operate(arena, fraction, "*", operate(arena, count, "-", expr_integer(arena, TYPE_INT, 1)));
    const Expr *low = value_at(folding, "floor", place, so_far), *high = value_at(folding, "ceil", place, so_far);
    place = finished(folding, "place", AGGREGATE_MAX, place);
    const Expr *share = operate(arena, place, "-", expr_call_named(arena, "floor", EXPRS(place)));
    const Expr *between = operate(arena, low, "+", operate(arena, share, "*", operate(arena, high, "-", low)));
    return expr_build(arena, (Expr){.kind = EXPR_CASE, .type = TYPE_FLOAT},
                      EXPRS(expr_compare(arena, COMPARE_EQUAL, low, high), low, between));
}

/* Measured from the least value, exactly where the type allows, so that large values do not cancel. */
static const Expr *standard_deviation(Folding *folding) {
    Arena *arena = folding->arena;
    const Expr *value = where_counted(folding, folding->value);
    value = value->type == TYPE_INT ? expr_cast(arena, value, TYPE_DECIMAL) : value;
    const Expr *least = of_group(folding, "least", AGGREGATE_MIN, value);
    const Expr *distance = expr_call_named(arena, "-", EXPRS(value, least));
    const Expr *weighed = operate(arena, distance, "*", folding->state);
    const Expr *count = finished(folding, "count", AGGREGATE_SUM, where_set(arena, folding->value, folding->state));
    const Expr *sum = finished(folding, "sum", AGGREGATE_SUM, weighed);
    const Expr *squares = finished(folding, "squares", AGGREGATE_SUM, operate(arena, weighed, "*", distance));
    const Expr *spread = operate(arena, squares, "-", operate(arena, sum, "*", operate(arena, sum, "/", count)));
    const Expr *variance = operate(arena, expr_call_named(arena, "abs", EXPRS(spread)), "/",
                                   operate(arena, count, "-", expr_integer(arena, TYPE_INT, 1)));
    return expr_call_named(arena, "sqrt", EXPRS(variance));
}

static const Expr *last(Folding *folding) {
    Arena *arena = folding->arena;
    const Expr *latest = of_group(folding, "latest", AGGREGATE_MAX, where_set(arena, folding->state, folding->value));
    const Expr *is_latest = expr_compare(arena, COMPARE_EQUAL, folding->value, latest);
    return finished(folding, "last", AGGREGATE_MAX, expr_when(arena, is_latest, folding->state));
}

static bool reads_the_cache(const Plan *plan) {
    LIST_EACH(input, plan->inputs)
        if (reads_the_cache(input))
            return true;
    return plan->kind == PLAN_SCAN && !((const BoundTable *)plan->table)->gets_sql;
}

static bool is_selected_in_engine(const Compilation *compilation, const Plan *aggregate, const Expr *fraction) {
    return rewrite_is_on(compilation, REWRITE_PERCENTILE_SELECTION) && !compilation->options.is_for_sql &&
           fraction->kind == EXPR_CONSTANT && reads_the_cache(aggregate);
}

static Plan *selected(Folding *folding, const Expr *fraction, const Column *result) {
    static const Function function = {.name = "percentile",
                                      .result = TYPE_FLOAT,
                                      .argument_count = 3,
                                      .arguments = {TYPE_FLOAT, TYPE_INT, TYPE_FLOAT}};
    Arena *arena = folding->arena;
    ExprList operands = EXPRS(expr_cast(arena, folding->value, TYPE_FLOAT), folding->state, fraction);
    plan_add_aggregate(folding->compilation, folding->finish, result,
                       (Aggregate){AGGREGATE_PERCENTILE, expr_call(arena, &function, operands), NULL});
    return folding->finish;
}

Plan *plan_statistic(Compilation *compilation, const Plan *aggregate, const Expr *call, const Column *result) {
    if (expr_as_udf(call))
        return NULL;
    Arena *arena = compilation->arena;
    const Statistic *statistic = (const Statistic *)call->function;
    ColumnList groups = plan_groups(aggregate);
    Folding folding = {compilation,
                       arena,
                       groups,
                       call->operands.items[0],
                       call->operands.items[1],
                       plan_group(compilation, PLAN_AGGREGATE, aggregate->inputs.items[0], groups)};
    if (statistic->kind == STATISTIC_PERCENTILE) {
        Plan *counted = folding.finish->inputs.items[0] = fold_input(compilation, aggregate, call);
        folding.value = expr_column(arena, counted->columns.items[groups.count]);
        folding.state = expr_column(arena, counted->columns.items[groups.count + 1]);
        if (is_selected_in_engine(compilation, aggregate, statistic->fraction))
            return selected(&folding, statistic->fraction, result);
    }
    const Expr *formula = statistic->kind == STATISTIC_PERCENTILE ? percentile(&folding, statistic->fraction)
                          : statistic->kind == STATISTIC_STDDEV   ? standard_deviation(&folding)
                                                                  : last(&folding);
    Plan *project = plan_group(compilation, PLAN_PROJECT, folding.finish, groups);
    plan_add_output(compilation, project, result, formula);
    return project;
}
