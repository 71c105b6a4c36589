#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/merged_windows.h"
#include "compiler/window.h"

#include <stdlib.h>

/* Over the FROM's rows. */
typedef struct {
    ExprList having, qualify;
    SortKeyList order;
    const Expr *limit, *offset;
} Clauses;

static const Expr *bind_sort_key(Compilation *compilation, const Names *names, const AstExpr *expr) {
    if (expr->kind != AST_NUMBER) {
        const Expr *key = bind_expr(compilation, names, expr);
        return unify(compilation, &key, 1, expr->place, "ORDER BY") ? key : NULL;
    }
    char *end = NULL;
    long position = strtol(expr->text, &end, 10);
    if (!*end && position >= 1 && (size_t)position <= names->preferred.count)
        return names->preferred.items[position - 1].expr;
    error_at(compilation->error, expr->place, ERROR_MODEL, "there is no column %s to order by: the query has %zu",
             expr->text, names->preferred.count);
    return NULL;
}

static bool bind_row_count(Compilation *compilation, const Scope *scope, const AstExpr *expr, const char *what,
                           const Expr **count) {
    if (expr)
        *count = input_row_count(compilation, bind_as(compilation, &(Names){.scope = scope}, expr, TYPE_INT, what),
                                 expr->place, what);
    return !expr || *count;
}

static bool bind_clauses(Compilation *compilation, Names names, const AstQuery *query, FieldList fields,
                         Clauses *clauses) {
    names.preferred = fields;
    names.takes_windows = false;
    if (!bind_conditions(compilation, &names, query->having, "HAVING", &clauses->having))
        return false;
    names.takes_windows = true;
    if (!bind_conditions(compilation, &names, query->qualify, "QUALIFY", &clauses->qualify))
        return false;
    LIST_EACH(key, query->order) {
        const Expr *expr = bind_sort_key(compilation, &names, key.expr);
        if (!expr)
            return false;
        LIST_PUSH(compilation->arena, clauses->order, (SortKey){expr, key.descending, key.nulls_first});
    }
    return bind_row_count(compilation, names.scope, query->limit, "LIMIT", &clauses->limit) &&
           bind_row_count(compilation, names.scope, query->offset, "OFFSET", &clauses->offset);
}

static bool windows_fit(Compilation *compilation, const Merge *merge, Place place) {
    size_t size = 0;
    LIST_EACH(window, merge->windows)
        size += window->lineage->definition->size;
    return size <= MOST_EXPR_SIZE ||
           error_at(compilation->error, place, ERROR_TOO_LARGE,
                    "with the dimensions that break their ties, the query's windows have more than %d parts",
                    MOST_EXPR_SIZE);
}

/* Ties go by the selected dimensions. An item that holds a window is one, though the merge does not go by it. */
static SortKeyList order_for_limit(Compilation *compilation, Merge *merge, SortKeyList order, FieldList written) {
    ColumnList earlier = {0};
    LIST_EACH(field, written) {
        const Column *missing = NULL;
        if (expr_has_kind(field.expr, EXPR_WINDOW)) {
            order = order_with_ties(compilation->arena, order, earlier);
            LIST_PUSH(compilation->arena, order,
                      (SortKey){.expr = merge_try(compilation, merge, field.expr, &missing)});
        } else if (!field.is_measure && expr_as_column(field.expr)) {
            columns_add(compilation->arena, &earlier, field.expr->column);
        }
    }
    return order_with_ties(compilation->arena, order, merge->rel->dimensions);
}

/* QUALIFY, ORDER BY and LIMIT. `relation` has the fields that `written` became. */
static bool finish_rows(Compilation *compilation, Merge *merge, const AstQuery *query, const Clauses *clauses,
                        FieldList written, Relation *relation) {
    Arena *arena = compilation->arena;
    LIST_EACH(condition, clauses->qualify) {
        LIST_PUSH(arena, merge->rel->qualify,
                  merge_expr(compilation, merge, condition, "QUALIFY", query->qualify->place));
        if (!merge->rel->qualify.items[condition_index])
            return false;
    }
    SortKeyList order = {0};
    relation->order = (SortKeyList){0};
    LIST_EACH(key, clauses->order) {
        const Expr *as_written = key.expr;
        key.expr = merge_expr(compilation, merge, key.expr, "ORDER BY", query->order.items[key_index].expr->place);
        if (!key.expr)
            return false;
        LIST_PUSH(arena, order, key);
        /* Readers know a window only by its item's column. */
        LIST_EACH(field, written)
            if (expr_has_kind(as_written, EXPR_WINDOW) && expr_equal(field.expr, as_written))
                key.expr = relation->fields.items[field_index].expr;
        LIST_PUSH(arena, relation->order, key);
    }
    if (clauses->limit || clauses->offset)
        merge->rel->order = order_for_limit(compilation, merge, order, written);
    merge->rel->limit = clauses->limit;
    merge->rel->offset = clauses->offset;
    return windows_fit(compilation, merge, query->place);
}

bool bind_merging_clauses(Compilation *compilation, Names names, const AstQuery *query, FieldList fields,
                          Relation *relation) {
    Clauses clauses = {0};
    Merge merge;
    return bind_clauses(compilation, names, query, fields, &clauses) &&
           merge_begin(compilation, names.from, fields, query->place, &merge) &&
           merge_fields(compilation, &merge, fields, query->place, relation) &&
           (!query->having || merge_conditions(compilation, &merge, clauses.having, "HAVING", query->having->place)) &&
           finish_rows(compilation, &merge, query, &clauses, fields, relation);
}

/* Rows that are not merged have no ids, so their columns tell them apart, with each measure's value among those. */
typedef struct {
    Compilation *compilation;
    Rel *place;
    ColumnList columns;
    FieldList named; /* of the FROM, and selected */
    ExprList measures;
    ExprList twins; /* of those: the same, as dimensions */
} RowColumns;

static const Expr *twin_of(RowColumns *row, const Expr *measure, const char *name) {
    Arena *arena = row->compilation->arena;
    LIST_EACH(known, row->measures)
        if (expr_equal(known, measure))
            return row->twins.items[known_index];
    const Column *twin = column_computed(row->compilation, row->place, name, measure);
    LIST_PUSH(arena, row->columns, twin);
    LIST_PUSH(arena, row->measures, measure);
    LIST_PUSH(arena, row->twins, expr_column(arena, twin));
    return row->twins.items[row->twins.count - 1];
}

/* A named measure is one column, whatever it is worked out from: equal averages do not differ by their counts. */
static const Expr *over_row_columns(RowColumns *row, const Expr *expr) {
    Arena *arena = row->compilation->arena;
    if (expr->kind == EXPR_COLUMN && is_measure(expr))
        return twin_of(row, expr, expr->column->name);
    if (expr->kind == EXPR_COLUMN)
        columns_add(arena, &row->columns, expr->column);
    if (!expr->operands.count)
        return expr;
    LIST_EACH(field, row->named)
        if (field.is_measure && expr_equal(field.expr, expr))
            return twin_of(row, expr, field.name);
    ExprList operands = {0};
    LIST_EACH(operand, expr->operands)
        LIST_PUSH(arena, operands, over_row_columns(row, operand));
    return expr_build(arena, *expr, operands);
}

static RowColumns row_columns(Compilation *compilation, const Relation *relation, FieldList from, bool is_one_table) {
    Arena *arena = compilation->arena;
    RowColumns row = {compilation, relation->rel, .columns = fields_dimensions(arena, relation->fields), .named = from};
    LIST_DETACH(arena, row.named);
    ColumnList values = {0};
    LIST_EACH(field, relation->fields) {
        if (!field.is_measure)
            continue;
        LIST_PUSH(arena, row.named, field);
        twin_of(&row, field.expr, field.name);
        expr_gather_columns(arena, field.expr, &values);
    }
    /* Rows that differ only in what they count distinctly must still be told apart the same way each time. */
    LIST_EACH(value, values) {
        const Column *state = is_one_table ? value->lineage->state : NULL;
        if (state && (value->lineage->function == AGGREGATE_COUNT_DISTINCT || state->lineage->counted))
            columns_add(arena, &row.columns, state->lineage->counted ? state->lineage->counted : state);
    }
    return row;
}

static void gather_positional_windows(Arena *arena, const Expr *expr, ExprList *windows) {
    if (expr->kind == EXPR_WINDOW) {
        Window window = window_unpack(arena, expr);
        if (window_sees_positions(&window))
            expr_gather_conjuncts(arena, expr, windows);
    } else if (expr_has_kind(expr, EXPR_WINDOW)) {
        LIST_EACH(operand, expr->operands)
            gather_positional_windows(arena, operand, windows);
    }
}

/* How many times the rows are put in an order that tells all of them apart. */
static size_t count_orders(Arena *arena, FieldList fields, const Clauses *clauses) {
    ExprList windows = {0};
    LIST_EACH(field, fields)
        gather_positional_windows(arena, field.expr, &windows);
    LIST_EACH(condition, clauses->qualify)
        gather_positional_windows(arena, condition, &windows);
    LIST_EACH(key, clauses->order)
        gather_positional_windows(arena, key.expr, &windows);
    return windows.count;
}

/* Windows, QUALIFY and LIMIT. Over a join, rows that are equal in every column count as one. */
static bool number_rows(Compilation *compilation, const AstQuery *select, Clauses clauses, FieldList from,
                        Relation *relation) {
    Arena *arena = compilation->arena;
    bool is_one_table = relation->inputs.count == 1 && relation->inputs.items[0].rel->kind != REL_MERGE;
    RowColumns row = row_columns(compilation, relation, from, is_one_table);
    FieldList written = relation->fields;
    SortKeyList order = clauses.order;
    LIST_DETACH(arena, written);
    LIST_DETACH(arena, clauses.order);
    LIST_EACH(field, written)
        if (expr_has_kind(field.expr, EXPR_WINDOW))
            written.items[field_index].expr = over_row_columns(&row, field.expr);
    LIST_EACH(condition, clauses.qualify)
        clauses.qualify.items[condition_index] = over_row_columns(&row, condition);
    LIST_EACH(key, order)
        clauses.order.items[key_index].expr = over_row_columns(&row, key.expr);
    /* A merged query's rows are distinct, even in what EXCEPT has hidden. */
    if (relation->inputs.count == 1 && !is_one_table)
        columns_add_all(arena, &row.columns, relation->inputs.items[0].rel->dimensions);
    Merge merge = {.rel = rel_above(compilation, is_one_table ? REL_LIMIT : REL_MERGE, relation->rel, select->place)};
    if (!merge.rel)
        return false;
    relation->rel = merge.rel;
    merge.rel->dimensions = row.columns;
    if (is_one_table && count_orders(arena, written, &clauses) > 1)
        merge_number_duplicates(compilation, &merge);
    LIST_EACH(field, written) {
        if (!expr_has_kind(field.expr, EXPR_WINDOW))
            continue;
        Column *column = column_computed(compilation, merge.rel, field.name,
                                         merge_expr(compilation, &merge, field.expr, field.name, select->place));
        LIST_EACH(input, relation->inputs)
            LIST_PUSH(arena, column->lineage->home_inputs, input.rel);
        relation->fields.items[field_index].expr = expr_column(arena, column);
    }
    if (!finish_rows(compilation, &merge, select, &clauses, written, relation))
        return false;
    LIST_EACH(key, order)
        if (!expr_has_kind(key.expr, EXPR_WINDOW))
            relation->order.items[key_index] = key;
    return true;
}

bool bind_passing_clauses(Compilation *compilation, Names names, const AstQuery *select, FieldList fields,
                          Relation *relation) {
    Clauses clauses = {0};
    From from = *names.from;
    if (!bind_clauses(compilation, names, select, fields, &clauses) ||
        (clauses.having.count && !from_filter(compilation, &from, clauses.having, select->place)))
        return false;
    *relation = (Relation){from.all.rel, fields, from.all.inputs, clauses.order};
    bool needs_numbers = clauses.limit || clauses.offset || clauses.qualify.count;
    LIST_EACH(field, fields)
        needs_numbers |= expr_has_kind(field.expr, EXPR_WINDOW);
    LIST_EACH(key, clauses.order)
        needs_numbers |= expr_has_kind(key.expr, EXPR_WINDOW);
    return !needs_numbers || number_rows(compilation, select, clauses, from.all.fields, relation);
}
