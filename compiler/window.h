/* A window function's call, which means just what it does in SQL. As an expression it is packed: its parts are
 * operands, so that whatever rewrites expressions rewrites them. */
#pragma once

#include "compiler/expr.h"
#include "rvl/ast.h"

typedef enum {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG, /* of a value and a distance, which may vary by row; there is no default */
    WINDOW_LEAD,
    /* The rest read the frame. */
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
    WINDOW_COUNT, /* of rows, if there is no argument */
    WINDOW_SUM,   /* of a DECIMAL or a FLOAT */
    WINDOW_MIN,
    WINDOW_MAX,
    WINDOW_FUNCTION_COUNT,
} WindowFunction;

/* A distance names no column, and is neither NULL nor negative. In a RANGE it has the one sort key's type, or along a
 * time it is months, days and microseconds; along a TIMESTAMPTZ, the first two are zero. */
typedef struct {
    EdgeKind kind;
    ExprList distance;
} Edge;

typedef struct {
    WindowFunction function;
    ExprList arguments, partition;
    SortKeyList order;
    FrameUnit unit;
    Edge edges[2];
} Window;

/* In the frames that SQL has by default: up to the row's last peer, and the whole partition. */
Window window_so_far(WindowFunction function, ExprList arguments, ExprList partition, SortKeyList order);
const Expr *window_pack(Arena *arena, Window window);
/* The lists borrow from the expression. */
Window window_unpack(Arena *arena, const Expr *expr);

const char *window_name(WindowFunction function);
/* Whether the order of peers can change its values. */
bool window_sees_positions(const Window *window);
bool window_has_whole_frame(const Window *window);
/* Of an edge of a RANGE that has a distance: the sort key's value there. */
const Expr *window_reach(Arena *arena, const Window *window, Edge edge);
