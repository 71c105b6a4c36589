#include "compiler/bind/expression.h"

#include "base/names.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/parameters.h"
#include "compiler/bind/subquery.h"
#include "compiler/bind/using_columns.h"

#include <glib.h>

static const Expr *refuse(Compilation *compilation, Place place, const char *message, const char *hint) {
    error_at(compilation->error, place, ERROR_MODEL, "%s", message);
    error_hint(compilation->error, "%s", hint);
    return NULL;
}

static const Expr *bind_number(Compilation *compilation, const AstExpr *expr) {
    Text text = {expr->text, strlen(expr->text)};
    Decimal number;
    Value value = {.type = TYPE_DECIMAL};
    bool is_exact = decimal_parse(text, &number);
    if (is_exact && !strpbrk(expr->text, ".eE") && number.units >= INT64_MIN && number.units <= INT64_MAX)
        return expr_integer(compilation->arena, TYPE_INT, (int64_t)number.units);
    Type type = is_exact || !strpbrk(expr->text, "eE") ? TYPE_DECIMAL : TYPE_FLOAT;
    if (value_parse(type, text, time_zone_utc(), &value, compilation->error))
        return expr_constant(compilation->arena, value);
    blame_model(compilation, expr->place);
    return NULL;
}

static const Expr *bind_name(Compilation *compilation, const Names *names, const AstExpr *expr) {
    Field field = {0};
    if (find_field(compilation, names, expr, &field))
        return field.is_measure && names->is_on_rows ? with_own_columns(compilation, field.expr)
                                                     : field_value(compilation, &field);
    const char *const clocks[] = {"current_date", "current_timestamp"};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks) && !expr->qualifier.text; i++)
        if (names_match(expr->name.text, clocks[i]))
            return expr_call_named(compilation->arena, clocks[i], (ExprList){0});
    return NULL;
}

static const Expr *bind_parameter(Compilation *compilation, const Names *names, const AstExpr *expr) {
    Argument argument;
    if (!parameter_find(compilation, names->scope, expr, &argument))
        return NULL;
    if (argument.kind == AST_PARAM_SCALAR)
        return argument.scalar;
    /* In an `if`, a COLUMN is its name. */
    if (argument.kind == AST_PARAM_COLUMN)
        return names->from ? bind_name(compilation, names, argument.column)
                           : expr_text(compilation->arena, argument.column->name.text);
    error_at(compilation->error, expr->place, expr->names.count ? ERROR_PARAMETER : ERROR_MODEL, "$%s is not one value",
             argument.name);
    error_hint(compilation->error, argument.kind == AST_PARAM_LIST   ? "a list goes after IN"
                                   : argument.kind == AST_PARAM_DICT ? "name one of its members after a dot"
                                                                     : "a table goes in FROM");
    return NULL;
}

bool comparison_named(const char *name, Comparison *comparison) {
    static const char *const spellings[] = {
        [COMPARE_EQUAL] = "=",          [COMPARE_NOT_EQUAL] = "<>", [COMPARE_LESS] = "<",
        [COMPARE_LESS_OR_EQUAL] = "<=", [COMPARE_GREATER] = ">",    [COMPARE_GREATER_OR_EQUAL] = ">=",
        [COMPARE_SAME] = "is",
    };
    for (*comparison = COMPARE_EQUAL; *comparison < COMPARE_SAME; ++*comparison)
        if (strcmp(spellings[*comparison], name) == 0)
            return true;
    return strcmp(spellings[COMPARE_SAME], name) == 0;
}

const Expr *bind_comparison(Compilation *compilation, Comparison comparison, const Expr *left, const Expr *right,
                            Place place) {
    static const Comparison mirrored[] = {
        [COMPARE_EQUAL] = COMPARE_EQUAL,  [COMPARE_NOT_EQUAL] = COMPARE_NOT_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER, [COMPARE_LESS_OR_EQUAL] = COMPARE_GREATER_OR_EQUAL,
        [COMPARE_GREATER] = COMPARE_LESS, [COMPARE_GREATER_OR_EQUAL] = COMPARE_LESS_OR_EQUAL,
        [COMPARE_SAME] = COMPARE_SAME,
    };
    const Expr *pair[] = {left, right};
    if (!unify(compilation, pair, 2, place, "a comparison"))
        return NULL;
    /* The rewrites look for the column on the left. */
    if (!expr_has_columns(pair[0]) && expr_has_columns(pair[1]))
        return expr_compare(compilation->arena, mirrored[comparison], pair[1], pair[0]);
    return expr_compare(compilation->arena, comparison, pair[0], pair[1]);
}

static const Expr *among(Compilation *compilation, const Expr *tested, ExprList candidates, Place place) {
    Arena *arena = compilation->arena;
    ExprList all = {0}, fixed = {0}, tests = {0};
    LIST_PUSH(arena, all, tested);
    LIST_EACH(candidate, candidates)
        LIST_PUSH(arena, all, candidate);
    if (!unify(compilation, all.items, all.count, place, "IN"))
        return NULL;
    LIST_EACH(operand, all) {
        if (operand_index && !expr_is_known_early(operand))
            LIST_PUSH(arena, tests, expr_compare(arena, COMPARE_EQUAL, all.items[0], operand));
        else
            LIST_PUSH(arena, fixed, operand);
    }
    if (fixed.count > 1)
        LIST_PUSH(arena, tests, expr_build(arena, (Expr){.kind = EXPR_IN, .type = TYPE_BOOL}, fixed));
    return expr_logic(arena, EXPR_OR, tests);
}

static const Expr *bind_in(Compilation *compilation, const Names *names, const AstExpr *expr) {
    if (expr->operands.items[0]->kind == AST_LIST)
        return refuse(compilation, expr->place, "IN tests one value",
                      "for several, write a SEMI JOIN b USING (x, y), or ANTI JOIN for NOT IN; "
                      "or (x = 1 AND y = 2) OR (x = 3 AND y = 4)");
    const Expr *tested = bind_expr(compilation, names, expr->operands.items[0]);
    const AstExpr *list = expr->operands.items[1];
    Argument argument = {0};
    if (!tested)
        return NULL;
    if (list->kind == AST_LIST && list->operands.count == 1 && list->operands.items[0]->kind == AST_QUERY)
        list = list->operands.items[0];
    if (list->kind == AST_QUERY)
        return bind_subquery(compilation, names, list, tested);
    /* IN ($ids) is what people who know SQL write. */
    if (list->kind == AST_LIST && list->operands.count == 1 && list->operands.items[0]->kind == AST_PARAMETER &&
        parameter_find(compilation, names->scope, list->operands.items[0], &argument) &&
        argument.kind == AST_PARAM_LIST)
        list = list->operands.items[0];
    if (list->kind != AST_PARAMETER) {
        ExprList candidates = {0};
        return bind_each(compilation, names, list->operands, &candidates)
                   ? among(compilation, tested, candidates, expr->place)
                   : NULL;
    }
    if (!parameter_find(compilation, names->scope, list, &argument))
        return NULL;
    if (argument.is_null || (argument.kind == AST_PARAM_SCALAR && argument.scalar->type == TYPE_NULL))
        return expr_null(compilation->arena, TYPE_BOOL);
    if (argument.kind != AST_PARAM_LIST)
        return refuse(compilation, list->place, "IN needs a list", "declare the parameter as one, such as INT[]");
    if (!argument.datum)
        return among(compilation, tested, argument.elements, expr->place);
    Type type = argument.element_type;
    if (type == TYPE_NULL && tested->type == TYPE_INT && datum_classes(argument.datum) & CLASS_DECIMAL)
        type = TYPE_DECIMAL;
    const Expr *pair[] = {tested, expr_null(compilation->arena, type)};
    if (!unify(compilation, pair, 2, expr->place, "IN"))
        return NULL;
    return input_membership(compilation, pair[0], argument.datum, CLASS_ANY,
                            parameter_label(compilation, argument.name), ERROR_PARAMETER);
}

static const Expr *bind_is_null(Compilation *compilation, const Names *names, const AstExpr *operand) {
    Argument argument = {0};
    if (operand->kind == AST_PARAMETER && !parameter_find(compilation, names->scope, operand, &argument))
        return NULL;
    if (argument.kind == AST_PARAM_LIST || argument.kind == AST_PARAM_DICT)
        return compilation->chooser ? expr_null(compilation->arena, TYPE_BOOL)
                                    : expr_integer(compilation->arena, TYPE_BOOL, argument.is_null);
    const Expr *value = bind_expr(compilation, names, operand);
    return unify(compilation, &value, 1, operand->place, "IS NULL") ? expr_is_null(compilation->arena, value) : NULL;
}

static const Expr *bind_case(Compilation *compilation, const Names *names, const AstExpr *expr) {
    Arena *arena = compilation->arena;
    const Expr *subject = expr->subject ? bind_expr(compilation, names, expr->subject) : NULL;
    ExprList operands = {0}, results = {0};
    if ((expr->subject && !subject) || !bind_each(compilation, names, expr->operands, &operands))
        return NULL;
    g_assert(operands.count);
    size_t last = operands.count - 1;
    for (size_t i = 0; i < last; i += 2) {
        Place place = expr->operands.items[i]->place;
        operands.items[i] = subject ? bind_comparison(compilation, COMPARE_EQUAL, subject, operands.items[i], place)
                                    : coerce(compilation, operands.items[i], TYPE_BOOL, place, "WHEN");
        if (!operands.items[i])
            return NULL;
        LIST_PUSH(arena, results, operands.items[i + 1]);
    }
    LIST_PUSH(arena, results, operands.items[last]);
    bool is_integer = are_integers(compilation, results);
    if (!unify(compilation, results.items, results.count, expr->place, "the results of CASE"))
        return NULL;
    LIST_EACH(result, results)
        operands.items[MIN(2 * result_index + 1, last)] = result;
    Expr shape = {.kind = EXPR_CASE, .type = operands.items[last]->type, .written_over = names->place};
    return whole_if(arena, is_integer, expr_build(arena, shape, operands));
}

/* A cast drops the time or the offset that its type has no room for, which a coercion refuses to do. */
static const Expr *cast_literal(Compilation *compilation, const Expr *literal, Type type, Place place) {
    Value value;
    Error ignored;
    if (literal->kind == EXPR_CONSTANT && (type == TYPE_DATE || type == TYPE_TIMESTAMP) &&
        function_apply(function_cast(TYPE_TEXT, type), &literal->constant, &(Clock){.zone = time_zone_utc()},
                       compilation->arena, &value, &ignored))
        return expr_constant(compilation->arena, value);
    return coerce(compilation, literal, type, place, "CAST");
}

static const Expr *bind_cast(Compilation *compilation, const Names *names, const AstExpr *expr) {
    Arena *arena = compilation->arena;
    const Expr *value = bind_expr(compilation, names, expr->operands.items[0]);
    Type type = expr->type.type;
    if (!value)
        return NULL;
    if (value->type != type && value->type != TYPE_NULL && !function_cast(value->type, type)) {
        error_at(compilation->error, expr->place, ERROR_MODEL, "there is no cast from %s to %s", type_name(value->type),
                 type_name(type));
        return NULL;
    }
    value = is_text_literal(compilation, value) ? cast_literal(compilation, value, type, expr->place)
                                                : shown_as_decimal(arena, expr_cast(arena, value, type));
    if (type != TYPE_DECIMAL || expr->type.precision < 0)
        return value;
    return expr_call_named(arena, "round", EXPRS(value, expr_integer(arena, TYPE_INT, MAX(expr->type.scale, 0))));
}

static const Expr *bind_logic(Compilation *compilation, const Names *names, const AstExpr *expr) {
    const char *what = expr->kind == AST_AND ? "each side of AND" : expr->kind == AST_OR ? "each side of OR" : "NOT";
    ExprList operands = {0};
    LIST_EACH(operand, expr->operands) {
        const Expr *bound = bind_as(compilation, names, operand, TYPE_BOOL, what);
        if (!bound || expr->kind == AST_NOT)
            return expr_not(compilation->arena, bound);
        LIST_PUSH(compilation->arena, operands, bound);
    }
    return expr_logic(compilation->arena, expr->kind == AST_AND ? EXPR_AND : EXPR_OR, operands);
}

static const Expr *bind_test(Compilation *compilation, const Names *names, const AstExpr *expr) {
    ExprList operands = {0};
    if (!bind_each(compilation, names, expr->operands, &operands))
        return NULL;
    g_assert(operands.count >= 2);
    Comparison comparison = COMPARE_GREATER_OR_EQUAL;
    if (expr->kind == AST_COMPARE)
        comparison_named(expr->text, &comparison);
    const Expr *first = bind_comparison(compilation, comparison, operands.items[0], operands.items[1], expr->place);
    if (!first || expr->kind == AST_COMPARE)
        return first;
    const Expr *second =
        bind_comparison(compilation, COMPARE_LESS_OR_EQUAL, operands.items[0], operands.items[2], expr->place);
    return expr_logic(compilation->arena, EXPR_AND, EXPRS(first, second));
}

static const Expr *bind_node(Compilation *compilation, const Names *names, const AstExpr *expr) {
    switch (expr->kind) {
    case AST_NULL:
        return expr_null(compilation->arena, TYPE_NULL);
    case AST_BOOL:
        return expr_integer(compilation->arena, TYPE_BOOL, strcmp(expr->text, "true") == 0);
    case AST_NUMBER:
        return bind_number(compilation, expr);
    case AST_STRING:
        return expr_text(compilation->arena, expr->text);
    case AST_NAME:
        return bind_name(compilation, names, expr);
    case AST_PARAMETER:
        return bind_parameter(compilation, names, expr);
    case AST_CALL:
        return bind_call(compilation, names, expr);
    case AST_AND:
    case AST_OR:
    case AST_NOT:
        return bind_logic(compilation, names, expr);
    case AST_COMPARE:
    case AST_BETWEEN:
        return bind_test(compilation, names, expr);
    case AST_IS_NULL:
        return bind_is_null(compilation, names, expr->operands.items[0]);
    case AST_IN:
        return bind_in(compilation, names, expr);
    case AST_CASE:
        return bind_case(compilation, names, expr);
    case AST_CAST:
        return bind_cast(compilation, names, expr);
    case AST_AGGREGATE:
    case AST_FILTER:
        if (!names->place)
            return refuse(compilation, expr->place, "a new measure cannot stand here", "make it an item of a SELECT");
        return (expr->kind == AST_FILTER ? bind_filter : bind_aggregate)(compilation, names, expr);
    case AST_WINDOW:
        return bind_window(compilation, names, expr);
    case AST_INTERVAL:
        return refuse(compilation, expr->place, "an INTERVAL is not a value", "add it to a date or a time");
    case AST_STAR:
        return refuse(compilation, expr->place, "* is not a value", "to count rows, write * AGGREGATE COUNT");
    case AST_LIST:
    case AST_DICT:
        return refuse(compilation, expr->place, "a list or a dictionary is not one value",
                      "it can be a view's argument, and a list can follow IN");
    case AST_QUERY:
        break;
    }
    return bind_subquery(compilation, names, expr, NULL);
}

const Expr *bind_expr(Compilation *compilation, const Names *names, const AstExpr *expr) {
    const Expr *bound = bind_node(compilation, names, expr);
    if (bound && !names->takes_windows && expr_has_kind(bound, EXPR_WINDOW))
        return refuse(compilation, expr->place, "a window function cannot stand here",
                      "it goes in an item of a SELECT, in QUALIFY or in ORDER BY; to use its value anywhere else, read "
                      "that SELECT from another");
    if (!bound || (bound->size <= MOST_EXPR_SIZE && bound->depth <= MOST_NESTING))
        return bound;
    error_at(compilation->error, expr->place, ERROR_TOO_LARGE,
             "with its measures and parameters written out, the expression has more than %d parts or %d levels",
             MOST_EXPR_SIZE, MOST_NESTING);
    return NULL;
}

bool bind_each(Compilation *compilation, const Names *names, AstExprList exprs, ExprList *bound) {
    LIST_EACH(expr, exprs) {
        const Expr *one = bind_expr(compilation, names, expr);
        if (!one)
            return false;
        LIST_PUSH(compilation->arena, *bound, one);
    }
    return true;
}

const Expr *bind_as(Compilation *compilation, const Names *names, const AstExpr *expr, Type type, const char *what) {
    return coerce(compilation, bind_expr(compilation, names, expr), type, expr->place, what);
}

bool bind_conditions(Compilation *compilation, const Names *names, const AstExpr *expr, const char *what,
                     ExprList *conjuncts) {
    const Expr *condition = expr ? bind_as(compilation, names, expr, TYPE_BOOL, what) : NULL;
    Conjuncts all = {.list = *conjuncts};
    if (condition)
        conjuncts_add(compilation->arena, &all, condition);
    *conjuncts = all.list;
    return condition || !expr;
}
