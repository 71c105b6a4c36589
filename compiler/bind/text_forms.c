/* Calls on text that are put together from other functions. */
#include "base/functions/regex.h"
#include "compiler/bind/call_forms.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"

#include <glib.h>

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
    else
        return false;
    return true;
}
