/* ORDER BY a DESC, b  =>  WHERE CASE WHEN a IS DISTINCT FROM $a THEN coalesce(a < $a, a IS NULL)
 *                                    WHEN b IS DISTINCT FROM $b THEN coalesce(b > $b, b IS NULL) ELSE false END
 */
#include "compiler/shape/page.h"

#include "compiler/bind/inputs.h"
#include "compiler/nodes.h"

#include <glib.h>

static size_t find_field(FieldList fields, const Expr *expr) {
    LIST_EACH(field, fields)
        if (expr_equal(field.expr, expr))
            return field_index;
    return fields.count;
}

/* So that a cursor is not read against another order, once the view has changed. */
static uint32_t hash_order(SortKeyList keys) {
    uint32_t hash = 0;
    LIST_EACH(key, keys) {
        const Column *column = expr_as_column(key.expr);
        hash = hash * 31 + (column && column->name ? g_str_hash(column->name) : 0);
        hash = hash * 67 + (key.expr->type << 2 | key.descending << 1 | key.nulls_first);
    }
    return hash;
}

/* For a key that differs from the value. */
static const Expr *comes_after(Arena *arena, SortKey key, const Expr *value) {
    return expr_coalesce(arena, expr_compare(arena, key.descending ? COMPARE_LESS : COMPARE_GREATER, key.expr, value),
                         (key.nulls_first ? expr_is_not_null : expr_is_null)(arena, key.expr));
}

static bool keep_rows_after(Compilation *compilation, Boundary start, SortKeyList keys, Shaped *rows) {
    Arena *arena = compilation->arena;
    ExprList branches = {0}, exact_matches = {0}, conditions = {0};
    LIST_EACH(datum, start.values) {
        SortKey key = keys.items[datum_index];
        const Expr *value = input_scalar(compilation, datum, key.expr->type, "the cursor", ERROR_REQUEST);
        if (!value)
            return false;
        const Expr *matches = expr_compare(arena, COMPARE_SAME, key.expr, value);
        LIST_PUSH(arena, branches, expr_not(arena, matches));
        LIST_PUSH(arena, branches, comes_after(arena, key, value));
        if (key.expr->type != TYPE_FLOAT || columns_have(rows->dimensions, expr_as_column(key.expr)))
            LIST_PUSH(arena, exact_matches, matches);
    }
    LIST_PUSH(arena, branches, expr_integer(arena, TYPE_BOOL, start.is_inclusive));
    LIST_PUSH(arena, conditions, expr_build(arena, (Expr){.kind = EXPR_CASE, .type = TYPE_BOOL}, branches));
    /* A sum of FLOAT may round differently on the next run, which must not bring the last row back. */
    if (start.values.count == keys.count && exact_matches.count < keys.count && !start.is_inclusive)
        LIST_PUSH(arena, conditions, expr_not(arena, expr_logic(arena, EXPR_AND, exact_matches)));
    rows->plan = plan_filter(compilation, rows->plan, conditions);
    return true;
}

bool add_page(Compilation *compilation, Shaped rows, bool is_by_position, const Expr *limit, const Expr *offset) {
    Arena *arena = compilation->arena;
    Boundary start = compilation->request->page->start;
    SortKeyList keys = is_by_position ? (SortKeyList){0} : order_with_ties(arena, rows.order, rows.dimensions);
    uint32_t order = hash_order(keys);
    if (start.values.count && (start.order != order || start.values.count > keys.count)) {
        error_set(compilation->error, ERROR_REQUEST, "the view's order has changed since the cursor was made");
        return error_hint(compilation->error, "start again from the first page");
    }
    if (start.values.count && !keep_rows_after(compilation, start, keys, &rows))
        return false;
    size_t shown_count = rows.fields.count;
    IndexList positions = {0};
    LIST_DETACH(arena, rows.fields);
    LIST_EACH(key, keys) {
        LIST_PUSH(arena, positions, find_field(rows.fields, key.expr));
        if (positions.items[key_index] == rows.fields.count)
            LIST_PUSH(arena, rows.fields, (Field){.name = "sort_key", .expr = key.expr});
    }
    Result *result = shaped_add_result(compilation, RESULT_ROWS, NULL, &rows, limit, offset);
    result->columns.count = shown_count;
    result->order = order;
    LIST_EACH(key, keys)
        LIST_PUSH(arena, result->keys, (ResultKey){positions.items[key_index], key.descending});
    return true;
}
