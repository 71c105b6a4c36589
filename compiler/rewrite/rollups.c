/* Has an aggregate read a rollup of its table.
 *
 *   Aggregate sum(cost), count(*) by day   =>   Aggregate sum(coalesce(cost_sum, cost)), sum(coalesce(rows, 1)) by day
 *     Scan stats                                  Scan stats, rollup (day, campaign_id)
 *
 * The scan gives a mixture. A row of the rollup has its summaries, and NULL in the columns that the rollup lacks. A
 * stored row has NULL in the summaries, and goes through the expression as it was written, errors and all. The cache
 * gives stored rows wherever a summary would not be exact, or might hide an overflow.
 *
 * An expression is *shared* if it has one value for all the rows that a row of the rollup stands for: it names only the
 * rollup's columns, and calls no UDF. The answer is the same if:
 *
 *   1. between the aggregate and the scan are only filters, projections, and the left of semi and anti joins;
 *   2. their conditions are shared, as are the aggregate's groups and filters;
 *   3. each argument is (a) shared, of a function that takes no notice of repeats; (b) a value that the rollup
 *      summarises; (c) a small constant; or (d) a choice, by shared conditions, among such arguments;
 *   4. no sum is of FLOATs, which depends on their order.
 */
#include "base/rollup.h"
#include "compiler/formula.h"
#include "compiler/rewrite/rewrites.h"

/* An expression "at a level" names the output of that node of the chain. */
typedef struct {
    Compilation *compilation;
    const Table *table;
    PlanList chain;       /* from the scan up to the aggregate's input; they are copies, and gain columns */
    ColumnList *unshared; /* by level */
} Attempt;

/* 1 */
static const Plan *scan_under(const Plan *aggregate) {
    const Plan *plan = aggregate->inputs.items[0];
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT ||
           (plan->kind == PLAN_JOIN && join_only_filters(plan->join)))
        plan = plan->inputs.items[0];
    return plan->kind == PLAN_SCAN ? plan : NULL;
}

static void list_chain(Attempt *attempt, Plan *plan) {
    if (plan->inputs.count)
        list_chain(attempt, plan->inputs.items[0]);
    LIST_PUSH(attempt->compilation->arena, attempt->chain, plan);
}

static bool is_shared(const Attempt *attempt, size_t level, const Expr *expr) {
    LIST_EACH(operand, expr->operands)
        if (!is_shared(attempt, level, operand))
            return false;
    return !expr_as_udf(expr) && !columns_have(attempt->unshared[level], expr_as_column(expr));
}

static bool are_shared(const Attempt *attempt, size_t level, ExprList exprs) {
    LIST_EACH(expr, exprs)
        if (!is_shared(attempt, level, expr))
            return false;
    return true;
}

/* 2. Lists the columns that are not shared as it goes. */
static bool conditions_are_shared(Attempt *attempt, const Rollup *rollup) {
    Arena *arena = attempt->compilation->arena;
    const Plan *scan = attempt->chain.items[0];
    attempt->unshared = ARENA_ARRAY(arena, ColumnList, attempt->chain.count);
    LIST_EACH(stored, scan->stored)
        if (!columns_include(rollup->columns, stored))
            LIST_PUSH(arena, attempt->unshared[0], scan->columns.items[stored_index]);
    for (size_t level = 1; level < attempt->chain.count; level++) {
        const Plan *plan = attempt->chain.items[level];
        if (!are_shared(attempt, level - 1, plan->conditions))
            return false;
        if (plan->kind != PLAN_PROJECT)
            attempt->unshared[level] = attempt->unshared[level - 1];
        LIST_EACH(expr, plan->exprs)
            if (!is_shared(attempt, level - 1, expr))
                LIST_PUSH(arena, attempt->unshared[level], plan->columns.items[expr_index]);
    }
    return true;
}

/* Follows a column down to the expression that makes it, or to the scan. */
static const Expr *definition_of(const Attempt *attempt, size_t *level, const Expr *expr) {
    for (; *level && expr->kind == EXPR_COLUMN; --*level) {
        const Plan *plan = attempt->chain.items[*level];
        if (plan->kind == PLAN_PROJECT)
            expr = plan->exprs.items[plan_find_column(plan, expr->column)];
    }
    return expr;
}

/* Makes the value of an expression at `from` available at `to`. Above `from` the next projection computes it. */
static const Expr *lifted(const Attempt *attempt, size_t from, size_t to, const Expr *expr, const char *name) {
    Compilation *compilation = attempt->compilation;
    for (size_t level = from + 1; expr && level <= to; level++) {
        Plan *plan = attempt->chain.items[level];
        if (plan->kind != PLAN_PROJECT) {
            expr_gather_columns(compilation->arena, expr, &plan->columns);
            continue;
        }
        const Column *column = column_new(compilation, name, expr->type);
        plan_add_output(compilation, plan, column, expr);
        expr = expr_column(compilation->arena, column);
    }
    return expr;
}

static size_t stored_position(const Attempt *attempt, const Expr *reference) {
    const Plan *scan = attempt->chain.items[0];
    return scan->stored.items[plan_find_column(scan, reference->column)];
}

static bool is_exact_number(const Expr *expr) {
    return expr->type == TYPE_INT || expr->type == TYPE_DECIMAL;
}

static Decimal number_in(const Expr *constant) {
    return constant->type == TYPE_INT ? (Decimal){constant->constant.integer, 0} : constant->constant.decimal;
}

static bool draft_expr(FormulaDraft *draft, const Attempt *attempt, size_t level, const Expr *expr, size_t depth) {
    expr = definition_of(attempt, &level, expr);
    if (!is_exact_number(expr) || depth > MOST_FORMULA_STEPS)
        return false;
    if (expr->kind == EXPR_COLUMN)
        return draft_column(draft, attempt->table, stored_position(attempt, expr));
    if (expr->kind == EXPR_CONSTANT)
        return !expr->constant.is_null && draft_number(draft, number_in(expr));
    if (expr_unwidened(expr) != expr)
        return draft_expr(draft, attempt, level, expr_unwidened(expr), depth + 1);
    if (expr->kind != EXPR_CALL || !draft_open_call(draft, expr->function->name, expr->operands.count))
        return false;
    LIST_EACH(operand, expr->operands)
        if (!draft_expr(draft, attempt, level, operand, depth + 1))
            return false;
    return draft_close_call(draft, expr->function->name);
}

/* Which of the table's values an expression is, or NO_COLUMN. */
static size_t value_of(const Attempt *attempt, size_t level, const Expr *expr) {
    FormulaDraft draft = {0};
    expr = definition_of(attempt, &level, expr);
    if (expr->kind == EXPR_COLUMN)
        return stored_position(attempt, expr);
    return draft_expr(&draft, attempt, level, expr, 0) ? draft_find(&draft, attempt->table) : NO_COLUMN;
}

static const char *summary_name(Arena *arena, const Table *table, Summary summary) {
    static const char *const kinds[] = {
        [SUMMARY_COUNT] = "count", [SUMMARY_SUM] = "sum", [SUMMARY_MIN] = "min", [SUMMARY_MAX] = "max"};
    if (summary.kind == SUMMARY_ROWS)
        return "row_count";
    bool is_stored = summary.value < table->schema->columns.count;
    return arena_printf(arena, "%s_of_%s", kinds[summary.kind],
                        is_stored ? table->schema->columns.items[summary.value].name : "formula");
}

/* The summary on a row of the rollup, and `otherwise` on a stored row. */
static const Expr *summary_or(const Attempt *attempt, size_t level, Summary summary, const Expr *otherwise) {
    Arena *arena = attempt->compilation->arena;
    const Table *table = attempt->table;
    Plan *scan = attempt->chain.items[0];
    size_t position = summary_position(table, summary), place = 0;
    while (place < scan->stored.count && scan->stored.items[place] != position)
        place++;
    if (place == scan->stored.count) {
        LIST_PUSH(arena, scan->stored, position);
        LIST_PUSH(arena, scan->columns,
                  column_new(attempt->compilation, summary_name(arena, table, summary), summary_type(table, summary)));
    }
    const Column *column = scan->columns.items[place];
    const Expr *value = lifted(attempt, 0, level, expr_column(arena, column), column->name);
    return expr_coalesce(arena, expr_cast(arena, value, otherwise->type), otherwise);
}

/* 3c. The product is far from overflowing. */
static const Expr *times_rows(const Attempt *attempt, size_t level, const Expr *constant) {
    Arena *arena = attempt->compilation->arena;
    if (constant->constant.is_null || !number_in(constant).units)
        return constant;
    if (int128_magnitude(number_in(constant).units) > INT32_MAX)
        return NULL;
    const Expr *one = expr_integer(arena, TYPE_INT, 1);
    const Expr *rows = summary_or(attempt, level, (Summary){SUMMARY_ROWS, 0}, one);
    return expr_equal(constant, one)
               ? rows
               : expr_call_named(arena, "*", EXPRS(constant, expr_cast(arena, rows, constant->type)));
}

/* The x in CASE WHEN x IS NOT NULL THEN 1 END, or NULL. */
static const Expr *counted_by(Arena *arena, const Expr *expr) {
    const Expr *inner = expr;
    for (int depth = 0; depth < 3 && inner->operands.count; depth++)
        inner = inner->operands.items[0];
    return expr->kind == EXPR_CASE && expr_equal(expr, expr_one_if_present(arena, inner)) ? inner : NULL;
}

static const Expr *rolled_up(const Attempt *attempt, size_t level, SummaryKind kind, const Expr *expr);

/* 3d. A sum is the same whether NULL becomes 0 before it or after. */
static const Expr *rolled_up_choice(const Attempt *attempt, size_t level, SummaryKind kind, const Expr *expr) {
    Arena *arena = attempt->compilation->arena;
    ExprList operands = {0};
    LIST_EACH(operand, expr->operands) {
        bool is_condition =
            expr->kind == EXPR_CASE && operand_index % 2 == 0 && operand_index + 1 < expr->operands.count;
        if (expr->kind == EXPR_COALESCE && operand_index &&
            (kind != SUMMARY_SUM || operand->kind != EXPR_CONSTANT || operand->constant.is_null ||
             number_in(operand).units))
            return NULL;
        const Expr *part = !is_condition                        ? rolled_up(attempt, level, kind, operand)
                           : is_shared(attempt, level, operand) ? operand
                                                                : NULL;
        if (!part)
            return NULL;
        LIST_PUSH(arena, operands, part);
    }
    return expr_build(arena, *expr, operands);
}

/* 3: an argument whose sum, least or greatest over the mixed rows is that of `expr` over the stored ones; or NULL. */
static const Expr *rolled_up(const Attempt *attempt, size_t level, SummaryKind kind, const Expr *expr) {
    Arena *arena = attempt->compilation->arena;
    if (kind != SUMMARY_SUM && is_shared(attempt, level, expr))
        return expr;
    size_t value = value_of(attempt, level, expr);
    if (value != NO_COLUMN && (kind == SUMMARY_SUM || !is_summary_position(attempt->table, value))) {
        Summary summary = {kind, value};
        return summary_type(attempt->table, summary) <= expr->type ? summary_or(attempt, level, summary, expr) : NULL;
    }
    if (expr->kind == EXPR_COLUMN) {
        size_t below = level;
        const Expr *definition = definition_of(attempt, &below, expr);
        return lifted(attempt, below, level, rolled_up(attempt, below, kind, definition), expr->column->name);
    }
    if (expr->kind == EXPR_CONSTANT)
        return times_rows(attempt, level, expr);
    if (expr->type == TYPE_DECIMAL && expr_unwidened(expr) != expr)
        return expr_cast(arena, rolled_up(attempt, level, kind, expr_unwidened(expr)), TYPE_DECIMAL);
    const Expr *counted = kind == SUMMARY_SUM ? counted_by(arena, expr) : NULL;
    if (counted && !is_shared(attempt, level, counted)) {
        value = value_of(attempt, level, counted);
        return value == NO_COLUMN ? NULL : summary_or(attempt, level, (Summary){SUMMARY_COUNT, value}, expr);
    }
    return expr->kind == EXPR_CASE || expr->kind == EXPR_COALESCE ? rolled_up_choice(attempt, level, kind, expr) : NULL;
}

static bool roll_up_aggregate(const Attempt *attempt, Aggregate *aggregate) {
    Arena *arena = attempt->compilation->arena;
    size_t top = attempt->chain.count - 1;
    const Expr *argument = aggregate->argument;
    if (aggregate->filter && !is_shared(attempt, top, aggregate->filter))
        return false;
    switch (aggregate->function) {
    case AGGREGATE_COUNT:
        aggregate->function = AGGREGATE_SUM;
        argument = argument ? expr_one_if_present(arena, argument) : expr_integer(arena, TYPE_INT, 1);
        return (aggregate->argument = rolled_up(attempt, top, SUMMARY_SUM, argument));
    case AGGREGATE_SUM: /* 4 */
        return is_exact_number(argument) && (aggregate->argument = rolled_up(attempt, top, SUMMARY_SUM, argument));
    case AGGREGATE_MIN:
        return (aggregate->argument = rolled_up(attempt, top, SUMMARY_MIN, argument));
    case AGGREGATE_MAX:
        return (aggregate->argument = rolled_up(attempt, top, SUMMARY_MAX, argument));
    case AGGREGATE_PERCENTILE:
        return false;
    default:
        return is_shared(attempt, top, argument);
    }
}

/* A count has become a sum, which is NULL over nothing. */
static Plan *restore_zeros(Compilation *compilation, const Plan *original, Plan *rolled) {
    Arena *arena = compilation->arena;
    Plan *project = NULL;
    LIST_EACH(aggregate, original->aggregates) {
        if (aggregate.function != AGGREGATE_COUNT ||
            (original->exprs.count && !aggregate.argument && !aggregate.filter))
            continue;
        if (!project) {
            project = plan_extend(compilation, rolled);
            LIST_DETACH(arena, rolled->columns);
        }
        size_t position = original->exprs.count + aggregate_index;
        const Column *sum = rolled->columns.items[position] = column_like(compilation, rolled->columns.items[position]);
        project->exprs.items[position] =
            expr_coalesce(arena, expr_column(arena, sum), expr_integer(arena, TYPE_INT, 0));
    }
    return project ? project : rolled;
}

static Plan *try_rollup(Compilation *compilation, Plan *original, const Table *table, const Rollup *rollup) {
    /* Once it is pruned, every column that is not shared leads to an argument, where 3 vouches for it. */
    Plan *aggregate = prune_columns(compilation, original);
    Attempt attempt = {.compilation = compilation, .table = table};
    list_chain(&attempt, aggregate->inputs.items[0]);
    if (!conditions_are_shared(&attempt, rollup) || !are_shared(&attempt, attempt.chain.count - 1, aggregate->exprs))
        return NULL;
    LIST_DETACH(compilation->arena, aggregate->aggregates);
    for (size_t i = 0; i < aggregate->aggregates.count; i++)
        if (!roll_up_aggregate(&attempt, &aggregate->aggregates.items[i]))
            return NULL;
    attempt.chain.items[0]->rollup = rollup;
    return restore_zeros(compilation, original, prune_columns(compilation, aggregate));
}

Plan *use_rollups(Compilation *compilation, Plan *plan) {
    plan = plan_map_inputs(compilation, plan, use_rollups);
    const Plan *scan = plan->kind == PLAN_AGGREGATE && plan->columns.count ? scan_under(plan) : NULL;
    if (!scan || compilation->options.is_for_sql || ((const BoundTable *)scan->table)->gets_sql)
        return plan;
    Plan *best = plan;
    size_t fewest_columns = SIZE_MAX;
    for (size_t i = 0; i < scan->table->rollups.count; i++) {
        const Rollup *rollup = &scan->table->rollups.items[i];
        Plan *rolled =
            rollup->columns.count < fewest_columns ? try_rollup(compilation, plan, scan->table, rollup) : NULL;
        if (rolled) {
            best = rolled;
            fewest_columns = rollup->columns.count;
        }
    }
    return best;
}
