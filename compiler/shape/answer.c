/* A request is one more SELECT over what its view returns. */
#include "compiler/shape/answer.h"

#include "base/names.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/states.h"
#include "compiler/float_sums.h"
#include "compiler/shape/columns.h"
#include "compiler/shape/compare.h"
#include "compiler/shape/filtered.h"
#include "compiler/shape/page.h"
#include "compiler/shape/subtotals.h"
#include "compiler/shape/top.h"

/* A view's own order holds while all of its dimensions are selected. */
static SortKeyList inherited_order(Compilation *compilation, const Relation *view, FieldList selected, Merge *merge) {
    SortKeyList order = {0};
    const Field *found = NULL;
    LIST_EACH(field, view->fields)
        if (!field.is_measure && !fields_find(selected, field.name, &found))
            return order;
    LIST_EACH(key, view->order) {
        const Column *missing = NULL;
        ColumnList named = {0};
        /* A window that only the ORDER BY holds splits no row. */
        expr_gather_columns(compilation->arena, key.expr, &named);
        LIST_EACH(column, named)
            if (merge->keeps_grain && column->lineage->making == MADE_WINDOWED)
                columns_add(compilation->arena, &merge->rel->dimensions, column);
        key.expr = merge_try(compilation, merge, key.expr, &missing);
        if (!key.expr)
            return (SortKeyList){0};
        LIST_PUSH(compilation->arena, order, key);
    }
    /* Its ties too, though the request may select the dimensions in another order. */
    return order.count ? order_with_ties(compilation->arena, order, fields_dimensions(compilation->arena, view->fields))
                       : order;
}

static bool orders_by_hidden(const Relation *view) {
    LIST_EACH(key, view->order) {
        bool is_shown = !expr_has_columns(key.expr);
        LIST_EACH(field, view->fields)
            is_shown = is_shown || expr_equal(key.expr, field.expr);
        if (!is_shown)
            return true;
    }
    return false;
}

static bool bind_order(Compilation *compilation, const From *from, Merge *merge, Relation *rows) {
    LIST_EACH(name, compilation->request->order) {
        const Field *selected = NULL;
        SortKey key = {.descending = name[0] == '-' && !fields_find(from->all.fields, name, &selected)};
        name += key.descending;
        Field field;
        if (fields_find(rows->fields, name, &selected) == 1) {
            key.expr = selected->expr;
        } else if (!bind_request_column(compilation, from, name, &field)) {
            return false;
        } else if (field.is_measure) {
            key.expr = merge_expr(compilation, merge, field.expr, "the order", nowhere);
        } else {
            error_set(compilation->error, ERROR_REQUEST, "the order names the dimension \"%s\", which is not selected",
                      name);
            error_hint(compilation->error, "add it to the columns; a grain is part of the name, as in day:week");
        }
        if (!key.expr)
            return false;
        LIST_PUSH(compilation->arena, rows->order, key);
    }
    return true;
}

/* Unless the request gives it a place of its own. */
static void add_previous(Compilation *compilation, const From *from, const char *name, FieldList *fields) {
    const char *previous = arena_printf(compilation->arena, "%s" PREVIOUS, name);
    const Field *found = NULL;
    LIST_EACH(asked, compilation->request->columns)
        if (names_match(asked, previous))
            return;
    if (fields_find(from->all.fields, previous, &found))
        LIST_PUSH(compilation->arena, *fields, (Field){previous, found->expr, true, found->doc});
}

static bool bind_columns(Compilation *compilation, const From *from, FieldList *fields) {
    const Request *request = compilation->request;
    if (request->columns.count > MOST_RESULT_COLUMNS || request->order.count > MOST_RESULT_COLUMNS)
        return error_set(compilation->error, ERROR_TOO_LARGE, "a request names at most %d columns",
                         MOST_RESULT_COLUMNS);
    if (!request->has_columns) {
        *fields = from->all.fields;
        LIST_DETACH(compilation->arena, *fields);
        return fields->count <= MOST_RESULT_COLUMNS ||
               error_set(compilation->error, ERROR_TOO_LARGE,
                         "the view has %zu columns, and an answer at most %d: name some in \"columns\"", fields->count,
                         MOST_RESULT_COLUMNS);
    }
    if (!request->columns.count)
        return error_set(compilation->error, ERROR_REQUEST, "\"columns\" is empty: name one, or leave it out for all");
    LIST_EACH(name, request->columns) {
        Field field;
        LIST_EACH(earlier, *fields)
            if (strcmp(earlier.name, name) == 0)
                return error_set(compilation->error, ERROR_REQUEST, "\"columns\" names \"%s\" twice", name);
        if (!bind_request_column(compilation, from, name, &field))
            return false;
        LIST_PUSH(compilation->arena, *fields, with_first_column(from->all.rel, *fields, field));
        if (request->compare.column && field.is_measure)
            add_previous(compilation, from, name, fields);
    }
    return true;
}

static bool bind_row_count(Compilation *compilation, const Datum *datum, const char *what, const Expr **count) {
    if (!datum || datum->kind == DATUM_NULL)
        return true;
    *count =
        input_row_count(compilation, input_scalar(compilation, datum, TYPE_INT, what, ERROR_REQUEST), nowhere, what);
    return *count != NULL;
}

/* Both totals merge the filtered rows once more, to no dimensions; but rows that were added must be counted as they
 * are. */
static bool add_totals(Compilation *compilation, Relation rows, const Shaped *answer) {
    From from;
    Merge merge;
    if (!from_relation(compilation, rows, NULL, nowhere, &from) ||
        !merge_begin(compilation, &from, (FieldList){0}, nowhere, &merge))
        return false;
    FieldList fields = {0};
    const Column *missing = NULL;
    LIST_EACH(field, answer->fields) {
        const Expr *total =
            field.is_measure ? merge_try(compilation, &merge, rows.fields.items[field_index].expr, &missing) : NULL;
        field.expr = total ? total : expr_null(compilation->arena, field.expr->type);
        LIST_PUSH(compilation->arena, fields, field);
    }
    const Expr *counted = count_of_rows(compilation, &(Names){.from = &from, .place = from.all.rel});
    Field row_count = {"total_rows", merge_try(compilation, &merge, counted, &missing), true, NULL};
    Shaped totals, count;
    if (compilation->request->subtotals || compilation->request->fill.column)
        count = shaped_count(compilation, answer);
    else if (!shaped_from_merge(compilation, merge.rel, (FieldList){.items = &row_count, .count = 1}, (SortKeyList){0},
                                &count))
        return false;
    if (!shaped_from_merge(compilation, merge.rel, fields, (SortKeyList){0}, &totals))
        return false;
    shaped_add_result(compilation, RESULT_TOTALS, NULL, &totals, NULL, NULL);
    shaped_add_result(compilation, RESULT_TOTAL_ROWS, NULL, &count, NULL, NULL);
    return true;
}

/* The view's order and its ties then go by the new labels. */
static const Column *apply_top(Compilation *compilation, const From *from, Field *field, Relation *view) {
    const Expr *before = field->expr;
    const Column *rest = relabel_rest(compilation, from, field);
    LIST_DETACH(compilation->arena, view->fields);
    LIST_DETACH(compilation->arena, view->order);
    LIST_EACH(own, view->fields)
        if (expr_equal(own.expr, before) && names_match(own.name, field->name))
            view->fields.items[own_index].expr = field->expr;
    LIST_EACH(key, view->order)
        if (expr_equal(key.expr, before))
            view->order.items[key_index].expr = field->expr;
    return rest;
}

bool add_answer(Compilation *compilation, Relation view) {
    const Request *request = compilation->request;
    From from;
    FieldList fields = {0};
    Conjuncts on_measures = {0};
    if (!from_relation(compilation, view, NULL, nowhere, &from) ||
        !apply_remaining_filters(compilation, &from, &on_measures) || !bind_columns(compilation, &from, &fields))
        return false;
    size_t top =
        request->top.column ? find_selected_dimension(compilation, fields, request->top.column, "top") : NO_COLUMN;
    const Column *rest = top < fields.count ? apply_top(compilation, &from, &fields.items[top], &view) : NULL;
    Filling filling = {0};
    Merge merge;
    if ((request->top.column && !rest) || (request->fill.column && !bind_fill(compilation, &from, fields, &filling)) ||
        !merge_begin_last(compilation, &view, &from, fields, nowhere, &merge))
        return false;
    if (rest && filling.column == fields.items[top].expr->column)
        return error_set(compilation->error, ERROR_REQUEST, "\"top\" and \"fill\" cannot take the same column");
    if (rest)
        LIST_PUSH(compilation->arena, merge.rel->dimensions, rest);
    Relation rows;
    if (!merge_fields(compilation, &merge, fields, nowhere, &rows) ||
        !merge_conditions(compilation, &merge, on_measures.list, "a filter", nowhere))
        return false;
    bool hides_key = false;
    if (!request->order.count && !request->subtotals && !request->fill.column) {
        size_t dimension_count = merge.rel->dimensions.count;
        rows.order = inherited_order(compilation, &view, fields, &merge);
        /* A window of the view's order is left among the ties even if that order is dropped. */
        hides_key = request->page && (rows.order.count || merge.rel->dimensions.count > dimension_count) &&
                    orders_by_hidden(&view);
    }
    const Expr *limit = NULL, *offset = NULL;
    Shaped shaped;
    if (!bind_order(compilation, &from, &merge, &rows) ||
        !bind_row_count(compilation, request->limit, "limit", &limit) ||
        !bind_row_count(compilation, request->offset, "offset", &offset))
        return false;
    if (request->subtotals ? !add_subtotals(compilation, &rows, &filling, top, rest, &shaped)
                           : !shaped_from_merge(compilation, merge.rel, rows.fields, rows.order, &shaped) ||
                                 !fill_rows(compilation, &filling, &shaped))
        return false;
    /* The next run may not have the digits that a cursor would name. */
    bool is_by_position =
        hides_key || (request->page && columns_come_from_float_sums(compilation->arena, merge.rel->dimensions));
    if (!request->page)
        shaped_add_result(compilation, RESULT_ROWS, NULL, &shaped, limit, offset);
    else if (!add_page(compilation, shaped, is_by_position, limit, offset))
        return false;
    return !request->totals || add_totals(compilation, rows, &shaped);
}

bool add_output(Compilation *compilation, AstName name, const Relation *view) {
    Merge merge;
    Relation rows;
    Shaped shaped;
    if (!merge_as_answer(compilation, view, name.place, &merge, &rows))
        return false;
    SortKeyList order = inherited_order(compilation, view, view->fields, &merge);
    if (!shaped_from_merge(compilation, merge.rel, rows.fields, order, &shaped))
        return false;
    shaped_add_result(compilation, RESULT_OUTPUT, name.text, &shaped, NULL, NULL);
    return true;
}
