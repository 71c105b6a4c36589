/* Type names, and the places that take one. */
#include "base/names.h"
#include "rvl/build.h"

#include <glib.h>

enum { MOST_PRECISION = 38 };

static const struct {
    const char *name;
    Type type;
} types[] = {
    {"BOOL", TYPE_BOOL},
    {"BOOLEAN", TYPE_BOOL},
    {"INT", TYPE_INT},
    {"INTEGER", TYPE_INT},
    {"BIGINT", TYPE_INT},
    {"SMALLINT", TYPE_INT},
    {"INT2", TYPE_INT},
    {"INT4", TYPE_INT},
    {"INT8", TYPE_INT},
    {"INT64", TYPE_INT},
    {"DECIMAL", TYPE_DECIMAL},
    {"NUMERIC", TYPE_DECIMAL},
    {"FLOAT", TYPE_FLOAT},
    {"DOUBLE", TYPE_FLOAT},
    {"REAL", TYPE_FLOAT},
    {"FLOAT4", TYPE_FLOAT},
    {"FLOAT8", TYPE_FLOAT},
    {"FLOAT64", TYPE_FLOAT},
    {"TEXT", TYPE_TEXT},
    {"VARCHAR", TYPE_TEXT},
    {"STRING", TYPE_TEXT},
    {"DATE", TYPE_DATE},
    {"TIMESTAMP", TYPE_TIMESTAMP},
    {"DATETIME", TYPE_TIMESTAMP},
    {"TIMESTAMPTZ", TYPE_TIMESTAMPTZ},
};

static bool is_plain(TypeSyntax syntax, const char *name) {
    return !syntax.precision && g_ascii_strcasecmp(syntax.name.text, name) == 0;
}

Type type_spelled(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_ascii_strcasecmp(name, types[i].name) == 0)
            return types[i].type;
    return TYPE_NULL;
}

static void refuse_type(Parser *parser, AstName name) {
    NearestName nearest = {.wanted = name.text};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        nearest_name_offer(&nearest, types[i].name);
    const char *hint = g_ascii_strncasecmp(name.text, "json", strlen("json")) == 0 ? "JSON is TEXT, and needs no cast"
                       : nearest.best
                           ? arena_printf(parser->arena, "did you mean %s?", nearest.best)
                           : "the types are BOOL, INT, DECIMAL, FLOAT, TEXT, DATE, TIMESTAMP and TIMESTAMPTZ; "
                             "if this is no type, a comma, an operator or AS may be missing before it";
    parser_fail(parser, name.place, hint, "unknown type \"%s\"", name.text);
}

AstType build_type(Parser *parser, TypeSyntax syntax) {
    AstType type = {type_spelled(syntax.name.text), -1, -1};
    guint64 precision = 0, scale = 0;
    if (type.type == TYPE_NULL)
        refuse_type(parser, syntax.name);
    if (!syntax.precision || (type.type == TYPE_TEXT && !syntax.scale))
        return type;
    if (type.type != TYPE_DECIMAL)
        parser_fail(parser, syntax.name.place, "leave the parentheses out", "%s takes no precision", syntax.name.text);
    else if (g_ascii_string_to_unsigned(syntax.precision, 10, 1, MOST_PRECISION, &precision, NULL) &&
             (!syntax.scale || g_ascii_string_to_unsigned(syntax.scale, 10, 0, precision, &scale, NULL)))
        return (AstType){TYPE_DECIMAL, (int)precision, (int)scale};
    else
        parser_fail(parser, syntax.name.place, "write it as in DECIMAL(12, 2)",
                    "a DECIMAL has a precision from 1 to %d, and a scale from 0 to its precision", MOST_PRECISION);
    return type;
}

AstExpr *build_cast(Parser *parser, Place place, AstExpr *operand, TypeSyntax syntax) {
    if (operand->kind == AST_STRING && is_plain(syntax, "interval"))
        return build_text(parser, AST_INTERVAL, place, operand->text);
    AstExpr *cast = build_node(parser, AST_CAST, place, operand, NULL);
    cast->type = build_type(parser, syntax);
    /* PostgreSQL would cut the text there, so the length cannot just be passed over. */
    if (cast->type.type == TYPE_TEXT && syntax.precision)
        parser_fail(parser, syntax.name.place, "cast to TEXT, and shorten that with left(text, n)",
                    "a cast to text takes no length");
    return cast;
}

AstExpr *build_typed_literal(Parser *parser, AstName type, AstName string) {
    if (type_spelled(type.text) == TYPE_NULL)
        parser_fail(parser, string.place,
                    "only a type may stand there, as in DATE '2026-01-31'; an operator or a comma may be missing",
                    "a string cannot follow \"%s\"", type.text);
    return build_cast(parser, type.place, build_text(parser, AST_STRING, string.place, string.text),
                      (TypeSyntax){.name = type});
}

void build_param(Parser *parser, Span span, AstName name, TypeSyntax syntax, bool is_list, AstNameList choices,
                 AstExpr *fallback) {
    AstParam param = {
        .name = name, .type = {TYPE_NULL, -1, -1}, .choices = choices, .fallback = fallback, .doc = span.doc};
    param.kind = is_plain(syntax, "dict")     ? AST_PARAM_DICT
                 : is_plain(syntax, "column") ? AST_PARAM_COLUMN
                 : is_plain(syntax, "table")  ? AST_PARAM_TABLE
                 : is_list                    ? AST_PARAM_LIST
                                              : AST_PARAM_SCALAR;
    if (param.kind == AST_PARAM_SCALAR || param.kind == AST_PARAM_LIST)
        param.type = build_type(parser, syntax);
    else if (is_list)
        parser_fail(parser, syntax.name.place, "a list holds scalars, as in INT[]", "there are no lists of %s",
                    syntax.name.text);
    if (choices.count && param.kind != AST_PARAM_COLUMN)
        parser_fail(parser, syntax.name.place, "write it as in: split COLUMN IN (device, region)",
                    "only a COLUMN parameter lists its choices");
    LIST_PUSH(parser->arena, parser->view->params, param);
}
