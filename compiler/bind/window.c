/* `f(…) OVER (…)`, over the FROM's rows. The merge then says it over the merged ones. */
#include "compiler/window.h"

#include "base/names.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"
#include "compiler/bind/interval.h"

#include <glib.h>

static WindowFunction find_window(const char *name) {
    WindowFunction function = WINDOW_ROW_NUMBER;
    while (function < WINDOW_FUNCTION_COUNT && !names_match(window_name(function), name))
        function++;
    return function;
}

bool is_only_a_window(const char *name) {
    return find_window(name) < WINDOW_COUNT;
}

static bool refuse_function(Compilation *compilation, const AstExpr *call) {
    bool is_named = call->kind == AST_CALL && !call->qualifier.text;
    error_at(compilation->error, call->place, ERROR_MODEL, "%s is not a window function",
             is_named ? call->name.text : "this");
    return error_hint(
        compilation->error,
        "OVER follows row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead, first_value, "
        "last_value, nth_value, sum, avg, min, max or count");
}

static const Expr *bind_typed(Compilation *compilation, const Names *names, const AstExpr *expr) {
    const Expr *bound = bind_expr(compilation, names, expr);
    return unify(compilation, &bound, 1, expr->place, "a window") ? bound : NULL;
}

static bool check_count(Compilation *compilation, const Expr *count, int64_t least, Place place, const char *what) {
    Arena *arena = compilation->arena;
    Value is_enough;
    if (!count)
        return false;
    if (expr_has_columns(count))
        return error_at(compilation->error, place, ERROR_MODEL, "%s must be a constant or a parameter", what);
    if (input_is_open(compilation, count) && !expr_is_null_constant(count))
        return true;
    const Expr *bound = expr_cast(arena, expr_integer(arena, TYPE_INT, least), count->type);
    if (!input_decide(compilation, expr_compare(arena, COMPARE_GREATER_OR_EQUAL, count, bound), place, &is_enough))
        return false;
    return (!is_enough.is_null && is_enough.integer) ||
           error_at(compilation->error, place, expr_has_kind(count, EXPR_SLOT) ? ERROR_PARAMETER : ERROR_MODEL,
                    "%s must be %s", what, least ? "1 or more" : "neither NULL nor negative");
}

static bool bind_time_distance(Compilation *compilation, const Names *names, const AstExpr *distance, Type along,
                               Edge *edge) {
    const Expr *zero = expr_integer(compilation->arena, TYPE_INT, 0), *parts[] = {zero, zero, zero};
    /* As in PostgreSQL, text here is an INTERVAL. */
    AstExpr spelled = {.kind = AST_INTERVAL, .place = distance->place, .text = distance->text};
    distance = distance->kind == AST_STRING ? &spelled : distance;
    if (!is_interval(distance) && along != TYPE_DATE)
        return error_at(compilation->error, distance->place, ERROR_MODEL, "along a %s, a distance is an INTERVAL",
                        type_name(along));
    if (!is_interval(distance))
        parts[INTERVAL_DAYS] = bind_as(compilation, names, distance, TYPE_INT, "a number of days");
    else if (!bind_interval(compilation, names, distance, 1, parts))
        return false;
    for (size_t i = 0; i < INTERVAL_PARTS; i++)
        LIST_PUSH(compilation->arena, edge->distance, parts[i]);
    return true;
}

static bool counts_days(Edge edge) {
    return edge.distance.count &&
           !(expr_is_zero(edge.distance.items[INTERVAL_MONTHS]) && expr_is_zero(edge.distance.items[INTERVAL_DAYS]));
}

/* Brings the one sort key and the distances to types that can be added. */
static bool bind_range(Compilation *compilation, const Names *names, const AstExpr *expr, Window *window) {
    Arena *arena = compilation->arena;
    Type along = window->order.count == 1 ? window->order.items[0].expr->type : TYPE_NULL;
    if (!type_is_number(along) && !type_is_time(along))
        return error_at(compilation->error, expr->place, ERROR_MODEL,
                        "a RANGE with a distance needs an ORDER BY of one number, date or time");
    const Expr **key = &window->order.items[0].expr, *numbers[] = {*key, *key, *key};
    for (size_t i = 0; i < 2; i++) {
        const AstExpr *distance = expr->window->edges[i].distance;
        if (distance && type_is_number(along))
            numbers[i] = bind_expr(compilation, names, distance);
        else if (distance && !bind_time_distance(compilation, names, distance, along, &window->edges[i]))
            return false;
    }
    if (!unify(compilation, numbers, 3, expr->place, "a RANGE and its ORDER BY"))
        return false;
    /* PostgreSQL would count a TIMESTAMPTZ's days in its session's zone, so they go by the time on the request's clock.
     */
    bool is_by_clock = along == TYPE_DATE ||
                       (along == TYPE_TIMESTAMPTZ && (counts_days(window->edges[0]) || counts_days(window->edges[1])));
    *key = is_by_clock ? expr_cast(arena, *key, TYPE_TIMESTAMP) : numbers[2];
    for (size_t i = 0; i < 2; i++)
        if (expr->window->edges[i].distance && type_is_number(along))
            LIST_PUSH(arena, window->edges[i].distance, numbers[i]);
    return true;
}

static bool bind_frame(Compilation *compilation, const Names *names, const AstExpr *expr, Window *window) {
    const AstEdge *edges = expr->window->edges;
    window->unit = expr->window->unit;
    if (window->unit == FRAME_GROUPS && !window->order.count)
        return error_at(compilation->error, expr->place, ERROR_MODEL, "a frame of GROUPS needs an ORDER BY");
    if (window->unit == FRAME_RANGE && (edges[0].distance || edges[1].distance) &&
        !bind_range(compilation, names, expr, window))
        return false;
    for (size_t i = 0; i < 2; i++) {
        window->edges[i].kind = edges[i].kind;
        if (edges[i].distance && window->unit != FRAME_RANGE)
            LIST_PUSH(compilation->arena, window->edges[i].distance,
                      bind_as(compilation, names, edges[i].distance, TYPE_INT, "a frame's distance"));
        LIST_EACH(part, window->edges[i].distance)
            if (!check_count(compilation, part, 0, edges[i].distance->place, "a frame's distance"))
                return false;
    }
    return true;
}

static bool bind_over(Compilation *compilation, const Names *names, const AstExpr *expr, Window *window) {
    LIST_EACH(part, expr->operands) {
        LIST_PUSH(compilation->arena, window->partition, bind_typed(compilation, names, part));
        if (!window->partition.items[part_index])
            return false;
    }
    LIST_EACH(key, expr->window->order) {
        LIST_PUSH(compilation->arena, window->order,
                  (SortKey){bind_typed(compilation, names, key.expr), key.descending, key.nulls_first});
        if (!window->order.items[key_index].expr)
            return false;
    }
    return bind_frame(compilation, names, expr, window);
}

static const Expr *call_with(Arena *arena, Window window, WindowFunction function, ExprList arguments) {
    window.function = function;
    window.arguments = arguments;
    if (function < WINDOW_FIRST_VALUE)
        window = window_so_far(function, arguments, window.partition, window.order);
    return window_pack(arena, window);
}

static const Expr *bind_shifted(Compilation *compilation, const Names *names, const AstExpr *call, Window window) {
    Arena *arena = compilation->arena;
    AstExprList operands = call->operands;
    const Expr *values[] = {bind_expr(compilation, names, operands.items[0]), expr_null(arena, TYPE_NULL)};
    const Expr *distance = operands.count > 1 && values[0]
                               ? bind_as(compilation, names, operands.items[1], TYPE_INT, "the distance")
                               : expr_integer(arena, TYPE_INT, 1);
    if (operands.count > 2 && values[0] && distance)
        values[1] = bind_expr(compilation, names, operands.items[2]);
    bool is_integer = are_integers(compilation, EXPRS(values[0], values[1]));
    if (!distance || !unify(compilation, values, 2, call->place, "the value and its default"))
        return NULL;
    const Expr *shifted = call_with(arena, window, window.function, EXPRS(values[0], distance));
    if (operands.count < 3)
        return shifted;
    const Expr *is_there =
        call_with(arena, window, window.function, EXPRS(expr_integer(arena, TYPE_BOOL, true), distance));
    const Expr *takes_value = expr_logic(arena, EXPR_OR, EXPRS(is_there, expr_is_null(arena, distance)));
    Expr shape = {.kind = EXPR_CASE, .type = shifted->type};
    return whole_if(arena, is_integer, expr_build(arena, shape, EXPRS(takes_value, shifted, values[1])));
}

/* `filter` may be NULL. */
static const Expr *bind_aggregated(Compilation *compilation, const Names *names, const AstExpr *call,
                                   const AstExpr *filter, Window window) {
    Arena *arena = compilation->arena;
    const AstExpr *operand = call->operands.items[0];
    bool counts_rows = window.function == WINDOW_COUNT && operand->kind == AST_STAR && !operand->qualifier.text;
    if (counts_rows && !filter)
        return call_with(arena, window, WINDOW_COUNT, (ExprList){0});
    const Expr *argument = counts_rows ? expr_integer(arena, TYPE_INT, 1) : bind_expr(compilation, names, operand);
    if (argument && argument->type == TYPE_NULL)
        argument = expr_null(arena, window.function == WINDOW_SUM ? TYPE_INT : TYPE_TEXT);
    bool is_integer = argument && (argument->type == TYPE_INT || is_whole(argument));
    if (argument && filter)
        argument = whole_if(arena, is_integer,
                            expr_when(arena, bind_as(compilation, names, filter, TYPE_BOOL, "FILTER"), argument));
    if (!argument || window.function != WINDOW_SUM)
        return call_with(arena, window, window.function, EXPRS(argument));
    if (!type_is_number(argument->type)) {
        error_at(compilation->error, call->place, ERROR_MODEL, "%s needs numbers, not %s", call->name.text,
                 type_name(argument->type));
        return NULL;
    }
    const Expr *widened = whole_if(arena, is_integer, expr_cast(arena, argument, MAX(argument->type, TYPE_DECIMAL)));
    const Expr *sum = call_with(arena, window, WINDOW_SUM, EXPRS(widened));
    if (!names_match(call->name.text, "avg"))
        return sum;
    const Expr *count = call_with(arena, window, WINDOW_COUNT, EXPRS(argument));
    return expr_call_named(arena, "/", EXPRS(expr_cast(arena, sum, TYPE_FLOAT), expr_cast(arena, count, TYPE_FLOAT)));
}

static const Expr *bind_plain(Compilation *compilation, const Names *names, const AstExpr *call, Window window) {
    ExprList arguments = {0};
    LIST_EACH(operand, call->operands) {
        bool is_count = window.function == WINDOW_NTILE || operand_index;
        const char *what = arena_printf(compilation->arena, "the n of %s", window_name(window.function));
        const Expr *argument =
            is_count ? bind_as(compilation, names, operand, TYPE_INT, what) : bind_typed(compilation, names, operand);
        if (!argument || (is_count && !check_count(compilation, argument, 1, operand->place, what)))
            return NULL;
        LIST_PUSH(compilation->arena, arguments, argument);
    }
    return call_with(compilation->arena, window, window.function, arguments);
}

static bool check_call(Compilation *compilation, const AstExpr *call, WindowFunction function, bool has_filter) {
    bool shifts = function == WINDOW_LAG || function == WINDOW_LEAD;
    size_t least = function < WINDOW_NTILE ? 0 : function == WINDOW_NTH_VALUE ? 2 : 1, count = call->operands.count;
    bool fits = count >= least && count <= (shifts ? 3 : least);
    LIST_EACH(keyword, call->names)
        fits &= !keyword.text;
    if (!fits)
        return error_at(compilation->error, call->place, ERROR_MODEL, "%s takes %s", call->name.text,
                        shifts ? "a value, and then perhaps a distance and a default"
                               : (const char *[]){"no arguments", "one argument", "two arguments"}[least]);
    return !has_filter || function >= WINDOW_COUNT ||
           error_at(compilation->error, call->place, ERROR_MODEL, "%s takes no FILTER", call->name.text);
}

const Expr *bind_window(Compilation *compilation, const Names *names, const AstExpr *expr) {
    const AstExpr *call = expr->subject, *filter = NULL;
    if (call->kind == AST_FILTER) {
        filter = call->operands.items[1];
        call = call->operands.items[0];
    }
    Window window = {.function = WINDOW_FUNCTION_COUNT};
    if (call->kind == AST_CALL && !call->qualifier.text)
        window.function = names_match(call->name.text, "avg") ? WINDOW_SUM : find_window(call->name.text);
    Names inner = *names;
    inner.takes_windows = false;
    bool is_sound = window.function == WINDOW_FUNCTION_COUNT ? refuse_function(compilation, call)
                                                             : check_call(compilation, call, window.function, filter);
    if (!is_sound || !bind_over(compilation, &inner, expr, &window))
        return NULL;
    bool shifts = window.function == WINDOW_LAG || window.function == WINDOW_LEAD;
    return shifts                            ? bind_shifted(compilation, &inner, call, window)
           : window.function >= WINDOW_COUNT ? bind_aggregated(compilation, &inner, call, filter, window)
                                             : bind_plain(compilation, &inner, call, window);
}
