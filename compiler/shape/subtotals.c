#include "compiler/shape/subtotals.h"

#include "compiler/nodes.h"
#include "compiler/shape/columns.h"
#include "compiler/window.h"

enum { MOST_LEVELS = 16 };

/* A column of the union. */
typedef struct {
    const Expr *expr; /* over the merged rows */
    size_t level;     /* of a dimension, the first that keeps it; 0 for a measure */
    const Column *column;
} Cell;

typedef struct {
    Compilation *compilation;
    const Relation *rows;
    LIST(Cell) cells;
    size_t level_count;
    const Column *level;
} Levels;

static const Expr *add_cell(Levels *levels, const char *name, const Expr *expr, size_t level) {
    Column *column = column_new(levels->compilation, name, expr->type);
    column->lineage->is_whole = is_whole(expr);
    LIST_PUSH(levels->compilation->arena, levels->cells, (Cell){expr, level, column});
    return expr_column(levels->compilation->arena, column);
}

/* The cells as fields of one level's rows. */
static bool shape_level(const Levels *levels, size_t level, Shaped *shaped) {
    Compilation *compilation = levels->compilation;
    FieldList kept = {0}, fields = {0};
    LIST_EACH(cell, levels->cells)
        if (cell.level && cell.level <= level)
            LIST_PUSH(compilation->arena, kept, (Field){.expr = cell.expr});
    From from;
    Merge merge = {.rel = levels->rows->rel};
    bool merges = level < levels->level_count;
    if (merges && (!from_relation(compilation, *levels->rows, NULL, nowhere, &from) ||
                   !merge_begin(compilation, &from, kept, nowhere, &merge)))
        return false;
    LIST_EACH(cell, levels->cells) {
        const Column *missing = NULL;
        const Expr *expr = !merges              ? cell.expr
                           : cell.level > level ? NULL
                                                : merge_try(compilation, &merge, cell.expr, &missing);
        LIST_PUSH(compilation->arena, fields,
                  (Field){.expr = expr ? expr : expr_null(compilation->arena, cell.expr->type)});
    }
    return shaped_from_merge(compilation, merge.rel, fields, (SortKeyList){0}, shaped);
}

static Plan *unite_levels(const Levels *levels, const Filling *filling) {
    Compilation *compilation = levels->compilation;
    Arena *arena = compilation->arena;
    Plan *all = plan_new(compilation, PLAN_UNION, NULL);
    LIST_EACH(cell, levels->cells)
        LIST_PUSH(arena, all->columns, cell.column);
    LIST_PUSH(arena, all->columns, levels->level);
    for (size_t level = 0; level <= levels->level_count; level++) {
        Shaped shaped;
        ExprList exprs = {0};
        if (!shape_level(levels, level, &shaped) || !fill_rows(compilation, filling, &shaped))
            return NULL;
        LIST_EACH(field, shaped.fields)
            LIST_PUSH(arena, exprs, field.expr);
        LIST_PUSH(arena, exprs, expr_integer(arena, TYPE_INT, (int64_t)level));
        LIST_PUSH(arena, all->inputs, plan_project(compilation, shaped.plan, all->columns, exprs));
    }
    return all;
}

typedef struct {
    ColumnList columns;
    ExprList windows;
} Ancestors;

/* What a measure is on the subtotal, at `level`, that a row is part of. */
static const Expr *at_ancestor(const Levels *levels, const Expr *measure, size_t level, Ancestors *ancestors) {
    Arena *arena = levels->compilation->arena;
    ExprList partition = {0};
    if (level == levels->level_count)
        return measure;
    LIST_EACH(cell, levels->cells)
        if (cell.level && cell.level <= level)
            LIST_PUSH(arena, partition, expr_column(arena, cell.column));
    const Expr *is_there = expr_compare(arena, COMPARE_EQUAL, expr_column(arena, levels->level),
                                        expr_integer(arena, TYPE_INT, (int64_t)level));
    const Column *column = column_like(levels->compilation, measure->column);
    LIST_PUSH(arena, ancestors->columns, column);
    LIST_PUSH(arena, ancestors->windows,
              window_pack(arena, window_so_far(WINDOW_MAX, EXPRS(expr_when(arena, is_there, measure)), partition,
                                               (SortKeyList){0})));
    return expr_column(arena, column);
}

/* Level by level: the subtotal last, then the request's keys, then the level's own dimension. The last cells are the
 * keys. */
static void order_levels(const Levels *levels, Shaped *shaped) {
    Arena *arena = levels->compilation->arena;
    SortKeyList asked = levels->rows->order;
    size_t first_key = levels->cells.count - asked.count;
    Ancestors ancestors = {0};
    for (size_t level = 1; level <= levels->level_count; level++) {
        const Expr *number = expr_integer(arena, TYPE_INT, (int64_t)level);
        LIST_PUSH(arena, shaped->order,
                  (SortKey){.expr = expr_compare(arena, COMPARE_LESS, expr_column(arena, levels->level), number)});
        LIST_EACH(key, asked) {
            Cell cell = levels->cells.items[first_key + key_index];
            key.expr = expr_column(arena, cell.column);
            if (!cell.level)
                key.expr = at_ancestor(levels, key.expr, level, &ancestors);
            if (!cell.level || cell.level == level)
                LIST_PUSH(arena, shaped->order, key);
        }
        LIST_EACH(cell, levels->cells)
            if (cell.level == level && cell_index < first_key)
                LIST_PUSH(arena, shaped->order, (SortKey){.expr = expr_column(arena, cell.column)});
    }
    if (ancestors.columns.count)
        shaped->plan = plan_window(levels->compilation, shaped->plan, ancestors.columns, ancestors.windows);
}

static size_t level_of(const Levels *levels, const Expr *expr) {
    LIST_EACH(cell, levels->cells)
        if (expr_equal(cell.expr, expr))
            return cell.level;
    return 0;
}

bool add_subtotals(Compilation *compilation, const Relation *rows, const Filling *filling, size_t top,
                   const Column *rest, Shaped *shaped) {
    Arena *arena = compilation->arena;
    Levels levels = {compilation, rows, .level = column_new(compilation, "level", TYPE_INT)};
    *shaped = (Shaped){0};
    LIST_EACH(field, rows->fields) {
        levels.level_count += !field.is_measure;
        field.expr = add_cell(&levels, field.name, field.expr, field.is_measure ? 0 : levels.level_count);
        LIST_PUSH(arena, shaped->fields, field);
        if (rest && field_index == top)
            add_cell(&levels, rest->name, expr_column(arena, rest), levels.level_count);
    }
    if (levels.level_count > MOST_LEVELS || rows->order.count > MOST_LEVELS)
        return error_set(compilation->error, ERROR_TOO_LARGE,
                         "\"subtotals\" takes at most %d dimensions, and as many sort keys", MOST_LEVELS);
    LIST_EACH(cell, levels.cells)
        if (cell.level)
            LIST_PUSH(arena, shaped->dimensions, cell.column);
    LIST_PUSH(arena, shaped->dimensions, levels.level);
    LIST_PUSH(arena, shaped->fields,
              (Field){":level", expr_column(arena, levels.level), false, "How many dimensions the row keeps."});
    LIST_EACH(key, rows->order)
        add_cell(&levels, "sort_key", key.expr, level_of(&levels, key.expr));
    shaped->plan = unite_levels(&levels, filling);
    if (shaped->plan)
        order_levels(&levels, shaped);
    return shaped->plan != NULL;
}
