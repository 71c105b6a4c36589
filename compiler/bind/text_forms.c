/* Calls on text and JSON that are put together from other functions. */
#include "base/functions/regex.h"
#include "compiler/bind/call_forms.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"

#include <glib.h>

enum { MOST_PATH_STEPS = 50 };

/* Each part that is not NULL, after a separator. */
static const Expr *separated(Arena *arena, const Expr *separator, const Expr *const *parts, size_t count) {
    if (count == 1)
        return expr_call_named(arena, "||", EXPRS(separator, expr_cast(arena, parts[0], TYPE_TEXT)));
    return expr_call_named(arena, "concat",
                           EXPRS(separated(arena, separator, parts, count / 2),
                                 separated(arena, separator, parts + count / 2, count - count / 2)));
}

/* concat_ws(s, a, b)   =>   substr(concat(s || a, s || b), length(s) + 1) */
static const Expr *bind_concat_ws(Compilation *compilation, const AstExpr *call, ExprList arguments) {
    Arena *arena = compilation->arena;
    if (arguments.count < 2)
        return refuse_count(compilation, call, "a separator and at least one value");
    const Expr *separator = coerce(compilation, arguments.items[0], TYPE_TEXT, call->place, "the separator");
    if (!separator)
        return NULL;
    const Expr *all = separated(arena, separator, arguments.items + 1, arguments.count - 1);
    const Expr *start = expr_call_named(
        arena, "+", EXPRS(expr_call_named(arena, "length", EXPRS(separator)), expr_integer(arena, TYPE_INT, 1)));
    if (arguments.count == 2)
        all = expr_coalesce(arena, all, expr_text(arena, ""));
    return expr_call_named(arena, "substr", EXPRS(all, start));
}

/* One step at a time; only the last may give text. */
static const Expr *bind_extract_path(Compilation *compilation, const AstExpr *call, const char *name,
                                     ExprList arguments) {
    if (arguments.count < 2 || arguments.count > MOST_PATH_STEPS + 1)
        return refuse_count(compilation, call, "a JSON text and then from 1 to 50 keys");
    const Expr *part = arguments.items[0];
    for (size_t i = 1; i < arguments.count; i++)
        part = resolve_call(compilation, i + 1 < arguments.count ? "json_extract_path" : name, name,
                            EXPRS(part, expr_cast(compilation->arena, arguments.items[i], TYPE_TEXT)), call->place);
    return part;
}

/* After the opening quote. Only \" and \\ are escapes. */
static const Expr *take_quoted_key(Arena *arena, const char **at) {
    char *key = arena_zeroed(arena, strlen(*at) + 1), *end = key;
    for (; **at != '"'; ++*at) {
        bool is_escaped = **at == '\\';
        *at += is_escaped;
        if (!**at || (is_escaped && **at != '"' && **at != '\\'))
            return NULL;
        *end++ = **at;
    }
    ++*at;
    return expr_text(arena, key);
}

/* step: .key | ."any key" | [0] | [last] */
static const Expr *take_step(Arena *arena, const char **at) {
    const char *start = *at + 1;
    if (g_str_has_prefix(*at, "[last]")) {
        *at += strlen("[last]");
        return expr_integer(arena, TYPE_INT, -1);
    }
    if (**at == '[') {
        size_t digits = strspn(start, "0123456789");
        if (!digits || digits > 9 || start[digits] != ']')
            return NULL;
        *at = start + digits + 1;
        return expr_integer(arena, TYPE_INT, g_ascii_strtoll(start, NULL, 10));
    }
    if (**at != '.')
        return NULL;
    *at = start + (*start == '"');
    if (*start == '"')
        return take_quoted_key(arena, at);
    while (g_ascii_isalnum(**at) || **at == '_' || **at & 0x80)
        ++*at;
    return *at > start ? expr_text(arena, arena_strndup(arena, start, *at - start)) : NULL;
}

/* json_value(d, '$.a[0]')   =>   json_value(d -> 'a' -> 0) */
static const Expr *bind_json_value(Compilation *compilation, const AstExpr *call, ExprList arguments) {
    Arena *arena = compilation->arena;
    if (arguments.count != 2 || expr_has_columns(arguments.items[1]))
        return refuse_count(compilation, call, "a JSON text and then a fixed path, such as '$.items[0].price'");
    const Expr *part = coerce(compilation, arguments.items[0], TYPE_TEXT, call->place, "the JSON");
    const char *path = part ? decide_text(compilation, call, arguments.items[1], "the path", "$") : NULL;
    if (!path)
        return NULL;
    bool is_sound = *path == '$';
    const char *at = path + is_sound;
    for (int steps = 0; is_sound && *at; steps++) {
        const Expr *step = take_step(arena, &at);
        is_sound = step && steps < MOST_PATH_STEPS;
        part = is_sound ? expr_call_named(arena, "->", EXPRS(part, step)) : NULL;
    }
    if (is_sound)
        return expr_call_named(arena, "json_value", EXPRS(part));
    error_at(compilation->error, call->place, arguments.items[1]->kind == EXPR_CONSTANT ? ERROR_MODEL : ERROR_PARAMETER,
             "cannot read the JSON path \"%s\"", path);
    error_hint(compilation->error, "write $ and then up to 50 steps: .key, .\"any key\", [0] or [last]");
    return NULL;
}

/* The flags are the first TEXT after the pattern and any replacement. Those that the rows supply count as none. */
static const Expr *flags_of(Compilation *compilation, const Expr *call) {
    const char *name = call->function->name;
    for (size_t i = g_str_equal(name, "regexp_replace") ? 3 : 2; i < call->operands.count; i++) {
        const Expr *flags = call->operands.items[i];
        if (call->function->arguments[i] == TYPE_TEXT)
            return expr_is_known_early(flags) && !input_is_open(compilation, flags) ? flags
                                                                                    : expr_text(compilation->arena, "");
    }
    return expr_text(compilation->arena, "");
}

/* A parameter that is no sound pattern stays in the engine, which says what is wrong with it if a row needs it. */
static const Expr *bind_regex(Compilation *compilation, const AstExpr *call, const char *name, ExprList arguments) {
    Arena *arena = compilation->arena;
    bool is_negated = *name == '!';
    const Expr *bound = resolve_call(compilation, name + is_negated, name, arguments, call->place);
    const Function *in_engine = bound && bound->kind == EXPR_CALL ? regex_in_engine(bound->function) : NULL;
    if (in_engine) {
        const Expr *pattern = bound->operands.items[1];
        Value stays = {0};
        const Expr *test = expr_call(arena, &regex_is_refused, EXPRS(pattern, flags_of(compilation, bound)));
        if (expr_is_known_early(pattern) && !input_is_open(compilation, pattern) &&
            !input_decide(compilation, test, call->place, &stays))
            return NULL;
        if (!stays.is_null && stays.integer)
            bound = expr_call(arena, in_engine, bound->operands);
    }
    return is_negated ? expr_not(arena, bound) : bound;
}

bool bind_text_form(Compilation *compilation, const AstExpr *call, const char *name, ExprList arguments,
                    const Expr **bound) {
    static const char *const of_patterns[] = {
        "~", "~*", "!~", "!~*", "regexp_like", "regexp_count", "regexp_substr", "regexp_replace", "substring", NULL};
    if (g_strv_contains(of_patterns, name))
        *bound = bind_regex(compilation, call, name, arguments);
    else if (g_str_equal(name, "concat_ws"))
        *bound = bind_concat_ws(compilation, call, arguments);
    else if (g_str_equal(name, "json_extract_path") || g_str_equal(name, "json_extract_path_text"))
        *bound = bind_extract_path(compilation, call, name, arguments);
    else if (g_str_equal(name, "json_value"))
        *bound = bind_json_value(compilation, call, arguments);
    else
        return false;
    return true;
}
