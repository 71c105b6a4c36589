#include "rvl/build.h"

#include <glib.h>

/* Items nest, so whole copies of their text could take far more memory than the file. */
enum { MOST_SOURCE_TEXT_CHARACTERS = 1000 };

AstQuery *build_query(Parser *parser, AstQueryKind kind, Place place) {
    AstQuery *query = ARENA_NEW(parser->arena, AstQuery);
    *query = (AstQuery){.kind = kind, .place = place};
    return query;
}

AstQuery *build_as_query(Parser *parser, AstExpr *expr) {
    if (expr->kind == AST_QUERY)
        return expr->query;
    bool is_call = expr->kind == AST_CALL && !strchr("+-*/%^|", parser->file->text[expr->place.offset]);
    if (expr->kind != AST_NAME && !is_call && expr->kind != AST_PARAMETER)
        parser_fail(parser, expr->place, "write a SELECT, or the name of a table or a view",
                    "expected a query, but found an expression");
    AstQuery *query = build_query(parser, AST_QUERY_REFERENCE, expr->place);
    query->reference = expr;
    return query;
}

AstExpr *build_as_expr(Parser *parser, AstQuery *query) {
    AstExpr *expr = build_text(parser, AST_QUERY, query->place, NULL);
    expr->query = query;
    return expr;
}

AstQuery *build_union(Parser *parser, AstQuery *query, AstQuery *branch, bool distinct) {
    if (!query)
        query = build_query(parser, AST_QUERY_UNION, branch->place);
    LIST_PUSH(parser->arena, query->branches, branch);
    query->distinct |= distinct;
    return query;
}

AstQuery *build_if(Parser *parser, Place place, AstExpr *condition, AstQuery *then, AstQuery *otherwise) {
    AstQuery *query = build_query(parser, AST_QUERY_IF, place);
    query->condition = condition;
    LIST_PUSH(parser->arena, query->branches, then);
    LIST_PUSH(parser->arena, query->branches, otherwise);
    return query;
}

AstQuery *build_slice(Parser *parser, AstExpr *limit, AstExpr *offset) {
    AstQuery *tail = build_query(parser, AST_QUERY_UNION, (Place){0});
    tail->limit = limit;
    tail->offset = offset;
    return tail;
}

AstQuery *build_tail(Parser *parser, AstQuery *query, AstQuery *tail) {
    bool has_room =
        (query->kind == AST_QUERY_SELECT || query->kind == AST_QUERY_UNION) && !query->limit && !query->offset;
    if (!has_room)
        query = build_union(parser, NULL, query, false);
    if (tail->order.count)
        query->order = tail->order;
    query->limit = tail->limit;
    query->offset = tail->offset;
    return query;
}

AstQuery *build_select_star(Parser *parser, AstFrom *from) {
    AstQuery *query = build_query(parser, AST_QUERY_SELECT, from->place);
    AstItem star = {.expr = build_text(parser, AST_STAR, from->place, NULL), .source_text = "*"};
    LIST_PUSH(parser->arena, query->items, star);
    query->from = from;
    return query;
}

AstFrom *build_input(Parser *parser, Place place, AstQuery *query, AstName alias) {
    AstFrom *from = ARENA_NEW(parser->arena, AstFrom);
    *from = (AstFrom){.place = place, .query = query, .alias = alias};
    return from;
}

AstExpr *build_filtered(Parser *parser, AstExpr *reference) {
    AstQuery *query = build_as_query(parser, reference);
    query->is_filtered = true;
    return build_as_expr(parser, query);
}

AstFrom *build_join(Parser *parser, Place place, AstJoinKind kind, AstFrom *left, AstFrom *right) {
    AstFrom *from = ARENA_NEW(parser->arena, AstFrom);
    *from = (AstFrom){.place = place, .join = kind, .left = left, .right = right};
    return from;
}

AstItem build_item(Parser *parser, Span span, AstExpr *expr, AstName alias) {
    const char *text = parser_text(parser, span, MOST_SOURCE_TEXT_CHARACTERS);
    AstExprKind subject = (expr->kind == AST_AGGREGATE ? expr->operands.items[0] : expr)->kind;
    if (!alias.text && subject != AST_NAME && subject != AST_STAR)
        LIST_PUSH(parser->arena, parser->naming_items, span);
    return (AstItem){.expr = expr, .alias = alias, .source_text = text, .doc = span.doc};
}

void refuse_direction(Parser *parser, const AstExpr *expr, AstName bare_alias) {
    if (expr->kind == AST_AGGREGATE && strcmp(expr->name.text, "LAST BY") == 0 &&
        (g_ascii_strcasecmp(bare_alias.text, "asc") == 0 || g_ascii_strcasecmp(bare_alias.text, "desc") == 0))
        parser_fail(parser, bare_alias.place,
                    "it takes the value where the key is greatest; for the least, negate the key",
                    "LAST BY takes no ASC or DESC");
}

AstItem build_retyped_item(Parser *parser, Span span, AstName column, TypeSyntax type, AstExpr *aggregate,
                           AstName alias) {
    AstExpr *expr = build_name(parser, AST_NAME, (AstName){0}, column);
    AstItem item = build_item(parser, span, aggregate ? build_add(parser, aggregate, expr) : expr, alias);
    item.retyped = column;
    item.type = build_type(parser, type);
    return item;
}
