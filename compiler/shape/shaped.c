#include "compiler/shape/shaped.h"

#include "compiler/lower/expand.h"
#include "compiler/nodes.h"

static ColumnList columns_shown(Arena *arena, FieldList fields, SortKeyList order) {
    ColumnList needed = {0};
    LIST_EACH(field, fields)
        expr_gather_columns(arena, field.expr, &needed);
    LIST_EACH(key, order)
        expr_gather_columns(arena, key.expr, &needed);
    return needed;
}

bool shaped_from_merge(Compilation *compilation, const Rel *merge, FieldList fields, SortKeyList order,
                       Shaped *shaped) {
    Plan *plan = expand_merge(compilation, merge, columns_shown(compilation->arena, fields, order));
    *shaped = (Shaped){plan, merge->dimensions, fields, order};
    return plan != NULL;
}

static Plan *sorted(Compilation *compilation, const Shaped *shaped, const Expr *limit, const Expr *offset) {
    if (!shaped->dimensions.count && !limit && !offset)
        return shaped->plan;
    Plan *sort = plan_new(compilation, PLAN_SORT, shaped->plan);
    sort->order = order_with_ties(compilation->arena, shaped->order, shaped->dimensions);
    sort->columns = columns_shown(compilation->arena, shaped->fields, sort->order);
    sort->limit = limit;
    sort->offset = offset;
    return sort;
}

/* A subquery becomes a join, which keeps no order. So a field that holds one is computed on the rows of the page, and
 * they are sorted after that. */
static Plan *sorted_page(Compilation *compilation, Shaped *shaped, const Expr *limit, const Expr *offset) {
    bool has_subquery = false;
    LIST_EACH(field, shaped->fields)
        has_subquery |= expr_has_kind(field.expr, EXPR_SUBQUERY);
    if (!has_subquery)
        return sorted(compilation, shaped, limit, offset);
    shaped->plan =
        plan_extend(compilation, limit || offset ? sorted(compilation, shaped, limit, offset) : shaped->plan);
    LIST_DETACH(compilation->arena, shaped->fields);
    LIST_EACH(field, shaped->fields) {
        if (!expr_has_kind(field.expr, EXPR_SUBQUERY))
            continue;
        Column *column = column_new(compilation, field.name, field.expr->type);
        column->lineage->is_whole = is_whole(field.expr);
        plan_add_output(compilation, shaped->plan, column, field.expr);
        shaped->fields.items[field_index].expr = expr_column(compilation->arena, column);
    }
    return sorted(compilation, shaped, NULL, NULL);
}

Result *shaped_add_result(Compilation *compilation, ResultKind kind, const char *name, const Shaped *shaped,
                          const Expr *limit, const Expr *offset) {
    Arena *arena = compilation->arena;
    Shaped page = *shaped;
    Plan *plan = sorted_page(compilation, &page, limit, offset);
    Result result = {.kind = kind, .name = name, .plan = plan_new(compilation, PLAN_PROJECT, plan)};
    LIST_EACH(field, page.fields) {
        Type type = field.expr->type;
        plan_add_output(compilation, result.plan, column_new(compilation, field.name, type), field.expr);
        LIST_PUSH(arena, result.columns,
                  (ResultColumn){field.name, is_whole(field.expr) ? TYPE_INT : type, field.is_measure, field.doc});
    }
    Program *program = &compilation->recipe->program;
    LIST_PUSH(arena, program->results, result);
    return &program->results.items[program->results.count - 1];
}

/* Until the lowering, only a grouping keeps rows apart whose columns nobody reads. */
Shaped shaped_count(Compilation *compilation, const Shaped *shaped) {
    Arena *arena = compilation->arena;
    Shaped count = {.plan = plan_new(compilation, PLAN_AGGREGATE,
                                     plan_group(compilation, PLAN_AGGREGATE, shaped->plan, shaped->dimensions))};
    const Column *column = column_new(compilation, "total_rows", TYPE_INT);
    plan_add_aggregate(compilation, count.plan, column,
                       (Aggregate){AGGREGATE_SUM, expr_integer(arena, TYPE_INT, 1), NULL});
    LIST_PUSH(arena, count.fields,
              (Field){column->name, expr_coalesce(arena, expr_column(arena, column), expr_integer(arena, TYPE_INT, 0)),
                      true, NULL});
    return count;
}
