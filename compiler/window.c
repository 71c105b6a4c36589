#include "compiler/window.h"

#include <glib.h>

/* A layout is this, and then a byte for each sort key. */
typedef struct {
    uint32_t function, unit, edges[2];
    uint32_t counts[4]; /* of the operands that are arguments, the two distances and the partition; the keys follow */
} Layout;

enum { DESCENDING = 1, NULLS_FIRST = 2 };

Window window_so_far(WindowFunction function, ExprList arguments, ExprList partition, SortKeyList order) {
    return (Window){function, arguments, partition, order, .edges[1].kind = EDGE_CURRENT_ROW};
}

static Type result_type(const Window *window) {
    WindowFunction function = window->function;
    if (function == WINDOW_PERCENT_RANK || function == WINDOW_CUME_DIST)
        return TYPE_FLOAT;
    return function <= WINDOW_NTILE || function == WINDOW_COUNT ? TYPE_INT : window->arguments.items[0]->type;
}

const Expr *window_pack(Arena *arena, Window window) {
    const ExprList lists[] = {window.arguments, window.edges[0].distance, window.edges[1].distance, window.partition};
    Layout head = {window.function, window.unit, {window.edges[0].kind, window.edges[1].kind}, {0}};
    ExprList operands = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        head.counts[i] = lists[i].count;
        LIST_EACH(operand, lists[i]) {
            if (!operand)
                return NULL;
            LIST_PUSH(arena, operands, operand);
        }
    }
    char *bytes = arena_alloc(arena, sizeof head + window.order.count);
    memcpy(bytes, &head, sizeof head);
    LIST_EACH(key, window.order) {
        bytes[sizeof head + key_index] = (char)(key.descending * DESCENDING | key.nulls_first * NULLS_FIRST);
        LIST_PUSH(arena, operands, key.expr);
    }
    Expr shape = {
        .kind = EXPR_WINDOW, .type = result_type(&window), .layout = {bytes, sizeof head + window.order.count}};
    return expr_build(arena, shape, operands);
}

Window window_unpack(Arena *arena, const Expr *expr) {
    Layout head;
    memcpy(&head, expr->layout.bytes, sizeof head);
    Window window = {head.function, .unit = head.unit, .edges = {{.kind = head.edges[0]}, {.kind = head.edges[1]}}};
    ExprList *lists[] = {&window.arguments, &window.edges[0].distance, &window.edges[1].distance, &window.partition};
    size_t next = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); next += head.counts[i++])
        if (head.counts[i])
            *lists[i] = (ExprList){.items = expr->operands.items + next, .count = head.counts[i]};
    for (const char *flags = expr->layout.bytes + sizeof head; next < expr->operands.count; flags++)
        LIST_PUSH(arena, window.order,
                  (SortKey){expr->operands.items[next++], *flags & DESCENDING, *flags & NULLS_FIRST});
    return window;
}

const char *window_name(WindowFunction function) {
    static const char *const names[WINDOW_FUNCTION_COUNT] = {
        "row_number",  "rank",       "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead",
        "first_value", "last_value", "nth_value",  "count",        "sum",       "min",   "max"};
    return names[function];
}

bool window_has_whole_frame(const Window *window) {
    return window->edges[0].kind == EDGE_UNBOUNDED_PRECEDING && window->edges[1].kind == EDGE_UNBOUNDED_FOLLOWING;
}

bool window_sees_positions(const Window *window) {
    if (window->function >= WINDOW_COUNT)
        return window->unit == FRAME_ROWS && !window_has_whole_frame(window);
    return window->function == WINDOW_ROW_NUMBER || window->function >= WINDOW_NTILE;
}

const Expr *window_reach(Arena *arena, const Window *window, Edge edge) {
    SortKey key = window->order.items[0];
    bool goes_down = (edge.kind == EDGE_PRECEDING) != key.descending;
    if (type_is_number(key.expr->type))
        return expr_call_named(arena, goes_down ? "-" : "+", EXPRS(key.expr, edge.distance.items[0]));
    ExprList operands = {0};
    LIST_PUSH(arena, operands, key.expr);
    LIST_EACH(part, edge.distance)
        LIST_PUSH(arena, operands, goes_down ? expr_call_named(arena, "-", EXPRS(part)) : part);
    return expr_call_named(arena, "add_interval", operands);
}
