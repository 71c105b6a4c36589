/* Turns relations into plan nodes, for just the columns in demand.
 *
 * Under a PLAN_COLLECT, rows are a set: repeats mean nothing, since each home row will be counted once. So a merge that
 * nobody looks at is left out, and its states go straight through to the merge above.
 */
#include "compiler/lower/expand.h"

#include "compiler/float_sums.h"
#include "compiler/lower/stream.h"
#include "compiler/nodes.h"
#include "compiler/passes.h"
#include "compiler/rewrite/rewrites.h"

#include <stdlib.h>

static Plan *expand(Compilation *compilation, const Rel *rel, ColumnList needed);

/* What is wanted of one relation. */
typedef struct {
    ColumnList computed; /* on its rows, each after those that it names */
    ColumnList windowed; /* likewise, and before those */
    ColumnList own;      /* that it makes itself */
    ColumnList passed;   /* from its inputs */
} Demand;

static int by_serial(const void *a, const void *b) {
    size_t left = (*(const Column *const *)a)->lineage->serial, right = (*(const Column *const *)b)->lineage->serial;
    return (left > right) - (left < right);
}

static void sort_columns(ColumnList columns) {
    if (columns.count)
        qsort(columns.items, columns.count, sizeof *columns.items, by_serial);
}

static Demand sort_demand(Arena *arena, const Rel *rel, ColumnList needed) {
    Demand demand = {0};
    LIST_DETACH(arena, needed);
    for (size_t i = 0; i < needed.count; i++) {
        const Column *column = needed.items[i];
        if (column->lineage->rel != rel) {
            LIST_PUSH(arena, demand.passed, column);
        } else if (!column->lineage->definition) {
            LIST_PUSH(arena, demand.own, column);
        } else {
            LIST_PUSH(arena, *(column->lineage->making == MADE_WINDOWED ? &demand.windowed : &demand.computed), column);
            expr_gather_columns(arena, column->lineage->definition, &needed);
        }
    }
    sort_columns(demand.computed);
    sort_columns(demand.windowed);
    sort_columns(demand.own);
    return demand;
}

static Plan *compute(Compilation *compilation, Plan *plan, ColumnList computed) {
    Plan *layer = NULL;
    LIST_EACH(column, computed) {
        const Expr *definition = column->lineage->definition;
        if (!layer || !expr_is_over(definition, layer->inputs.items[0]->columns)) {
            if (!compilation_take_step(compilation))
                return NULL;
            plan = layer = plan_extend(compilation, plan);
        }
        plan_add_output(compilation, layer, column, definition);
    }
    return plan;
}

static void gather_uses(Arena *arena, const Rel *rel, ColumnList *columns) {
    LIST_EACH(condition, rel->conditions)
        expr_gather_columns(arena, condition, columns);
    LIST_EACH(condition, rel->qualify)
        expr_gather_columns(arena, condition, columns);
    LIST_EACH(key, rel->order)
        expr_gather_columns(arena, key.expr, columns);
}

/* What the relation's own clauses add to a demand. Its computed columns come after them. */
static Demand demand_of_clauses(Arena *arena, const Rel *rel, const Demand *demand) {
    ColumnList used = demand->passed;
    LIST_DETACH(arena, used);
    columns_add_all(arena, &used, demand->own);
    columns_add_all(arena, &used, demand->windowed);
    gather_uses(arena, rel, &used);
    return sort_demand(arena, rel, used);
}

static Plan *add_windows(Compilation *compilation, Plan *plan, ColumnList windowed) {
    while (windowed.count) {
        ColumnList ready = {0}, later = {0};
        ExprList windows = {0};
        LIST_EACH(column, windowed) {
            ColumnList *list = expr_is_over(column->lineage->definition, plan->columns) ? &ready : &later;
            LIST_PUSH(compilation->arena, *list, column);
        }
        LIST_EACH(column, ready)
            LIST_PUSH(compilation->arena, windows, column->lineage->definition);
        plan = plan_window(compilation, plan, ready, windows);
        windowed = later;
    }
    return plan;
}

static Plan *apply_clauses(Compilation *compilation, const Rel *rel, Plan *plan, ColumnList windowed) {
    plan = add_windows(compilation, plan_filter(compilation, plan, rel->conditions), windowed);
    plan = plan_filter(compilation, plan, rel->qualify);
    if (!rel->limit && !rel->offset)
        return plan;
    Plan *sort = plan_new(compilation, PLAN_SORT, plan);
    columns_add_all(compilation->arena, &sort->columns, plan->columns);
    sort->order = rel->order;
    sort->limit = rel->limit;
    sort->offset = rel->offset;
    return sort;
}

static Plan *expand_table(Compilation *compilation, const Rel *rel, ColumnList stored) {
    Plan *scan = plan_new(compilation, PLAN_SCAN, NULL);
    scan->table = rel->table;
    scan->root_slot = rel->root_slot;
    scan->has_one_root = rel->has_one_root;
    scan->columns = stored;
    LIST_EACH(column, stored)
        LIST_PUSH(compilation->arena, scan->stored, column->lineage->stored);
    return scan;
}

static Plan *expand_join(Compilation *compilation, const Rel *rel, ColumnList passed) {
    Arena *arena = compilation->arena;
    Plan *join = plan_new(compilation, PLAN_JOIN, NULL);
    join->join = rel->join;
    join->guards_roots = rel->guards_roots;
    join->conditions = rel->conditions;
    join->columns = passed;
    LIST_DETACH(arena, passed);
    gather_uses(arena, rel, &passed);
    LIST_EACH(side, rel->inputs) {
        ColumnList own = {0};
        LIST_EACH(column, passed)
            if (rel_contains(side, column->lineage->rel))
                LIST_PUSH(arena, own, column);
        Plan *input = expand(compilation, side, own);
        if (!input)
            return NULL;
        LIST_PUSH(arena, join->inputs, input);
    }
    return join;
}

static Plan *expand_union(Compilation *compilation, const Rel *rel, ColumnList united) {
    Plan *plan = plan_new(compilation, PLAN_UNION, NULL);
    plan->columns = united;
    LIST_EACH(side, rel->inputs) {
        ColumnList needed = {0};
        ExprList exprs = {0};
        LIST_EACH(column, united) {
            const Expr *expr = column->lineage->sides.items[side_index];
            LIST_PUSH(compilation->arena, exprs, expr);
            expr_gather_columns(compilation->arena, expr, &needed);
        }
        Plan *input = expand(compilation, side, needed);
        if (!input)
            return NULL;
        LIST_PUSH(compilation->arena, plan->inputs, plan_project(compilation, input, united, exprs));
    }
    return plan;
}

static Plan *collect_values(Compilation *compilation, const Rel *merge, ColumnList values) {
    Arena *arena = compilation->arena;
    ColumnList needed = {0};
    columns_add_all(arena, &needed, merge->dimensions);
    LIST_EACH(value, values)
        expr_gather_columns(arena, value->lineage->aggregate.argument, &needed);
    Plan *input = expand(compilation, merge->inputs.items[0], needed);
    if (!input)
        return NULL;
    Plan *collect = plan_group(compilation, PLAN_COLLECT, input, merge->dimensions);
    LIST_EACH(value, values)
        plan_add_aggregate(compilation, collect, value, value->lineage->aggregate);
    return collect;
}

/* With their values and windows, after the relation's clauses, and before its computed columns. */
static Plan *rows_for(Compilation *compilation, const Rel *rel, const Demand *demand) {
    Demand all = demand_of_clauses(compilation->arena, rel, demand);
    bool merges = rel->kind == REL_MERGE;
    Plan *first =
        merges ? collect_values(compilation, rel, all.own) : expand(compilation, rel->inputs.items[0], all.passed);
    if (!first)
        return NULL;
    Plan *rows = apply_clauses(compilation, rel, first, all.windowed);
    for (const Plan *step = rows; step != (merges ? first->inputs.items[0] : first); step = step->inputs.items[0])
        if (plan_sums_floats(compilation->arena, step))
            rows->sums_of = rel;
    return rows;
}

/* For a relation that another reads. */
static Plan *inner_rows(Compilation *compilation, const Rel *rel, const Demand *demand) {
    Plan *rows = rows_for(compilation, rel, demand);
    compilation->reads_float_sums |= rows && rows->sums_of;
    return rows ? compute(compilation, rows, demand->computed) : NULL;
}

/* Pairs each merged row with the rows that it merged, for the sake of their states. A merge with no dimensions has its
 * row even if it merged none. */
static Plan *join_back(Compilation *compilation, const Rel *merge, Plan *merged, Plan *input, ColumnList states) {
    Arena *arena = compilation->arena;
    Plan *renamed = plan_group(compilation, PLAN_PROJECT, input, states);
    Plan *join =
        plan_join(compilation, merge->dimensions.count ? JOIN_INNER : JOIN_LEFT, merged, renamed, (ExprList){0});
    LIST_EACH(dimension, merge->dimensions) {
        const Column *twin = column_like(compilation, dimension);
        const Expr *reference = expr_column(arena, dimension);
        plan_add_output(compilation, renamed, twin, reference);
        LIST_PUSH(arena, join->conditions, expr_compare(arena, COMPARE_SAME, reference, expr_column(arena, twin)));
    }
    return join;
}

/* The merged rows' own sum of a state, if they have one and no two of them share a home row; or NULL. */
static const Column *sum_of(Compilation *compilation, const Rel *merge, const Plan *merged, const Plan *input,
                            const Column *state) {
    if (carry_of(state) != CARRY_SUM || state->lineage->fold)
        return NULL;
    LIST_EACH(value, merged->columns)
        if (value->lineage->making == MADE_MERGED && value->lineage->rel == merge && value->lineage->state == state)
            return state_is_once(compilation, input, state, (ColumnList){0}) ? value : NULL;
    return NULL;
}

/* A sum stands for its state where that spares the join. One of FLOATs always does, so that a later merge of just that
 * row gives the same digits. */
static Plan *add_states(Compilation *compilation, const Rel *merge, Plan *merged, ColumnList states) {
    Arena *arena = compilation->arena;
    ColumnList needed = {0}, sums = {0}, joined = {0};
    columns_add_all(arena, &needed, merge->dimensions);
    columns_add_all(arena, &needed, states);
    Plan *input = expand(compilation, merge->inputs.items[0], needed);
    if (!input)
        return NULL;
    LIST_EACH(state, states)
        LIST_PUSH(arena, sums, sum_of(compilation, merge, merged, input, state));
    bool needs_join = columns_have(sums, NULL);
    Plan *rows = plan_extend(compilation, merged);
    LIST_EACH(sum, sums) {
        if (sum && (!needs_join || sum->type == TYPE_FLOAT))
            plan_add_output(compilation, rows, states.items[sum_index], expr_column(arena, sum));
        else
            LIST_PUSH(arena, joined, states.items[sum_index]);
    }
    return needs_join ? join_back(compilation, merge, joined.count < states.count ? rows : merged, input, joined)
                      : rows;
}

static Plan *expand_any_merge(Compilation *compilation, const Rel *merge, const Demand *demand) {
    bool rows_matter = demand->own.count || demand->computed.count || demand->windowed.count ||
                       merge->conditions.count || merge->qualify.count || merge->limit || merge->offset;
    if (!rows_matter && merge->dimensions.count)
        return expand(compilation, merge->inputs.items[0], demand->passed);
    Plan *merged = rows_matter ? inner_rows(compilation, merge, demand) : plan_new(compilation, PLAN_ONE_ROW, NULL);
    ColumnList states = {0};
    LIST_EACH(column, demand->passed)
        if (!columns_have(merge->dimensions, column))
            LIST_PUSH(compilation->arena, states, column);
    return merged && states.count ? add_states(compilation, merge, merged, states) : merged;
}

static Plan *expand(Compilation *compilation, const Rel *rel, ColumnList needed) {
    /* Building a left join only for it to be pruned would be most of a big view's work. */
    if (rewrite_is_on(compilation, REWRITE_LEFT_JOIN_PRUNING))
        rel = bypass_idle_left_rels(rel, needed);
    if (!compilation_take_step(compilation))
        return NULL;
    Demand demand = sort_demand(compilation->arena, rel, needed);
    Plan *plan = NULL;
    switch (rel->kind) {
    case REL_MERGE:
        return expand_any_merge(compilation, rel, &demand);
    case REL_TABLE:
        plan = expand_table(compilation, rel, demand.own);
        break;
    case REL_ONE_ROW:
        plan = plan_new(compilation, PLAN_ONE_ROW, NULL);
        break;
    case REL_SERIES:
        plan = plan_new(compilation, PLAN_SERIES, NULL);
        plan->columns = demand.own;
        plan->limit = rel->limit;
        break;
    case REL_JOIN:
        plan = expand_join(compilation, rel, demand.passed);
        break;
    case REL_UNION:
        plan = expand_union(compilation, rel, demand.own);
        break;
    case REL_FILTER:
    case REL_LIMIT:
        return inner_rows(compilation, rel, &demand);
    }
    return plan ? compute(compilation, plan, demand.computed) : NULL;
}

Plan *expand_merge(Compilation *compilation, const Rel *merge, ColumnList needed) {
    Demand demand = sort_demand(compilation->arena, merge, needed);
    Plan *rows = rows_for(compilation, merge, &demand);
    return rows ? compute(compilation, rows, demand.computed) : NULL;
}

Plan *expand_rows(Compilation *compilation, const Rel *rel, ColumnList needed) {
    Demand demand = sort_demand(compilation->arena, rel, needed);
    return rows_for(compilation, rel, &demand);
}
