/* A sum of INTs is held as a DECIMAL, so that it cannot overflow, and is shown as an INT. So is what integers alone
 * make of it. That is noted before the operands are converted, since afterwards an INT looks like any other DECIMAL. */
#include "compiler/bind/binder.h"
#include "compiler/bind/coerce.h"

#include <glib.h>

bool is_whole(const Expr *expr) {
    if (expr->type != TYPE_DECIMAL)
        return false;
    switch (expr->kind) {
    case EXPR_COLUMN:
        return expr->column->lineage->is_whole;
    case EXPR_SUBQUERY:
        return expr->subquery->is_whole;
    case EXPR_WINDOW:
        return is_whole(expr->operands.items[0]);
    default:
        return expr->is_whole;
    }
}

bool are_integers(const Compilation *compilation, ExprList exprs) {
    LIST_EACH(expr, exprs)
        if (expr && coercion_cost(compilation, expr, TYPE_INT) == CANNOT_COERCE)
            return false;
    return true;
}

bool keeps_whole(const Function *function) {
    static const char *const names[] = {"+",     "-",     "*",     "%",    "mod",     "div",      "abs",   "sign",
                                        "round", "trunc", "floor", "ceil", "ceiling", "greatest", "least", NULL};
    return g_strv_contains(names, function->name);
}

const Expr *whole_if(Arena *arena, bool is_integer, const Expr *expr) {
    if (!expr || !is_integer || expr->type != TYPE_DECIMAL || is_whole(expr))
        return expr;
    Expr noted = *expr;
    noted.is_whole = true;
    return arena_copy(arena, &noted, sizeof noted);
}

const Expr *shown_as_decimal(Arena *arena, const Expr *expr) {
    return expr && is_whole(expr) ? expr_call(arena, function_cast(TYPE_DECIMAL, TYPE_DECIMAL), EXPRS(expr)) : expr;
}

const Expr *however_shown(const Expr *expr) {
    return expr_is_cast(expr) && expr->operands.items[0]->type == expr->type ? expr->operands.items[0] : expr;
}
