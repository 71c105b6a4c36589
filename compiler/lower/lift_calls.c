/* Takes UDFs out of expressions. A call is a round trip to another process, so it must go in long batches, and unlike a
 * kernel it cannot be tried on rows that nobody wants.
 *
 *   Project CASE WHEN x > 0 THEN fn.f(x * 2) END   =>   Project CASE WHEN x > 0 THEN f END
 *                                                         Call fn.f(a) AS f where wanted
 *                                                           Project x, x > 0 AS wanted, x * 2 AS a
 *
 * An aggregate is given each group's distinct values in order, with their counts. What lies under a call can still go
 * to a store. Subqueries are taken out in the same way, into joins. */
#include "compiler/lower/lift_calls.h"

#include "compiler/lower/listed_pairs.h"
#include "compiler/lower/statistics.h"
#include "compiler/lower/subquery_joins.h"

#include <glib.h>

typedef struct {
    Compilation *compilation;
    Plan *node;               /* whose inputs gain the calls */
    ExprList lifted, results; /* calls that need no guard, for when they come again */
    size_t side;              /* for calls that name no column: the input that the expression around them reads */
} Lifter;

static bool needs_lifting(const Expr *expr) {
    if (!expr)
        return false;
    LIST_EACH(operand, expr->operands)
        if (needs_lifting(operand))
            return true;
    return expr_as_udf(expr) || expr->kind == EXPR_SUBQUERY;
}

/* `guard` may be NULL, for every row. CASE is the one form that a store too evaluates in order. */
static const Expr *guarded(Arena *arena, const Expr *guard, const Expr *expr) {
    return guard ? expr_when(arena, guard, expr) : expr;
}

/* Where the operands after this one are still needed, given that it was reached; NULL for everywhere. */
static const Expr *leaves_open(Arena *arena, const Expr *expr, size_t position, const Expr *operand) {
    switch (expr->kind) {
    case EXPR_CASE:
        return position % 2 ? NULL : expr_is_not_true(arena, operand);
    case EXPR_OR:
        return expr_is_not_true(arena, operand);
    case EXPR_AND:
        return expr_is_not_true(arena, expr_not(arena, operand));
    case EXPR_COALESCE:
        return expr_is_null(arena, operand);
    default:
        return NULL;
    }
}

static const Expr *as_column(Compilation *compilation, Plan *project, const char *name, const Expr *expr) {
    if (expr_as_column(expr))
        return expr;
    const Column *column = column_new(compilation, name, expr->type);
    plan_add_output(compilation, project, column, expr);
    return expr_column(compilation->arena, column);
}

/* A node for the call, with no columns yet. */
static Plan *call_above(Compilation *compilation, Plan *input, const Expr *call, const Expr *guard) {
    Arena *arena = compilation->arena;
    Plan *project = plan_extend(compilation, input), *node = plan_new(compilation, PLAN_CALL, project);
    ExprList arguments = {0};
    LIST_EACH(argument, call->operands)
        LIST_PUSH(arena, arguments,
                  expr_as_column(argument) || !expr_has_columns(argument)
                      ? argument
                      : as_column(compilation, project, "argument", guarded(arena, guard, argument)));
    LIST_PUSH(arena, node->exprs, expr_build(arena, *call, arguments));
    if (guard)
        LIST_PUSH(arena, node->conditions, as_column(compilation, project, "wanted", guard));
    if (project->columns.count == input->columns.count)
        node->inputs.items[0] = input;
    return node;
}

static const Expr *add_udf_call(Compilation *compilation, const Expr *call, const Expr *guard, Plan **input) {
    Plan *node = call_above(compilation, *input, call, guard);
    const Column *result = column_new(compilation, expr_as_udf(call)->signature->name, call->type);
    columns_add_all(compilation->arena, &node->columns, (*input)->columns);
    LIST_PUSH(compilation->arena, node->columns, result);
    *input = node;
    return expr_column(compilation->arena, result);
}

/* NULL if no one input has all that the call needs. */
static const Expr *add_call(Lifter *lifter, const Expr *call, const Expr *guard) {
    Compilation *compilation = lifter->compilation;
    Arena *arena = compilation->arena;
    if (call->kind == EXPR_SUBQUERY) {
        /* Where the guard reads another side of a join, an overflow is risked, as it is in any key. */
        bool can_guard = plan_input_for(lifter->node, guarded(arena, guard, call)) != NO_COLUMN;
        if (guard && expr_has_traits(call, FUNCTION_MAY_REJECT | (can_guard ? FUNCTION_MAY_OVERFLOW : 0)))
            call = expr_build(arena, *call, EXPRS(guarded(arena, guard, call->operands.items[0])));
        guard = NULL;
    }
    const Expr *whole = guarded(arena, guard, call);
    size_t side = expr_has_columns(whole) ? plan_input_for(lifter->node, whole) : lifter->side;
    LIST_EACH(known, lifter->lifted)
        if (expr_equal(known, call) && plan_input_for(lifter->node, lifter->results.items[known_index]) == side)
            return lifter->results.items[known_index];
    if (side == NO_COLUMN || !compilation_take_step(compilation))
        return NULL;
    Plan **input = &lifter->node->inputs.items[side];
    const Expr *result = call->kind == EXPR_SUBQUERY ? subquery_join(compilation, call, input)
                                                     : add_udf_call(compilation, call, guard, input);
    if (!guard) {
        LIST_PUSH(arena, lifter->lifted, call);
        LIST_PUSH(arena, lifter->results, result);
    }
    return result;
}

/* The expression without its calls, for the rows where `guard` is true. */
static const Expr *lift(Lifter *lifter, const Expr *expr, const Expr *guard) {
    if (!needs_lifting(expr))
        return expr;
    Arena *arena = lifter->compilation->arena;
    ExprList operands = {0};
    const Expr *reached = guard, *taken = NULL;
    size_t side = expr_has_columns(expr) ? plan_input_for(lifter->node, expr) : lifter->side;
    LIST_EACH(operand, expr->operands) {
        lifter->side = side == NO_COLUMN ? 0 : side;
        bool is_result = expr->kind == EXPR_CASE && operand_index % 2;
        const Expr *plain = lift(lifter, operand, is_result ? taken : reached);
        if (!plain)
            return NULL;
        LIST_PUSH(arena, operands, plain);
        const Expr *open = leaves_open(arena, expr, operand_index, plain);
        taken = guarded(arena, reached, plain);
        reached = open ? guarded(arena, reached, open) : reached;
    }
    const Expr *rebuilt = expr_build(arena, *expr, operands);
    lifter->side = side == NO_COLUMN ? 0 : side;
    return expr_as_udf(expr) || expr->kind == EXPR_SUBQUERY ? add_call(lifter, rebuilt, guard) : rebuilt;
}

static bool lift_each(Lifter *lifter, ExprList *exprs) {
    LIST_DETACH(lifter->compilation->arena, *exprs);
    for (size_t i = 0; i < exprs->count; i++)
        if (!(exprs->items[i] = lift(lifter, exprs->items[i], NULL)))
            return false;
    return true;
}

/* Leaves in `plain` what the filter has yet to test. */
static bool lift_condition(Compilation *compilation, Plan *filter, const Expr *condition, ExprList *plain) {
    Lifter lifter = {.compilation = compilation, .node = filter};
    const Expr *tested = condition->kind == EXPR_NOT ? condition->operands.items[0] : condition;
    ExprList operands = tested->operands;
    *plain = (ExprList){0};
    if (tested->kind != EXPR_SUBQUERY || !operands.count) {
        LIST_PUSH(compilation->arena, *plain, condition);
        return lift_each(&lifter, plain);
    }
    if (!lift_each(&lifter, &operands))
        return false;
    filter->inputs.items[0] = subquery_filter(compilation, expr_build(compilation->arena, *tested, operands),
                                              tested == condition, filter->inputs.items[0]);
    return true;
}

/* Each condition that calls sees only the rows that the plain ones have kept, and those before it. A plain one that may
 * reject a value keeps its turn. */
static bool lift_from_filter(Compilation *compilation, Plan *filter) {
    ExprList plain = {0}, in_turn = {0};
    LIST_EACH(condition, filter->conditions) {
        bool waits = needs_lifting(condition) || (in_turn.count && expr_has_traits(condition, FUNCTION_MAY_REJECT));
        LIST_PUSH(compilation->arena, *(waits ? &in_turn : &plain), condition);
    }
    LIST_EACH(condition, in_turn) {
        filter->inputs.items[0] = plan_filter(compilation, filter->inputs.items[0], plain);
        if (!lift_condition(compilation, filter, condition, &plain))
            return false;
    }
    filter->conditions = plain;
    if (in_turn.count && !plain.count)
        *filter = *plan_group(compilation, PLAN_PROJECT, filter->inputs.items[0], filter->columns);
    return true;
}

/* A filter by `later`, the rest of an inner join's ON. */
static Plan *matching_rows(Compilation *compilation, const Plan *join, ExprList later) {
    Plan *pairs = plan_copy(compilation, join);
    LIST_EACH(condition, later)
        expr_gather_columns(compilation->arena, condition, &pairs->columns);
    Plan *matches = plan_filter(compilation, pairs, later);
    matches->columns = join->columns;
    return matches;
}

/* A call that reads one side runs on all of that side's rows, so that it can be a key. Any other waits for the pairs.
 */
static bool lift_from_join(Compilation *compilation, Plan *join) {
    Arena *arena = compilation->arena;
    ExprList kept = {0}, later = {0};
    LIST_EACH(condition, join->conditions) {
        Plan *trial = plan_copy(compilation, join);
        const Expr *plain = lift(&(Lifter){.compilation = compilation, .node = trial}, condition, NULL);
        if (plain)
            join->inputs = trial->inputs;
        LIST_PUSH(arena, *(plain ? &kept : &later), plain ? plain : condition);
    }
    join->conditions = kept;
    if (!later.count)
        return true;
    bool is_inner = join->join == JOIN_INNER;
    Plan *matches = (is_inner ? matching_rows : matching_values)(compilation, join, later);
    if (!lift_from_filter(compilation, matches))
        return false;
    *join = *(is_inner ? matches : join_by_listed_pairs(compilation, join, matches));
    return true;
}

static Plan *fold_of(Compilation *compilation, const Plan *plan, const Expr *call, const Column *result) {
    Arena *arena = compilation->arena;
    ColumnList groups = plan_groups(plan);
    Plan *counted = fold_input(compilation, plan, call);
    const Column *value = counted->columns.items[groups.count], *count = counted->columns.items[groups.count + 1];
    Plan *sorted = plan_new(compilation, PLAN_SORT, counted), *fold = plan_new(compilation, PLAN_CALL, sorted);
    for (size_t i = 0; i <= groups.count; i++)
        LIST_PUSH(arena, sorted->order, (SortKey){.expr = expr_column(arena, counted->columns.items[i])});
    columns_add_all(arena, &sorted->columns, counted->columns);
    fold->folds = true;
    LIST_PUSH(arena, fold->exprs,
              expr_build(arena, *call, EXPRS(expr_column(arena, value), expr_column(arena, count))));
    columns_add_all(arena, &fold->columns, groups);
    LIST_PUSH(arena, fold->columns, result);
    return fold;
}

static bool lift_from_aggregate(Lifter *lifter, Plan *plan) {
    Compilation *compilation = lifter->compilation;
    Arena *arena = compilation->arena;
    LIST_DETACH(arena, plan->aggregates);
    for (size_t at = 0; at < plan->aggregates.count; at++) {
        Aggregate *each = &plan->aggregates.items[at];
        Aggregate before = *each;
        each->filter = lift(lifter, before.filter, NULL);
        ExprList operands = before.function == AGGREGATE_FOLD ? before.argument->operands : (ExprList){0};
        if (before.function == AGGREGATE_FOLD)
            each->argument = lift_each(lifter, &operands) ? expr_build(arena, *before.argument, operands) : NULL;
        else
            each->argument = lift(lifter, before.argument, each->filter);
        if ((before.filter && !each->filter) || (before.argument && !each->argument))
            return false;
    }
    PlanList parts = {0};
    split_folds(compilation, plan, fold_of, &parts);
    *plan = *plan_merge_parts(compilation, plan->columns, plan->exprs.count, parts);
    return true;
}

static bool lift_from_sort(Lifter *lifter, Plan *sort) {
    LIST_DETACH(lifter->compilation->arena, sort->order);
    for (size_t i = 0; i < sort->order.count; i++)
        if (!(sort->order.items[i].expr = lift(lifter, sort->order.items[i].expr, NULL)))
            return false;
    return true;
}

static bool lift_from_series(Lifter *lifter, Plan *series) {
    if (needs_lifting(series->limit))
        LIST_PUSH(lifter->compilation->arena, series->inputs, plan_new(lifter->compilation, PLAN_ONE_ROW, NULL));
    series->limit = lift(lifter, series->limit, NULL);
    return series->limit != NULL;
}

static bool lift_from_scan(Compilation *compilation, Plan *scan) {
    const Expr *call = ((const BoundTable *)scan->table)->call;
    if (!call)
        return true;
    Lifter lifter = {.compilation = compilation,
                     .node = plan_new(compilation, PLAN_PROJECT, plan_new(compilation, PLAN_ONE_ROW, NULL))};
    ExprList arguments = call->operands;
    if (!lift_each(&lifter, &arguments))
        return false;
    Plan *node =
        call_above(compilation, lifter.node->inputs.items[0], expr_build(compilation->arena, *call, arguments), NULL);
    node->columns = scan->columns;
    node->stored = scan->stored;
    *scan = *node;
    return true;
}

static bool lift_from(Compilation *compilation, Plan *plan, GHashTable *seen) {
    if (!g_hash_table_add(seen, plan))
        return true;
    LIST_EACH(input, plan->inputs)
        if (!lift_from(compilation, input, seen))
            return false;
    LIST_DETACH(compilation->arena, plan->inputs);
    Lifter lifter = {.compilation = compilation, .node = plan};
    switch (plan->kind) {
    case PLAN_SCAN:
        return lift_from_scan(compilation, plan);
    case PLAN_SERIES:
        return lift_from_series(&lifter, plan);
    case PLAN_FILTER:
        return lift_from_filter(compilation, plan);
    case PLAN_JOIN:
        return lift_from_join(compilation, plan);
    case PLAN_SORT:
        return lift_from_sort(&lifter, plan);
    case PLAN_AGGREGATE:
        return lift_each(&lifter, &plan->exprs) && lift_from_aggregate(&lifter, plan);
    default:
        return lift_each(&lifter, &plan->exprs);
    }
}

bool lift_calls(Compilation *compilation, RootList roots) {
    if (!compilation->recipe->udfs.count && !compilation->has_subqueries)
        return true;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    LIST_EACH(root, roots)
        if (!lift_from(compilation, *root, seen))
            return false;
    return true;
}
