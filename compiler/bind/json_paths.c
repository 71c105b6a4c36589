/* Paths into JSON, in their three forms. Each becomes a call for each step. */
#include "compiler/bind/call_forms.h"
#include "compiler/bind/coerce.h"
#include "compiler/bind/expression.h"
#include "compiler/bind/inputs.h"

#include <glib.h>

enum { MOST_PATH_STEPS = 50 };

#define SPACES " \t\n\r\f\v"

typedef struct {
    const char *example, *rule;
} PathForm;

static const PathForm dotted = {"$.items[0].price",
                                "write $ and then up to 50 steps: .key, .\"any key\", [0] or [last]"};
static const PathForm listed = {"{items,0,price}",
                                "write up to 50 keys or positions in braces: {items, 0, \"any key\"}"};

/* The second of two arguments, which must name no column. The first is the document. */
static const char *fixed_path(Compilation *compilation, const AstExpr *call, ExprList arguments, const PathForm *form,
                              const Expr **document) {
    if (arguments.count != 2 || expr_has_columns(arguments.items[1])) {
        refuse_count(
            compilation, call,
            arena_printf(compilation->arena, "a JSON text and then a fixed path, such as '%s'", form->example));
        return NULL;
    }
    *document = coerce(compilation, arguments.items[0], TYPE_TEXT, call->place, "the JSON");
    return *document ? decide_text(compilation, call, arguments.items[1], "the path", form->example) : NULL;
}

/* A NULL one gives NULL, and any other an error. */
static const Expr *unread_path(Compilation *compilation, const AstExpr *call, ExprList arguments, const PathForm *form,
                               const char *path) {
    Arena *arena = compilation->arena;
    Value is_null;
    if (!input_decide(compilation, expr_is_null(arena, expr_cast(arena, arguments.items[1], TYPE_TEXT)), call->place,
                      &is_null))
        return NULL;
    if (is_null.integer)
        return expr_null(arena, TYPE_TEXT);
    error_at(compilation->error, call->place, arguments.items[1]->kind == EXPR_CONSTANT ? ERROR_MODEL : ERROR_PARAMETER,
             "cannot read the JSON path \"%s\"", path);
    error_hint(compilation->error, "%s", form->rule);
    return NULL;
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
    const Expr *part = NULL;
    const char *path = fixed_path(compilation, call, arguments, &dotted, &part);
    if (!path)
        return NULL;
    bool is_sound = *path == '$';
    const char *at = path + is_sound;
    for (int steps = 0; is_sound && *at; steps++) {
        const Expr *step = take_step(arena, &at);
        is_sound = step && steps < MOST_PATH_STEPS;
        part = is_sound ? expr_call_named(arena, "->", EXPRS(part, step)) : NULL;
    }
    return is_sound ? expr_call_named(arena, "json_value", EXPRS(part))
                    : unread_path(compilation, call, arguments, &dotted, path);
}

/* key: "any key" | a run without {}," or \, less the spaces around it. As in PostgreSQL's arrays, a bare null is NULL.
 */
static const Expr *take_listed_key(Arena *arena, const char **at) {
    *at += strspn(*at, SPACES);
    if (**at == '"') {
        ++*at;
        const Expr *key = take_quoted_key(arena, at);
        *at += strspn(*at, SPACES);
        return key;
    }
    size_t length = strcspn(*at, "{},\"\\");
    const char *key = g_strchomp(arena_strndup(arena, *at, length));
    *at += length;
    return !*key ? NULL : g_ascii_strcasecmp(key, "null") == 0 ? expr_null(arena, TYPE_TEXT) : expr_text(arena, key);
}

/* path: {} | {key, …} */
static bool add_listed_keys(Arena *arena, const char *path, ExprList *keys) {
    const char *at = g_strstrip(arena_strdup(arena, path));
    if (*at != '{')
        return false;
    if (g_str_equal(at + 1 + strspn(at + 1, SPACES), "}"))
        return true;
    for (int steps = 0; steps == 0 || (*at == ',' && steps < MOST_PATH_STEPS); steps++) {
        at++;
        const Expr *key = take_listed_key(arena, &at);
        if (!key)
            return false;
        LIST_PUSH(arena, *keys, key);
    }
    return g_str_equal(at, "}");
}

/* d #>> '{a,0}'   =>   json_extract_path_text(d, 'a', '0') */
static const Expr *bind_listed_path(Compilation *compilation, const AstExpr *call, bool gives_text,
                                    ExprList arguments) {
    Arena *arena = compilation->arena;
    const Expr *document = NULL;
    const char *path = fixed_path(compilation, call, arguments, &listed, &document);
    if (!path)
        return NULL;
    ExprList operands = {0};
    LIST_PUSH(arena, operands, document);
    if (!add_listed_keys(arena, path, &operands))
        return unread_path(compilation, call, arguments, &listed, path);
    if (operands.count > 1)
        return bind_extract_path(compilation, call, gives_text ? "json_extract_path_text" : "json_extract_path",
                                 operands);
    /* The whole is the one element of an array, once json_typeof has refused such text as 1,2. */
    const Expr *opened = expr_call_named(arena, "||", EXPRS(expr_text(arena, "["), document));
    const Expr *array = expr_call_named(arena, "||", EXPRS(opened, expr_text(arena, "]")));
    return expr_when(arena, expr_is_not_null(arena, expr_call_named(arena, "json_typeof", EXPRS(document))),
                     expr_call_named(arena, gives_text ? "->>" : "->", EXPRS(array, expr_integer(arena, TYPE_INT, 0))));
}

bool bind_json_path(Compilation *compilation, const AstExpr *call, const char *name, ExprList arguments,
                    const Expr **bound) {
    if (g_str_equal(name, "json_extract_path") || g_str_equal(name, "json_extract_path_text"))
        *bound = bind_extract_path(compilation, call, name, arguments);
    else if (g_str_equal(name, "json_value"))
        *bound = bind_json_value(compilation, call, arguments);
    else if (g_str_equal(name, "#>") || g_str_equal(name, "#>>"))
        *bound = bind_listed_path(compilation, call, g_str_equal(name, "#>>"), arguments);
    else
        return false;
    return true;
}
