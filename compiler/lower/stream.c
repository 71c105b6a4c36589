#include "compiler/lower/stream.h"

#include "compiler/keys.h"
#include "compiler/nodes.h"

const Share *stream_share(const Stream *stream, const Column *column) {
    for (size_t i = 0; i < stream->shares.count; i++)
        if (stream->shares.items[i].column == column)
            return &stream->shares.items[i];
    return NULL;
}

static bool is_once_when_computed(Compilation *compilation, const Plan *input, const Expr *definition,
                                  ColumnList known) {
    ColumnList named = {0};
    expr_gather_columns(compilation->arena, definition, &named);
    LIST_EACH(column, named) {
        if (carry_of(column) == CARRY_SUM)
            return state_is_once(compilation, input, column, known);
        if (carry_of(column) == CARRY_WEIGHT)
            return plan_is_unique_on(compilation, input, known);
    }
    return true;
}

/* Follows the state down to where it was summed, and asks at each join whether its rows could have been repeated. */
bool state_is_once(Compilation *compilation, const Plan *plan, const Column *state, ColumnList known) {
    size_t position = plan_find_column(plan, state);
    if (plan->kind == PLAN_JOIN) {
        size_t side = plan_input_with(plan, state);
        const Plan *input = plan->inputs.items[side];
        return join_keeps_input_unique(compilation, plan, side, known) &&
               state_is_once(compilation, input, state, columns_among(compilation->arena, known, input->columns));
    }
    if (plan->kind == PLAN_AGGREGATE &&
        (plan->aggregates.items[position - plan->exprs.count].function == AGGREGATE_SUM ||
         plan_is_unique_on(compilation, plan, known)))
        return true;
    LIST_EACH(input, plan->inputs) {
        ColumnList sources = plan_sources(compilation, plan, input, known);
        const Column *source = plan->kind == PLAN_UNION ? input->columns.items[position] : state;
        bool holds = plan->kind == PLAN_PROJECT
                         ? is_once_when_computed(compilation, input, plan->exprs.items[position], sources)
                         : state_is_once(compilation, input, source, sources);
        if (!holds)
            return false;
    }
    return true;
}

bool stream_counts_once(Compilation *compilation, const Stream *stream, const Share *share, ColumnList known) {
    if (stream->is_raw)
        return true;
    LIST_DETACH(compilation->arena, known);
    columns_add_all(compilation->arena, &known, share->identity);
    return state_is_once(compilation, stream->plan, share->column, known);
}

/* Shares can be added up, and get a new identity, while no home row is in two rows. Weights cannot once they have been
 * joined, since they are yet to be multiplied. */
static bool shares_can_be_added(Compilation *compilation, const Stream *stream, ColumnList columns) {
    LIST_EACH(share, stream->shares) {
        if (!stream->is_raw && columns_have(columns, share.column) &&
            (carry_of(share.column) == CARRY_WEIGHT ||
             !stream_counts_once(compilation, stream, &share, (ColumnList){0})))
            return false;
    }
    return true;
}

Stream stream_reduce(Compilation *compilation, Stream stream, ColumnList columns) {
    Arena *arena = compilation->arena;
    bool adds = shares_can_be_added(compilation, &stream, columns);
    ColumnList groups = {0};
    LIST_EACH(column, columns)
        if (carry_of(column) == CARRY_NONE || (carry_of(column) == CARRY_WEIGHT && !adds))
            LIST_PUSH(arena, groups, column);
    Stream reduced = {0};
    LIST_EACH(share, stream.shares) {
        if (!columns_have(columns, share.column))
            continue;
        if (!adds)
            columns_add_all(arena, &groups, share.identity);
        LIST_PUSH(arena, reduced.shares, (Share){share.column, adds ? groups : share.identity});
    }
    reduced.plan = plan_group(compilation, PLAN_AGGREGATE, stream.plan, groups);
    /* With no groups, an empty input would give a row. */
    if (!groups.count)
        plan_add_output(compilation, reduced.plan, column_new(compilation, "present", TYPE_BOOL),
                        expr_integer(arena, TYPE_BOOL, true));
    LIST_EACH(column, columns) {
        if (columns_have(groups, column))
            continue;
        AggregateFunction function = carry_of(column) == CARRY_MIN   ? AGGREGATE_MIN
                                     : carry_of(column) == CARRY_MAX ? AGGREGATE_MAX
                                     : adds                          ? AGGREGATE_SUM
                                                                     : AGGREGATE_ANY_VALUE;
        plan_add_aggregate(compilation, reduced.plan, column, (Aggregate){function, expr_column(arena, column), NULL});
    }
    return reduced;
}
