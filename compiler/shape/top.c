/* category  =>  CASE WHEN category IN (SELECT category … ORDER BY revenue DESC LIMIT n) THEN category ELSE 'Other' END
 */
#include "compiler/shape/top.h"

#include "compiler/bind/inputs.h"
#include "compiler/bind/merge.h"
#include "compiler/bind/subquery.h"
#include "compiler/lower/expand.h"
#include "compiler/shape/columns.h"

static const Expr *is_in_top(Compilation *compilation, const From *from, Field field) {
    Arena *arena = compilation->arena;
    Top top = compilation->request->top;
    Field by;
    Merge merge;
    if (!find_request_column(compilation, from, top.by, &by))
        return NULL;
    if (!by.is_measure) {
        error_set(compilation->error, ERROR_REQUEST, "\"top\" ranks by a measure, and \"%s\" is a dimension", by.name);
        return NULL;
    }
    if (!merge_begin(compilation, from, (FieldList){.items = &field, .count = 1}, nowhere, &merge))
        return NULL;
    SortKey key = {merge_expr(compilation, &merge, by.expr, "the \"by\" of \"top\"", nowhere), .descending = true};
    const char *label = "the \"n\" of \"top\"";
    if (key.expr)
        merge.rel->limit = input_row_count(
            compilation, input_scalar(compilation, top.count, TYPE_INT, label, ERROR_REQUEST), nowhere, label);
    if (!merge.rel->limit)
        return NULL;
    merge.rel->order = order_with_ties(arena, (SortKeyList){.items = &key, .count = 1}, merge.rel->dimensions);
    Plan *plan = expand_merge(compilation, merge.rel, merge.rel->dimensions);
    if (!plan)
        return NULL;
    Subquery *subquery = subquery_new(compilation, plan, field.name, field.expr);
    subquery->null_matches = true;
    return subquery_expr(arena, subquery, field.expr);
}

const Column *relabel_rest(Compilation *compilation, const From *from, Field *field) {
    static const Datum usual = {.kind = DATUM_TEXT, .text = "Other"};
    Arena *arena = compilation->arena;
    const Datum *other = compilation->request->top.other ? compilation->request->top.other : &usual;
    Type type = other->kind == DATUM_TEXT ? TYPE_TEXT : field->expr->type;
    bool is_integer = type == TYPE_DECIMAL && is_whole(field->expr);
    const Expr *is_rest = expr_not(arena, is_in_top(compilation, from, *field));
    const Expr *label = is_rest ? input_scalar(compilation, other, is_integer ? TYPE_INT : type,
                                               "the \"other\" of \"top\"", ERROR_REQUEST)
                                : NULL;
    if (!label)
        return NULL;
    const Column *flag = column_computed(compilation, from->all.rel, "is_rest", is_rest);
    const Expr *labels =
        expr_build(arena, (Expr){.kind = EXPR_CASE, .type = type, .is_whole = is_integer},
                   EXPRS(expr_column(arena, flag), expr_cast(arena, label, type), expr_cast(arena, field->expr, type)));
    field->expr = expr_column(arena, column_computed(compilation, from->all.rel, field->name, labels));
    return flag;
}
