/* Lowers "each home row counts once" to plain aggregates, with no row ids and no fanned-out join.
 *
 *   SELECT label, amount FROM campaign JOIN label USING (campaign_id) JOIN budget USING (budget_id)
 *
 * 1. Before a join, a home is summed by the columns that are still in use above it, here budget_id. Rows that agree on
 *    those have the same fate, so the group can stand for them, and its columns are its identity.
 * 2. The sums ride through the joins as ordinary columns.
 * 3. At the top, rows are made distinct on the dimensions and the identity, here (label, budget_id), and only then
 *    summed. Where keys prove that they already are, that step is left out.
 * 4. Sums that needed different steps meet in a union, grouped by the dimensions.
 *
 * A home of several inputs gives each a weight, its count of rows, and its state is multiplied by those.
 */
#include "compiler/lower/count_once.h"

#include "compiler/lower/fences.h"
#include "compiler/lower/statistics.h"
#include "compiler/lower/stream.h"
#include "compiler/passes.h"
#include "compiler/rewrite/rewrites.h"

static Stream lower(Compilation *compilation, Plan *plan);

/* A projection may rename, and may hide a column whose name is used again above it. Outputs before `first` are not
 * reused. */
static const Column *pass_through(Compilation *compilation, Plan *project, size_t first, const Column *column) {
    LIST_EACH(expr, project->exprs)
        if (expr_index >= first && expr_as_column(expr) == column)
            return project->columns.items[expr_index];
    const Column *twin = column_like(compilation, column);
    plan_add_output(compilation, project, twin, expr_column(compilation->arena, column));
    return twin;
}

static Stream lower_project(Compilation *compilation, const Plan *plan, Stream input) {
    Arena *arena = compilation->arena;
    Stream stream = {.plan = plan_with_input(compilation, plan, input.plan), .is_raw = input.is_raw};
    LIST_EACH(column, plan->columns) {
        if (carry_of(column) != CARRY_SUM && carry_of(column) != CARRY_WEIGHT)
            continue;
        ColumnList named = {0}, identity = {0};
        if (!input.is_raw)
            expr_gather_columns(arena, plan->exprs.items[column_index], &named);
        LIST_EACH(source, named) {
            const Share *share = stream_share(&input, source);
            if (!share)
                continue;
            LIST_EACH(part, share->identity)
                columns_add(arena, &identity, pass_through(compilation, stream.plan, 0, part));
            /* The weight tells padding from a group whose columns are all NULL. */
            if (carry_of(source) == CARRY_WEIGHT && carry_of(column) == CARRY_SUM) {
                const Column *twin = column_like(compilation, source);
                plan_add_output(compilation, stream.plan, twin, expr_column(arena, source));
                LIST_PUSH(arena, identity, twin);
            }
        }
        LIST_PUSH(arena, stream.shares, (Share){column, identity});
    }
    return stream;
}

/* For a node that passes on its inputs' columns. */
static void keep_shares(Compilation *compilation, Stream *stream, const Stream *input) {
    LIST_EACH(share, input->shares) {
        if (!columns_have(stream->plan->columns, share.column))
            continue;
        columns_add_all(compilation->arena, &stream->plan->columns, share.identity);
        LIST_PUSH(compilation->arena, stream->shares, share);
    }
}

static Stream lower_join(Compilation *compilation, Plan *plan) {
    Stream *inputs = ARENA_ARRAY(compilation->arena, Stream, plan->inputs.count);
    Stream stream = {.plan = plan_copy(compilation, plan)};
    /* Last to first, so that the left of a LEFT JOIN knows whether it will be repeated. */
    for (size_t i = plan->inputs.count; i-- > 0;) {
        Stream input = lower(compilation, plan->inputs.items[i]);
        if (!input.plan)
            return input;
        bool needs_identity = input.is_raw && input.shares.count && !join_only_filters(plan->join);
        if (needs_identity || should_aggregate_early(compilation, stream.plan, i, input.is_raw))
            input = stream_reduce(compilation, input, plan->inputs.items[i]->columns);
        stream.plan->inputs.items[i] = input.plan;
        stream.is_raw = input.is_raw && join_only_filters(plan->join);
        inputs[i] = input;
    }
    for (size_t i = 0; i < plan->inputs.count; i++)
        keep_shares(compilation, &stream, &inputs[i]);
    return stream;
}

/* A home row belongs to one side. So an identity is the side's number, and each side's identity, NULL on the others. */
static Stream lower_union(Compilation *compilation, Plan *plan) {
    Arena *arena = compilation->arena;
    Stream stream = {.plan = plan_copy(compilation, plan)};
    const Column *number = column_new(compilation, "side", TYPE_INT);
    LIST_EACH(column, plan->columns) {
        if (carry_of(column) != CARRY_SUM)
            continue;
        Share share = {.column = column};
        LIST_PUSH(arena, share.identity, number);
        LIST_PUSH(arena, stream.shares, share);
    }
    if (stream.shares.count)
        LIST_PUSH(arena, stream.plan->columns, number);
    Plan **sides = stream.plan->inputs.items;
    LIST_EACH(original, plan->inputs) {
        Stream input = lower(compilation, original);
        if (!input.plan)
            return input;
        if ((input.is_raw && input.shares.count) || should_aggregate_early(compilation, plan, 0, input.is_raw))
            input = stream_reduce(compilation, input, original->columns);
        Plan *side = plan_project(compilation, input.plan, plan->columns, columns_as_exprs(arena, original->columns));
        sides[original_index] = side;
        for (size_t i = side->columns.count; i < stream.plan->columns.count; i++) {
            const Column *column = stream.plan->columns.items[i];
            plan_add_output(compilation, side, column,
                            column == number ? expr_integer(arena, TYPE_INT, (int64_t)original_index)
                                             : expr_null(arena, column->type));
        }
        for (size_t i = 0; i < stream.shares.count; i++) {
            Share *share = &stream.shares.items[i];
            const Share *own = stream_share(&input, original->columns.items[plan_find_column(plan, share->column)]);
            LIST_EACH(part, own->identity) {
                /* Not one of the union's own columns, whose values on another side would split that side's homes. */
                const Column *column = pass_through(compilation, side, plan->columns.count, part);
                columns_add(arena, &share->identity, column);
                if (columns_have(stream.plan->columns, column))
                    continue;
                LIST_PUSH(arena, stream.plan->columns, column);
                for (size_t earlier = 0; earlier < original_index; earlier++)
                    plan_add_output(compilation, sides[earlier], column, expr_null(arena, column->type));
            }
        }
    }
    return stream;
}

/* The part that sums over rows made distinct on these columns. */
static Plan *distinct_part(Compilation *compilation, const Plan *collect, Plan *input, ColumnList distinct_on,
                           PlanList *parts) {
    LIST_EACH(part, *parts) {
        const Plan *distinct = part->inputs.items[0];
        if (distinct->kind == PLAN_AGGREGATE && distinct->inputs.items[0] == input &&
            columns_equal(plan_groups(distinct), distinct_on))
            return part;
    }
    Plan *distinct = plan_group(compilation, PLAN_AGGREGATE, input, distinct_on);
    Plan *part = plan_group(compilation, PLAN_AGGREGATE, distinct, plan_groups(collect));
    LIST_PUSH(compilation->arena, *parts, part);
    return part;
}

/* Adds plans that each give all of the collect's rows, and between them all of its values. */
static bool add_parts(Compilation *compilation, const Plan *collect, PlanList *parts) {
    Arena *arena = compilation->arena;
    Stream stream = lower(compilation, collect->inputs.items[0]);
    if (!stream.plan)
        return false;
    ColumnList dimensions = plan_groups(collect);
    Plan *direct = plan_group(compilation, PLAN_AGGREGATE, stream.plan, dimensions);
    LIST_EACH(aggregate, collect->aggregates) {
        const Column *state = aggregate_state(aggregate);
        const Share *share = stream_share(&stream, state);
        Plan *part = direct;
        if (share && !(stream.is_raw || (rewrite_is_on(compilation, REWRITE_IDLE_STEPS) &&
                                         stream_counts_once(compilation, &stream, share, dimensions)))) {
            ColumnList distinct_on = dimensions;
            LIST_DETACH(arena, distinct_on);
            columns_add_all(arena, &distinct_on, share->identity);
            if (aggregate.function == AGGREGATE_FOLD)
                columns_add(arena, &distinct_on, state->lineage->counted);
            part = distinct_part(compilation, collect, stream.plan, distinct_on, parts);
            Plan *distinct = part->inputs.items[0];
            if (!columns_have(distinct->columns, state))
                plan_add_aggregate(compilation, distinct, state,
                                   (Aggregate){AGGREGATE_ANY_VALUE, expr_column(arena, state), NULL});
        }
        plan_add_aggregate(compilation, part, collect->columns.items[dimensions.count + aggregate_index], aggregate);
    }
    if (direct->aggregates.count || !collect->aggregates.count)
        LIST_PUSH(arena, *parts, direct);
    return true;
}

static Plan *lower_collect(Compilation *compilation, Plan *collect) {
    if (!collect->columns.count)
        return plan_new(compilation, PLAN_ONE_ROW, NULL);
    AggregateList aggregates = collect->aggregates;
    if (aggregates.count > 1 || (aggregates.count && aggregates.items[0].function == AGGREGATE_FOLD))
        collect = plan_map_inputs(compilation, collect, fence_all_sums);
    PlanList branches = split_by_home(compilation, collect), parts = {0};
    LIST_EACH(branch, branches)
        if (!add_parts(compilation, branch, &parts))
            return NULL;
    PlanList plain = {0};
    LIST_EACH(part, parts)
        split_folds(compilation, part, plan_statistic, &plain);
    return plan_merge_parts(compilation, collect->columns, collect->exprs.count, plain);
}

static Stream lower(Compilation *compilation, Plan *plan) {
    if (!compilation_take_step(compilation))
        return (Stream){0};
    if (!plan->inputs.count)
        return (Stream){.plan = plan, .is_raw = true};
    if (plan->kind == PLAN_COLLECT)
        return (Stream){.plan = lower_collect(compilation, plan), .is_raw = true};
    if (plan->kind == PLAN_JOIN)
        return lower_join(compilation, plan);
    if (plan->kind == PLAN_UNION)
        return lower_union(compilation, plan);
    Stream input = lower(compilation, plan->inputs.items[0]);
    if (!input.plan)
        return input;
    if (plan->kind == PLAN_PROJECT)
        return lower_project(compilation, plan, input);
    Stream stream = {.plan = plan_with_input(compilation, plan, input.plan), .is_raw = input.is_raw};
    keep_shares(compilation, &stream, &input);
    return stream;
}

Plan *count_once(Compilation *compilation, Plan *plan) {
    Plan *lowered = lower(compilation, plan).plan;
    return lowered ? plan_exactly(compilation, lowered, plan->columns) : NULL;
}
