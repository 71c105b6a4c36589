#include "compiler/nodes.h"

enum { MOST_INLINING_GROWTH = 64, LARGEST_INLINED = 1000 };

Plan *plan_new(Compilation *compilation, PlanKind kind, Plan *input) {
    Plan *plan = ARENA_NEW(compilation->arena, Plan);
    plan->kind = kind;
    plan->root_slot = NO_SLOT;
    /* Until the nodes are numbered, this tells which copies came from one node. */
    plan->index = compilation->node_serial++;
    if (input)
        LIST_PUSH(compilation->arena, plan->inputs, input);
    return plan;
}

Plan *plan_copy(Compilation *compilation, const Plan *plan) {
    Plan *copy = arena_copy(compilation->arena, plan, sizeof *plan);
    LIST_RESTART(compilation->arena, copy->inputs, plan->inputs.count);
    LIST_EACH(input, plan->inputs)
        copy->inputs.items[copy->inputs.count++] = input;
    /* With no room left, the first push moves a list. */
    copy->columns.capacity = copy->stored.capacity = copy->conditions.capacity = 0;
    copy->exprs.capacity = copy->aggregates.capacity = copy->order.capacity = 0;
    return copy;
}

Plan *plan_filter(Compilation *compilation, Plan *input, ExprList conditions) {
    if (!conditions.count)
        return input;
    Plan *filter = plan_new(compilation, PLAN_FILTER, input);
    filter->conditions = conditions;
    filter->columns = input->columns;
    filter->columns.capacity = 0;
    return filter;
}

Plan *plan_project(Compilation *compilation, Plan *input, ColumnList columns, ExprList exprs) {
    Plan *project = plan_new(compilation, PLAN_PROJECT, input);
    project->columns = columns;
    project->exprs = exprs;
    project->columns.capacity = project->exprs.capacity = 0;
    return project;
}

Plan *plan_extend(Compilation *compilation, Plan *input) {
    return plan_project(compilation, input, input->columns, columns_as_exprs(compilation->arena, input->columns));
}

void plan_add_output(Compilation *compilation, Plan *plan, const Column *column, const Expr *expr) {
    LIST_PUSH(compilation->arena, plan->columns, column);
    LIST_PUSH(compilation->arena, plan->exprs, expr);
}

void plan_add_aggregate(Compilation *compilation, Plan *plan, const Column *column, Aggregate aggregate) {
    LIST_PUSH(compilation->arena, plan->columns, column);
    LIST_PUSH(compilation->arena, plan->aggregates, aggregate);
}

Plan *plan_group(Compilation *compilation, PlanKind kind, Plan *input, ColumnList groups) {
    Plan *plan = plan_project(compilation, input, groups, columns_as_exprs(compilation->arena, groups));
    plan->kind = kind;
    return plan;
}

Plan *plan_window(Compilation *compilation, Plan *input, ColumnList columns, ExprList windows) {
    Plan *plan = plan_project(compilation, input, columns, windows);
    plan->kind = PLAN_WINDOW;
    LIST_DETACH(compilation->arena, plan->exprs);
    columns_add_all(compilation->arena, &plan->columns, input->columns);
    return plan;
}

Plan *plan_join(Compilation *compilation, JoinKind kind, Plan *left, Plan *right, ExprList conditions) {
    Plan *join = plan_new(compilation, PLAN_JOIN, left);
    LIST_PUSH(compilation->arena, join->inputs, right);
    join->join = kind;
    join->conditions = conditions;
    LIST_DETACH(compilation->arena, join->conditions);
    join->columns = left->columns;
    join->columns.capacity = 0;
    if (!join_only_filters(kind))
        columns_add_all(compilation->arena, &join->columns, right->columns);
    return join;
}

Plan *plan_exactly(Compilation *compilation, Plan *plan, ColumnList columns) {
    return columns_equal(plan->columns, columns) ? plan : plan_group(compilation, PLAN_PROJECT, plan, columns);
}

Plan *plan_merge_parts(Compilation *compilation, ColumnList columns, size_t group_count, PlanList parts) {
    Arena *arena = compilation->arena;
    if (parts.count == 1)
        return parts.items[0];
    Plan *all = plan_new(compilation, PLAN_UNION, NULL);
    columns_add_all(arena, &all->columns, columns);
    LIST_EACH(part, parts) {
        ExprList exprs = {0};
        LIST_EACH(column, columns)
            LIST_PUSH(arena, exprs,
                      columns_have(part->columns, column) ? expr_column(arena, column)
                                                          : expr_null(arena, column->type));
        LIST_PUSH(arena, all->inputs, plan_project(compilation, part, columns, exprs));
    }
    Plan *merged =
        plan_group(compilation, PLAN_AGGREGATE, all, (ColumnList){.items = columns.items, .count = group_count});
    for (size_t i = group_count; i < columns.count; i++) {
        const Column *value = columns.items[i];
        plan_add_aggregate(compilation, merged, value,
                           (Aggregate){AGGREGATE_ANY_VALUE, expr_column(arena, value), NULL});
    }
    return merged;
}

Plan *plan_with_inputs(Compilation *compilation, const Plan *plan, PlanList inputs) {
    Plan *copy = plan_copy(compilation, plan);
    LIST_EACH(input, inputs) {
        ColumnList expected = plan->inputs.items[input_index]->columns;
        copy->inputs.items[input_index] = plan->kind == PLAN_UNION ? plan_exactly(compilation, input, expected) : input;
    }
    return copy;
}

Plan *plan_with_input(Compilation *compilation, const Plan *plan, Plan *input) {
    return plan_with_inputs(compilation, plan, (PlanList){.items = &input, .count = 1});
}

Plan *plan_map_inputs(Compilation *compilation, Plan *plan, Pass *pass) {
    PlanList inputs = plan->inputs;
    LIST_EACH(input, plan->inputs) {
        Plan *mapped = pass(compilation, input);
        if (mapped == input)
            continue;
        if (inputs.items == plan->inputs.items)
            LIST_DETACH(compilation->arena, inputs);
        inputs.items[input_index] = mapped;
    }
    return inputs.items == plan->inputs.items ? plan : plan_with_inputs(compilation, plan, inputs);
}

static void add_if_set(Arena *arena, ExprList *exprs, const Expr *expr) {
    if (expr)
        LIST_PUSH(arena, *exprs, expr);
}

ExprList plan_exprs(Arena *arena, const Plan *plan) {
    ExprList exprs = plan->conditions;
    if (exprs.count) {
        exprs.capacity = 0;
        LIST_EACH(expr, plan->exprs)
            LIST_PUSH(arena, exprs, expr);
    } else {
        exprs = (ExprList){.items = plan->exprs.items, .count = plan->exprs.count};
    }
    LIST_EACH(key, plan->order)
        LIST_PUSH(arena, exprs, key.expr);
    LIST_EACH(aggregate, plan->aggregates) {
        add_if_set(arena, &exprs, aggregate.argument);
        add_if_set(arena, &exprs, aggregate.filter);
    }
    add_if_set(arena, &exprs, plan->limit);
    add_if_set(arena, &exprs, plan->offset);
    return exprs;
}

static void gather_subqueries_of(Arena *arena, const Expr *expr, SubqueryList *mentioned) {
    if (!expr_has_kind(expr, EXPR_SUBQUERY))
        return;
    LIST_EACH(operand, expr->operands)
        gather_subqueries_of(arena, operand, mentioned);
    if (expr->kind == EXPR_SUBQUERY)
        LIST_PUSH(arena, *mentioned, expr->subquery);
}

void plan_gather_subqueries(Arena *arena, const Plan *plan, SubqueryList *mentioned) {
    LIST_EACH(input, plan->inputs)
        plan_gather_subqueries(arena, input, mentioned);
    ExprList exprs = plan_exprs(arena, plan);
    LIST_EACH(expr, exprs)
        gather_subqueries_of(arena, expr, mentioned);
    if (plan->kind == PLAN_SCAN && ((const BoundTable *)plan->table)->call)
        gather_subqueries_of(arena, ((const BoundTable *)plan->table)->call, mentioned);
}

size_t plan_input_for(const Plan *plan, const Expr *expr) {
    LIST_EACH(input, plan->inputs)
        if (expr_is_over(expr, input->columns))
            return input_index;
    return NO_COLUMN;
}

size_t plan_input_with(const Plan *plan, const Column *column) {
    LIST_EACH(input, plan->inputs)
        if (columns_have(input->columns, column))
            return input_index;
    return NO_COLUMN;
}

bool plan_pads_input(const Plan *join, size_t input) {
    return join->join == JOIN_FULL || (join->join == JOIN_LEFT && input == 1);
}

const Expr *plan_inline(Compilation *compilation, const Plan *plan, const Expr *expr) {
    const Expr *inlined = expr_substitute(compilation->arena, expr, plan->columns, plan->exprs);
    bool is_modest = inlined->size == expr->size ||
                     (inlined->size <= expr->size + MOST_INLINING_GROWTH && inlined->size <= LARGEST_INLINED);
    return is_modest || expr->kind == EXPR_COLUMN ? inlined : NULL;
}

const Expr *plan_for_side(Compilation *compilation, const Plan *plan, const Plan *side, const Expr *expr) {
    return expr_substitute(compilation->arena, expr, plan->columns,
                           columns_as_exprs(compilation->arena, side->columns));
}

ColumnList plan_sources(Compilation *compilation, const Plan *plan, const Plan *input, ColumnList columns) {
    if (plan->kind == PLAN_FILTER || plan->kind == PLAN_SORT)
        return columns_among(compilation->arena, columns, plan->columns);
    if (plan->kind == PLAN_WINDOW)
        return columns_among(compilation->arena, columns, input->columns);
    ColumnList sources = {0};
    LIST_EACH(column, columns) {
        size_t position = plan_find_column(plan, column);
        if (plan->kind == PLAN_UNION && position != NO_COLUMN)
            columns_add(compilation->arena, &sources, input->columns.items[position]);
        else if (position < plan->exprs.count && expr_as_column(plan->exprs.items[position]))
            columns_add(compilation->arena, &sources, plan->exprs.items[position]->column);
    }
    return sources;
}
