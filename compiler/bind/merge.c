#include "compiler/bind/merge.h"

#include "compiler/bind/merged_windows.h"
#include "compiler/bind/using_columns.h"

bool merge_begin(Compilation *compilation, const From *from, FieldList fields, Place place, Merge *merge) {
    *merge = (Merge){.rel = rel_above(compilation, REL_MERGE, from->all.rel, place)};
    if (!merge->rel)
        return false;
    merge->rel->dimensions = fields_dimensions(compilation->arena, fields);
    const Rel *input = from->all.inputs.items[0].rel;
    merge->keeps_grain = from->all.inputs.count == 1 && input->kind == REL_MERGE;
    LIST_EACH(dimension, input->dimensions)
        merge->keeps_grain = merge->keeps_grain && columns_have(merge->rel->dimensions, dimension);
    return true;
}

static const Expr *merged_value(Compilation *compilation, Merge *merge, const Column *value) {
    size_t position = columns_find(merge->values, value);
    if (position < merge->merged_values.count)
        return merge->merged_values.items[position];
    Column *merged = column_like(compilation, value);
    Lineage *lineage = merged->lineage;
    lineage->making = MADE_MERGED;
    lineage->rel = merge->rel;
    lineage->state = value->lineage->state;
    lineage->function = value->lineage->function;
    lineage->is_whole = value->lineage->is_whole;
    lineage->aggregate.function = merge->keeps_grain                     ? AGGREGATE_ANY_VALUE
                                  : lineage->function == AGGREGATE_COUNT ? AGGREGATE_SUM
                                                                         : lineage->function;
    lineage->aggregate.argument = expr_column(compilation->arena, merge->keeps_grain ? value : lineage->state);
    const Lineage *state = lineage->state->lineage;
    if (lineage->aggregate.function == AGGREGATE_FOLD)
        lineage->aggregate.argument =
            expr_build(compilation->arena, (Expr){.kind = EXPR_CALL, .type = value->type, .function = state->fold},
                       EXPRS(expr_column(compilation->arena, state->counted), lineage->aggregate.argument));
    const Expr *reference = expr_column(compilation->arena, merged);
    LIST_PUSH(compilation->arena, merge->values, value);
    LIST_PUSH(compilation->arena, merge->merged_values, reference);
    return reference;
}

/* Where types meet, `x` is widened unasked. It still names `x`, and not an item that happens to be that cast. */
static const Expr *merge_operand(Compilation *compilation, Merge *merge, const Expr *operand, const Column **missing) {
    Arena *arena = compilation->arena;
    const Column *column = expr_as_column(expr_unwidened(operand));
    if (column && columns_have(merge->rel->dimensions, column))
        return whole_if(arena, is_whole(operand), expr_cast(arena, expr_column(arena, column), operand->type));
    return merge_try(compilation, merge, operand, missing);
}

const Expr *merge_try(Compilation *compilation, Merge *merge, const Expr *expr, const Column **missing) {
    const Column *column = expr_as_column(expr);
    if (column && column->lineage->state)
        return merged_value(compilation, merge, column);
    if (column && columns_have(merge->rel->dimensions, column))
        return expr_column(compilation->arena, column);
    if (!expr_has_columns(expr))
        return expr;
    /* A dimension of this very SELECT may be written out again. One from further down may be padding here. */
    LIST_EACH(dimension, merge->rel->dimensions)
        if (dimension->lineage->rel == merge->rel->inputs.items[0] && dimension->lineage->making == MADE_COMPUTED &&
            expr_equal(dimension->lineage->definition, expr) && !is_measure(expr))
            return expr_column(compilation->arena, dimension);
    /* A measure does with its own side's column too, if that is selected instead of the USING column. */
    const UsingColumn *using = column ? using_column_of(compilation, expr) : NULL;
    for (; using && using->own; using = using_column_of(compilation, using->own))
        if (columns_have(merge->rel->dimensions, using->own->column))
            return expr_column(compilation->arena, using->own->column);
    if (column) {
        *missing = column;
        return NULL;
    }
    ExprList operands = {0};
    LIST_EACH(operand, expr->operands)
        LIST_PUSH(compilation->arena, operands, merge_operand(compilation, merge, operand, missing));
    const Expr *merged = expr_build(compilation->arena, *expr, operands);
    return merged && expr->kind == EXPR_WINDOW ? merge_window(compilation, merge, merged) : merged;
}

const Expr *merge_expr(Compilation *compilation, Merge *merge, const Expr *expr, const char *what, Place place) {
    const Column *missing = NULL;
    const Expr *merged = merge_try(compilation, merge, expr, &missing);
    if (!missing)
        return merged;
    error_at(compilation->error, place, place.file ? ERROR_MODEL : ERROR_REQUEST,
             "%s needs the dimension \"%s\", which is not selected", what, missing->name);
    if (expr_has_kind(expr, EXPR_WINDOW))
        error_hint(compilation->error, "a window runs over the merged rows: select \"%s\" too, or aggregate it",
                   missing->name);
    else if (is_measure(expr))
        error_hint(compilation->error,
                   "select \"%s\" too, or work the expression out on each row and aggregate that: … AGGREGATE SUM",
                   missing->name);
    else
        error_hint(compilation->error, "select \"%s\" too; to filter on it without that, use WHERE", missing->name);
    return NULL;
}

bool merge_conditions(Compilation *compilation, Merge *merge, ExprList conditions, const char *what, Place place) {
    LIST_EACH(condition, conditions) {
        const Expr *merged = merge_expr(compilation, merge, condition, what, place);
        if (!merged)
            return false;
        LIST_PUSH(compilation->arena, merge->rel->conditions, merged);
    }
    return true;
}

bool merge_fields(Compilation *compilation, Merge *merge, FieldList fields, Place place, Relation *relation) {
    *relation = (Relation){.rel = merge->rel};
    LIST_PUSH(compilation->arena, relation->inputs, (Input){.rel = merge->rel});
    LIST_EACH(field, fields) {
        const Column *missing = NULL;
        const Expr *merged = merge_try(compilation, merge, field.expr, &missing);
        if (!merged) {
            const char *what =
                arena_printf(compilation->arena, "the %s \"%s\"", field.is_measure ? "measure" : "column", field.name);
            merge_expr(compilation, merge, field.expr, what, place);
            return false;
        }
        if (expr_has_kind(field.expr, EXPR_WINDOW)) {
            merged = expr_column(compilation->arena, column_computed(compilation, merge->rel, field.name, merged));
            merge->rel->has_window_items = true;
        }
        field.expr = merged;
        LIST_PUSH(compilation->arena, relation->fields, field);
    }
    return true;
}

static bool is_total(const Rel *rel) {
    return rel->kind == REL_MERGE && !rel->dimensions.count && !rel->has_window_items;
}

/* If the view is one merged row already and has dropped it, as HAVING may, merging to no dimensions would make up
 * another; a constant dimension prevents that. */
bool merge_begin_last(Compilation *compilation, const Relation *view, const From *from, FieldList fields, Place place,
                      Merge *merge) {
    if (!merge_begin(compilation, from, fields, place, merge))
        return false;
    const Rel *top = view->rel;
    bool may_lose_row = !is_total(top) || top->conditions.count || top->qualify.count || top->limit || top->offset;
    LIST_EACH(input, view->inputs)
        may_lose_row = may_lose_row && is_total(input.rel);
    if (may_lose_row && !merge->rel->dimensions.count)
        LIST_PUSH(
            compilation->arena, merge->rel->dimensions,
            column_computed(compilation, from->all.rel, "present", expr_integer(compilation->arena, TYPE_BOOL, true)));
    return true;
}

bool merge_as_answer(Compilation *compilation, const Relation *view, Place place, Merge *merge, Relation *rows) {
    From from;
    return from_relation(compilation, *view, NULL, place, &from) &&
           merge_begin_last(compilation, view, &from, view->fields, place, merge) &&
           merge_fields(compilation, merge, view->fields, place, rows);
}

SortKeyList order_with_ties(Arena *arena, SortKeyList order, ColumnList dimensions) {
    SortKeyList total = {0};
    ColumnList used = {0};
    LIST_EACH(key, order) {
        if (expr_has_columns(key.expr))
            LIST_PUSH(arena, total, key);
        if (expr_as_column(key.expr))
            LIST_PUSH(arena, used, key.expr->column);
    }
    LIST_EACH(dimension, dimensions)
        if (!columns_have(used, dimension))
            LIST_PUSH(arena, total, (SortKey){.expr = expr_column(arena, dimension)});
    return total;
}
