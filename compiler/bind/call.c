/* Function calls and operators: overloads, and the calls whose form is special. */
#include "base/names.h"
#include "compiler/bind/call_forms.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/interval.h"
#include "compiler/bind/parameters.h"
#include "compiler/bind/udf.h"
#include "compiler/vocabulary.h"

#include <glib.h>

static const char *signature(Arena *arena, const char *name, const Type *types, size_t count) {
    if (!g_ascii_isalpha(name[0]) && count == 2)
        return arena_printf(arena, "%s %s %s", type_name(types[0]), name, type_name(types[1]));
    const char *listed = "";
    for (size_t i = 0; i < count; i++)
        listed = arena_printf(arena, "%.200s%s%s", listed, i ? ", " : "", type_name(types[i]));
    return arena_printf(arena, "%s(%s)", name, listed);
}

static void refuse_name(Compilation *compilation, const char *name, Place place) {
    NearestName nearest = {.wanted = name};
    StringList known = vocabulary_functions(compilation->arena);
    LIST_EACH(function, known)
        nearest_name_offer(&nearest, function);
    error_at(compilation->error, place, ERROR_MODEL, "there is no function \"%s\"", name);
    if (nearest.best)
        error_hint(compilation->error, "did you mean \"%s\"?", nearest.best);
}

static void refuse_arguments(Compilation *compilation, const char *name, const char *shown, ExprList arguments,
                             Place place) {
    Arena *arena = compilation->arena;
    size_t count = 0;
    const Function *const *overloads = function_overloads(name, &count);
    Type *types = ARENA_ARRAY(arena, Type, arguments.count);
    LIST_EACH(argument, arguments)
        types[argument_index] = is_whole(argument) ? TYPE_INT : argument->type;
    const char *forms = "";
    for (size_t i = 0; i < count; i++)
        forms = arena_printf(arena, "%s%s%s", forms, i ? ", " : "",
                             signature(arena, shown, overloads[i]->arguments, overloads[i]->argument_count));
    error_at(compilation->error, place, ERROR_MODEL, "there is no %s", signature(arena, shown, types, arguments.count));
    error_hint(compilation->error, "there is %s; CAST converts a value", forms);
    if (strcmp(name, "-") == 0 && arguments.count == 2 && type_is_time(types[0]) && type_is_time(types[1]))
        error_hint(compilation->error, "for the seconds between times, write extract(epoch FROM a - b); "
                                       "for other units, date_diff('hour', b, a)");
    explain_wrong_type(compilation, arguments);
}

/* Tries a pattern that is written in the view on an empty value, so that a wrong one is an error in the model, wherever
 * the view would run. */
static bool check_pattern(Compilation *compilation, const Function *function, ExprList arguments, Place place) {
    if (!(function->traits & FUNCTION_HAS_PATTERN) || arguments.count < 2 || arguments.items[1]->kind != EXPR_CONSTANT)
        return true;
    Value values[FUNCTION_MOST_ARGUMENTS] = {0}, result;
    LIST_EACH(argument, arguments) {
        if (argument_index && argument->kind == EXPR_CONSTANT)
            values[argument_index] = argument->constant;
        else if (argument->type == TYPE_TEXT)
            values[argument_index].text = text_of("");
        else if (argument->type == TYPE_INT)
            values[argument_index].integer = 1;
    }
    if (function_apply(function, values, &(Clock){.zone = time_zone_utc()}, compilation->arena, &result,
                       compilation->error))
        return true;
    return blame_model(compilation, place);
}

const Expr *resolve_call(Compilation *compilation, const char *name, const char *shown, ExprList arguments,
                         Place place) {
    size_t count = 0;
    const Function *const *overloads = function_overloads(name, &count);
    const Function *best = NULL;
    unsigned least = CANNOT_COERCE;
    LIST_EACH(argument, arguments)
        if (!argument)
            return NULL;
    for (size_t i = 0; i < count; i++) {
        if (overloads[i]->argument_count != arguments.count)
            continue;
        unsigned cost = 0;
        LIST_EACH(argument, arguments)
            cost += coercion_cost(compilation, argument, overloads[i]->arguments[argument_index]);
        if (cost < least) {
            least = cost;
            best = overloads[i];
        }
    }
    if (!best) {
        if (count)
            refuse_arguments(compilation, name, shown, arguments, place);
        else
            refuse_name(compilation, shown, place);
        return NULL;
    }
    ExprList converted = {0};
    LIST_EACH(argument, arguments)
        LIST_PUSH(compilation->arena, converted,
                  coerce(compilation, argument, best->arguments[argument_index], place, shown));
    const Expr *call = whole_if(compilation->arena, keeps_whole(best) && are_integers(compilation, arguments),
                                expr_call(compilation->arena, best, converted));
    return call && check_pattern(compilation, best, converted, place) ? call : NULL;
}

const Expr *refuse_count(Compilation *compilation, const AstExpr *call, const char *wanted) {
    error_at(compilation->error, call->place, ERROR_MODEL, "%s takes %s", call->name.text, wanted);
    return NULL;
}

static const Expr *bind_shift(Compilation *compilation, const Names *names, const AstExpr *call, size_t side) {
    const Expr *parts[INTERVAL_PARTS] = {0};
    const Expr *time = bind_expr(compilation, names, call->operands.items[!side]);
    if (!time ||
        !bind_interval(compilation, names, call->operands.items[side], call->name.text[0] == '-' ? -1 : 1, parts))
        return NULL;
    if (expr_is_zero(parts[INTERVAL_MICROS]) && coercion_cost(compilation, time, TYPE_DATE) != CANNOT_COERCE)
        return resolve_call(compilation, "add_interval", "+", EXPRS(time, parts[INTERVAL_MONTHS], parts[INTERVAL_DAYS]),
                            call->place);
    if (time->type != TYPE_TIMESTAMPTZ)
        time = coerce(compilation, time, TYPE_TIMESTAMP, call->place, "what an INTERVAL is added to");
    return expr_call_named(compilation->arena, "add_interval",
                           EXPRS(time, parts[INTERVAL_MONTHS], parts[INTERVAL_DAYS], parts[INTERVAL_MICROS]));
}

const char *decide_text(Compilation *compilation, const AstExpr *call, const Expr *expr, const char *what,
                        const char *usual) {
    const Expr *text = coerce(compilation, expr, TYPE_TEXT, call->place, what);
    Value chosen = {.text = text_of(usual)};
    if (!text || (!input_is_open(compilation, text) && !input_decide(compilation, text, call->place, &chosen)))
        return NULL;
    return chosen.is_null ? "" : arena_strndup(compilation->arena, chosen.text.bytes, chosen.text.length);
}

static const char *in_lower_case(Arena *arena, const char *name) {
    char *lower = arena_strdup(arena, name);
    for (char *at = lower; *at; at++)
        *at = g_ascii_tolower(*at);
    return lower;
}

/* The unit picks the function, and may decide the result's type. */
const Expr *bind_by_unit(Compilation *compilation, const AstExpr *call, const char *prefix, ExprList arguments) {
    Arena *arena = compilation->arena;
    if (arguments.count != 2 || expr_has_columns(arguments.items[0]))
        return refuse_count(compilation, call, "a unit, such as 'month', and then a date or a time");
    const Expr *unit = arguments.items[0];
    const char *chosen = decide_text(compilation, call, unit, "the unit", "day");
    if (!chosen)
        return NULL;
    const char *name = arena_printf(arena, "%s%s", prefix, in_lower_case(arena, chosen));
    size_t count = 0;
    function_overloads(name, &count);
    if (count)
        return resolve_call(compilation, name, call->name.text, EXPRS(arguments.items[1]), call->place);
    const Function *const *catalog = function_catalog(&count);
    const char *units = "";
    for (size_t i = 1; i < count; i++)
        if (g_str_has_prefix(catalog[i]->name, prefix) && strcmp(catalog[i]->name, catalog[i - 1]->name) != 0)
            units = arena_printf(arena, "%s%s%s", units, *units ? ", " : "", catalog[i]->name + strlen(prefix));
    error_at(compilation->error, call->place, unit->kind == EXPR_CONSTANT ? ERROR_MODEL : ERROR_PARAMETER,
             "%s has no unit \"%s\"", call->name.text, name + strlen(prefix));
    error_hint(compilation->error, "the units are %s", units);
    return NULL;
}

static const Expr *bind_cardinality(Compilation *compilation, const Names *names, const AstExpr *call) {
    Argument list = {0};
    if (call->operands.count == 1 && !argument_of(compilation, names->scope, call->operands.items[0], &list))
        return NULL;
    if (list.is_null || (list.scalar && list.scalar->type == TYPE_NULL))
        return expr_null(compilation->arena, TYPE_INT);
    if (list.kind != AST_PARAM_LIST)
        return refuse_count(compilation, call, "one list");
    return list.datum ? input_expr(compilation, (Slot){.kind = SLOT_LENGTH, .type = TYPE_INT}, list.datum)
                      : expr_integer(compilation->arena, TYPE_INT, (int64_t)list.elements.count);
}

static const Expr *refuse_sql_aggregate(Compilation *compilation, const AstExpr *call, const char *name) {
    const AstExpr *operand = call->operands.count ? call->operands.items[0] : NULL;
    const char *shown = operand && operand->kind == AST_NAME   ? operand->name.text
                        : operand && operand->kind == AST_STAR ? "*"
                                                               : "x";
    char *upper = g_ascii_strup(name, -1);
    error_at(compilation->error, call->place, ERROR_MODEL, "RVL has no %s(…): a column knows how it aggregates", upper);
    error_hint(compilation->error, "write %s AGGREGATE %s; if it is a measure already, just name it", shown, upper);
    g_free(upper);
    return NULL;
}

/* What to write for one of SQL's functions that RVL spells otherwise, or NULL. */
static const char *rvl_spelling(const char *name) {
    static const char *const spellings[][2] = {
        {"any", "x IN $list, x IN (SELECT …), or for the aggregate, x AGGREGATE ANY"},
        {"arg_max", "x AGGREGATE LAST BY k"},
        {"bool_and", "x AGGREGATE EVERY"},
        {"bool_or", "x AGGREGATE ANY"},
        {"every", "x AGGREGATE EVERY"},
        {"exists", "a SEMI JOIN b ON …, or ANTI JOIN for NOT EXISTS"},
        {"format", "concat(a, ' and ', b), with to_char for a number or a date"},
        {"max_by", "x AGGREGATE LAST BY k"},
        {"percentile", "x AGGREGATE PERCENTILE(0.95)"},
        {"percentile_cont", "x AGGREGATE PERCENTILE(0.95)"},
        {"stddev_samp", "x AGGREGATE STDDEV"},
        {"to_number", "CAST(translate(s, '$,', '') AS DECIMAL), which first drops the signs and separators"},
        {"var_samp", "(x AGGREGATE STDDEV) ^ 2"},
        {"variance", "(x AGGREGATE STDDEV) ^ 2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (strcmp(spellings[i][0], name) == 0)
            return spellings[i][1];
    return NULL;
}

/* For functions of any number of arguments, whose kernels take two. */
static const Expr *nest_pairs(Compilation *compilation, const char *name, const Expr **arguments, size_t count,
                              Place place) {
    if (count == 1)
        return arguments[0];
    const Expr *left = nest_pairs(compilation, name, arguments, count / 2, place);
    const Expr *right = nest_pairs(compilation, name, arguments + count / 2, count - count / 2, place);
    return resolve_call(compilation, name, name, EXPRS(left, right), place);
}

static const Expr *bind_bound_call(Compilation *compilation, const AstExpr *call, const char *name,
                                   ExprList arguments) {
    Arena *arena = compilation->arena;
    bool is_concat = strcmp(name, "concat") == 0, is_coalesce = strcmp(name, "coalesce") == 0;
    const Expr *form = NULL;
    if (bind_text_form(compilation, call, name, arguments, &form) ||
        bind_json_path(compilation, call, name, arguments, &form))
        return form;
    if (strcmp(name, "date_trunc") == 0)
        return bind_by_unit(compilation, call, "date_trunc_", arguments);
    if (strcmp(name, "extract") == 0 || strcmp(name, "date_part") == 0)
        return bind_by_unit(compilation, call, "extract_", arguments);
    if (strcmp(name, "nullif") == 0) {
        if (arguments.count != 2)
            return refuse_count(compilation, call, "two arguments");
        const Expr *value = arguments.items[0];
        const Expr *same = bind_comparison(compilation, COMPARE_EQUAL, value, arguments.items[1], call->place);
        if (!same || value->type == TYPE_NULL)
            return same ? value : NULL;
        return expr_build(arena, (Expr){.kind = EXPR_CASE, .type = value->type, .is_whole = is_whole(value)},
                          EXPRS(same, expr_null(arena, value->type), value));
    }
    if (is_concat || strcmp(name, "||") == 0)
        LIST_EACH(argument, arguments)
            arguments.items[argument_index] = expr_cast(arena, argument, TYPE_TEXT);
    if (!is_concat && !is_coalesce && strcmp(name, "greatest") != 0 && strcmp(name, "least") != 0)
        return resolve_call(compilation, name, name, arguments, call->place);
    if (!arguments.count)
        return refuse_count(compilation, call, "at least one argument");
    if (is_concat && arguments.count == 1)
        LIST_PUSH(arena, arguments, expr_null(arena, TYPE_TEXT));
    bool is_integer = are_integers(compilation, arguments);
    if (!unify(compilation, arguments.items, arguments.count, call->place, name))
        return NULL;
    Expr first_known = {.kind = EXPR_COALESCE, .type = arguments.items[0]->type};
    return whole_if(arena, is_integer,
                    is_coalesce && arguments.count > 1
                        ? expr_build(arena, first_known, arguments)
                        : nest_pairs(compilation, name, arguments.items, arguments.count, call->place));
}

const Expr *bind_call(Compilation *compilation, const Names *names, const AstExpr *call) {
    static const char *const sql_aggregates[] = {"sum", "count", "min", "max", "avg", "median", "stddev", NULL};
    const char *name = in_lower_case(compilation->arena, call->name.text);
    if (call->qualifier.text)
        return bind_udf_call(compilation, names, call, UDF_SCALAR);
    LIST_EACH(keyword, call->names)
        if (keyword.text)
            return refuse_count(compilation, call, "its arguments by position");
    if (is_only_a_window(name))
        return refuse_count(compilation, call, "a window: write OVER (…) after it");
    if (g_strv_contains(sql_aggregates, name))
        return refuse_sql_aggregate(compilation, call, name);
    const char *spelling = rvl_spelling(name);
    if (spelling) {
        error_at(compilation->error, call->place, ERROR_MODEL, "there is no function \"%s\"", name);
        error_hint(compilation->error, "write %s", spelling);
        return NULL;
    }
    if (strcmp(name, "cardinality") == 0)
        return bind_cardinality(compilation, names, call);
    if ((is_operator(call, "+", 2) || is_operator(call, "-", 2)) && is_interval(call->operands.items[1]))
        return bind_shift(compilation, names, call, 1);
    if (is_operator(call, "+", 2) && is_interval(call->operands.items[0]))
        return bind_shift(compilation, names, call, 0);
    const Expr *form = NULL;
    if (bind_time_form(compilation, names, call, name, &form))
        return form;
    ExprList arguments = {0};
    return bind_each(compilation, names, call->operands, &arguments)
               ? bind_bound_call(compilation, call, name, arguments)
               : NULL;
}
