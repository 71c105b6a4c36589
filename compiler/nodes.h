/* Building plan nodes. Until subplans are shared, a pass changes no node: it returns changed copies. */
#pragma once

#include "compiler/compilation.h"

/* Where the plans of a program's results and subqueries are kept. */
typedef LIST(Plan **) RootList;

Plan *plan_new(Compilation *compilation, PlanKind kind, Plan *input);
/* With lists of its own. */
Plan *plan_copy(Compilation *compilation, const Plan *plan);
/* The input itself if there are no conditions. */
Plan *plan_filter(Compilation *compilation, Plan *input, ExprList conditions);
Plan *plan_project(Compilation *compilation, Plan *input, ColumnList columns, ExprList exprs);
/* A projection that passes on all of the input's columns, to add to. */
Plan *plan_extend(Compilation *compilation, Plan *input);
void plan_add_output(Compilation *compilation, Plan *plan, const Column *column, const Expr *expr);
void plan_add_aggregate(Compilation *compilation, Plan *plan, const Column *column, Aggregate aggregate);
/* Groups by columns that keep their names. */
Plan *plan_group(Compilation *compilation, PlanKind kind, Plan *input, ColumnList groups);
/* The windows, as `columns`, and then all of the input's columns. */
Plan *plan_window(Compilation *compilation, Plan *input, ColumnList columns, ExprList windows);
/* Passes on the columns of both, or of a semi or anti join the left's. */
Plan *plan_join(Compilation *compilation, JoinKind kind, Plan *left, Plan *right, ExprList conditions);
/* The plan with just these of its columns, in this order. */
Plan *plan_exactly(Compilation *compilation, Plan *plan, ColumnList columns);
/* Each part has a row for every group, the first `group_count` of the columns, and some of the others. */
Plan *plan_merge_parts(Compilation *compilation, ColumnList columns, size_t group_count, PlanList parts);

/* A copy over other inputs, which may have more columns than the old ones. */
Plan *plan_with_inputs(Compilation *compilation, const Plan *plan, PlanList inputs);
Plan *plan_with_input(Compilation *compilation, const Plan *plan, Plan *input);

typedef Plan *Pass(Compilation *compilation, Plan *plan);
/* The node with `pass` applied to each input. */
Plan *plan_map_inputs(Compilation *compilation, Plan *plan, Pass *pass);

/* Of a node that groups: the columns of its groups, borrowed from it. */
static inline ColumnList plan_groups(const Plan *plan) {
    return (ColumnList){.items = plan->columns.items, .count = plan->exprs.count};
}

/* Every expression that the node itself holds. */
ExprList plan_exprs(Arena *arena, const Plan *plan);
/* Adds each mention of one in the plan, but none of those in the subqueries' own plans. */
void plan_gather_subqueries(Arena *arena, const Plan *plan, SubqueryList *mentioned);
/* The position of the first input that has every column that `expr` names, or NO_COLUMN. */
size_t plan_input_for(const Plan *plan, const Expr *expr);
/* The position of the input that has the column, or NO_COLUMN. */
size_t plan_input_with(const Plan *plan, const Column *column);
bool plan_pads_input(const Plan *join, size_t input);
/* Of a projection or a group: `expr` over the input's columns. NULL if that would be much larger. */
const Expr *plan_inline(Compilation *compilation, const Plan *plan, const Expr *expr);
/* Of a union: `expr` over one input's columns. */
const Expr *plan_for_side(Compilation *compilation, const Plan *plan, const Plan *side, const Expr *expr);
/* Of a node other than a join: the input's columns that `columns` merely pass on. */
ColumnList plan_sources(Compilation *compilation, const Plan *plan, const Plan *input, ColumnList columns);
