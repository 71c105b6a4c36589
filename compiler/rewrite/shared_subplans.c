/* Makes joins, aggregates, windows, sorts and unions that have the same rows run once, within and across a program's
 * results.
 *
 * Pruning leaves two uses of one query with different columns, so nodes are compared by their rows alone. Each node's
 * rows and each of its columns get a number, equal for equal meanings. The first node with some rows survives, gains
 * the columns that later ones had, and stands in for them. Scans, filters and projections are never shared by
 * themselves: they cost less to run again than to keep.
 */
#include "compiler/rewrite/rewrites.h"

#include <glib.h>

enum { USUAL_MEANINGS = 300 };

typedef struct {
    size_t rows;
    IndexList values; /* for each column */
} Numbers;

typedef struct {
    Compilation *compilation;
    Map meanings;        /* some words to their number */
    Map survivors;       /* a number of rows to a node */
    LIST(Numbers) nodes; /* by index */
} Sharing;

typedef enum {
    OF_BYTES,
    OF_EXPR,
    OF_CONSTANT,
    OF_ROWS,
    OF_STORED,
    OF_INPUT,
    OF_GROUP,
    OF_AGGREGATE,
    OF_SIDES,
    OF_SUBQUERY
} Meaning;

static bool same_words(const void *a, const void *b) {
    const size_t *first = a, *second = b;
    return first[0] == second[0] && memcmp(first + 1, second + 1, first[0] * sizeof *first) == 0;
}

/* words[0] says how many follow. */
static MapEntry *entry_for(Sharing *sharing, Map *map, const size_t *words) {
    size_t hash = 0;
    for (size_t i = 0; i <= words[0]; i++)
        hash = hash_mix(hash, words[i]);
    MapEntry *entry = map_entry(sharing->compilation->arena, map, words, hash, same_words);
    if (entry->key == words)
        entry->key = arena_copy(sharing->compilation->arena, words, (words[0] + 1) * sizeof *words);
    return entry;
}

static size_t number_words(Sharing *sharing, const size_t *words) {
    MapEntry *entry = entry_for(sharing, &sharing->meanings, words);
    if (!entry->number)
        entry->number = sharing->meanings.count;
    return entry->number;
}

#define WORDS(...) ((size_t[]){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), __VA_ARGS__})
#define NUMBER(sharing, ...) number_words(sharing, WORDS(__VA_ARGS__))

static size_t number_bytes(Sharing *sharing, const void *bytes, size_t size) {
    size_t count = 2 + (size + sizeof(size_t) - 1) / sizeof(size_t);
    size_t *words = ARENA_ARRAY(sharing->compilation->arena, size_t, 1 + count);
    words[0] = count;
    words[1] = OF_BYTES;
    words[2] = size;
    if (size)
        memcpy(words + 3, bytes, size);
    return number_words(sharing, words);
}

static size_t number_constant(Sharing *sharing, const Value *value) {
    if (value->is_null)
        return 0;
    char buffer[VALUE_TEXT_SIZE];
    Text text = value_format(value, time_zone_utc(), buffer);
    return NUMBER(sharing, OF_CONSTANT, number_bytes(sharing, text.bytes, text.length));
}

static Numbers *numbers_of(const Sharing *sharing, const Plan *plan) {
    g_assert(sharing->nodes.items && plan->index < sharing->nodes.count);
    return &sharing->nodes.items[plan->index];
}

static size_t value_of(const Sharing *sharing, const Plan *plan, const Column *column) {
    return numbers_of(sharing, plan)->values.items[plan_find_column(plan, column)];
}

static size_t number_input_column(Sharing *sharing, const Plan *reader, const Column *column) {
    size_t input = plan_input_with(reader, column);
    size_t value = value_of(sharing, reader->inputs.items[input], column);
    return reader->kind == PLAN_JOIN ? NUMBER(sharing, OF_INPUT, input, value) : value;
}

static size_t number_expr(Sharing *sharing, const Plan *reader, const Expr *expr) {
    if (!expr)
        return 0;
    if (expr->kind == EXPR_COLUMN)
        return number_input_column(sharing, reader, expr->column);
    size_t detail = expr->kind == EXPR_CONSTANT   ? number_constant(sharing, &expr->constant)
                    : expr->kind == EXPR_CALL     ? (size_t)expr->function
                    : expr->kind == EXPR_SUBQUERY ? (size_t)expr->subquery
                    : expr->kind == EXPR_WINDOW   ? number_bytes(sharing, expr->layout.bytes, expr->layout.length)
                    : expr->kind == EXPR_COMPARE  ? expr->comparison
                    : expr->kind == EXPR_SLOT || expr->kind == EXPR_IN_SLOT ? expr->slot
                                                                            : 0;
    size_t number = NUMBER(sharing, OF_EXPR, expr->kind, expr->type, detail);
    LIST_EACH(operand, expr->operands) {
        size_t part = number_expr(sharing, reader, operand);
        number = NUMBER(sharing, OF_EXPR, number, part);
    }
    return number;
}

static size_t number_column(Sharing *sharing, const Plan *plan, size_t position) {
    const Column *column = plan->columns.items[position];
    if (plan->kind == PLAN_SCAN)
        return NUMBER(sharing, OF_STORED, plan->stored.items[position]);
    if (plan->kind == PLAN_SERIES)
        return NUMBER(sharing, OF_STORED, 0);
    if (plan->kind == PLAN_PROJECT || (plan->kind == PLAN_WINDOW && position < plan->exprs.count))
        return number_expr(sharing, plan, plan->exprs.items[position]);
    if (plan->kind == PLAN_UNION) {
        size_t number = 0;
        LIST_EACH(side, plan->inputs)
            number = NUMBER(sharing, OF_SIDES, number, value_of(sharing, side, side->columns.items[position]));
        return number;
    }
    if (plan->kind != PLAN_AGGREGATE)
        return number_input_column(sharing, plan, column);
    if (position < plan->exprs.count)
        return NUMBER(sharing, OF_GROUP, number_expr(sharing, plan, plan->exprs.items[position]));
    Aggregate aggregate = plan->aggregates.items[position - plan->exprs.count];
    return NUMBER(sharing, OF_AGGREGATE, aggregate.function, column->type,
                  number_expr(sharing, plan, aggregate.argument), number_expr(sharing, plan, aggregate.filter));
}

static size_t number_rows(Sharing *sharing, const Plan *plan) {
    if (plan->kind == PLAN_PROJECT)
        return numbers_of(sharing, plan->inputs.items[0])->rows;
    size_t rows = NUMBER(sharing, OF_ROWS, plan->kind, plan->join, plan->guards_roots, plan_is_percentiles(plan),
                         plan->inputs.count, (size_t)plan->table, (size_t)plan->rollup, plan->root_slot,
                         number_expr(sharing, plan, plan->limit), number_expr(sharing, plan, plan->offset));
    LIST_EACH(input, plan->inputs)
        rows = NUMBER(sharing, OF_ROWS, rows, numbers_of(sharing, input)->rows);
    LIST_EACH(condition, plan->conditions)
        rows = NUMBER(sharing, OF_ROWS, rows, number_expr(sharing, plan, condition));
    LIST_EACH(group, plan->exprs)
        rows = NUMBER(sharing, OF_ROWS, rows, number_expr(sharing, plan, group));
    LIST_EACH(key, plan->order)
        rows = NUMBER(sharing, OF_ROWS, rows, number_expr(sharing, plan, key.expr), key.descending, key.nulls_first);
    /* A union's inputs go by position, so it never gains a column. */
    for (size_t i = 0; plan->kind == PLAN_UNION && i < plan->columns.count; i++)
        rows = NUMBER(sharing, OF_ROWS, rows, number_column(sharing, plan, i));
    return rows;
}

/* Numbers the columns that have no number yet. */
static void number_new_columns(Sharing *sharing, const Plan *plan) {
    IndexList *values = &numbers_of(sharing, plan)->values;
    while (values->count < plan->columns.count)
        LIST_PUSH(sharing->compilation->arena, *values, number_column(sharing, plan, values->count));
}

/* Subqueries count as part of a node's rows. Otherwise a node that a subquery reads could gain a column that holds that
 * subquery, and so come to read itself. */
static size_t with_subqueries(Sharing *sharing, size_t rows, ExprList exprs) {
    LIST_EACH(expr, exprs) {
        if (!expr_has_kind(expr, EXPR_SUBQUERY))
            continue;
        if (expr->kind == EXPR_SUBQUERY)
            rows = NUMBER(sharing, OF_SUBQUERY, rows, (size_t)expr->subquery);
        rows = with_subqueries(sharing, rows, expr->operands);
    }
    return rows;
}

static Plan *enrol(Sharing *sharing, Plan *plan) {
    size_t rows = number_rows(sharing, plan);
    if (sharing->compilation->has_subqueries)
        rows = with_subqueries(sharing, rows, plan_exprs(sharing->compilation->arena, plan));
    plan->index = sharing->nodes.count;
    LIST_PUSH(sharing->compilation->arena, sharing->nodes, (Numbers){.rows = rows});
    LIST_RESTART(sharing->compilation->arena, numbers_of(sharing, plan)->values, plan->columns.count);
    number_new_columns(sharing, plan);
    return plan;
}

/* Two nodes with the same rows. */
typedef struct {
    Sharing *sharing;
    Plan *target;
    const Plan *donor;
} Import;

static const Expr *import_column(void *context, const Expr *reference);

/* An expression over the donor's columns, said over the target's, which grow as needed. */
static const Expr *import_expr(Sharing *sharing, Plan *target, const Plan *donor, const Expr *expr) {
    return expr ? expr_map(sharing->compilation->arena, expr, import_column, &(Import){sharing, target, donor}) : NULL;
}

/* Makes a filter, sort, window or join pass on one more column. */
static const Column *import_passed(Sharing *sharing, Plan *target, const Plan *donor, const Expr *reference) {
    size_t input = plan_input_with(donor, reference->column);
    Plan **under = &target->inputs.items[input];
    const Expr *expr = import_expr(sharing, *under, donor->inputs.items[input], reference);
    const Column *column = expr_as_column(expr);
    if (!column) {
        column = column_like(sharing->compilation, reference->column);
        *under = plan_extend(sharing->compilation, *under);
        plan_add_output(sharing->compilation, *under, column, expr);
        enrol(sharing, *under);
    }
    columns_add(sharing->compilation->arena, &target->columns, column);
    return column;
}

static const Expr *import_column(void *context, const Expr *reference) {
    const Import *import = context;
    Sharing *sharing = import->sharing;
    Compilation *compilation = sharing->compilation;
    Plan *target = import->target;
    const Plan *donor = import->donor;
    size_t wanted = value_of(sharing, donor, reference->column), position = plan_find_column(donor, reference->column);
    LIST_EACH(value, numbers_of(sharing, target)->values)
        if (value == wanted)
            return expr_column(compilation->arena, target->columns.items[value_index]);

    const Column *column = column_like(compilation, reference->column);
    if (target->kind == PLAN_PROJECT) {
        plan_add_output(compilation, target, column, import_expr(sharing, target->inputs.items[0], donor, reference));
    } else if (donor->kind == PLAN_PROJECT) {
        return import_expr(sharing, target, donor->inputs.items[0], donor->exprs.items[position]);
    } else if (target->kind == PLAN_SCAN) {
        LIST_PUSH(compilation->arena, target->columns, column);
        LIST_PUSH(compilation->arena, target->stored, donor->stored.items[position]);
    } else if (target->kind == PLAN_SERIES) {
        LIST_PUSH(compilation->arena, target->columns, column);
    } else if (target->kind == PLAN_AGGREGATE) {
        Aggregate aggregate = donor->aggregates.items[position - donor->exprs.count];
        aggregate.argument = import_expr(sharing, target->inputs.items[0], donor->inputs.items[0], aggregate.argument);
        aggregate.filter = import_expr(sharing, target->inputs.items[0], donor->inputs.items[0], aggregate.filter);
        plan_add_aggregate(compilation, target, column, aggregate);
    } else {
        column = import_passed(sharing, target, donor, reference);
    }
    number_new_columns(sharing, target);
    return expr_column(compilation->arena, column);
}

/* For readers that go by position: a projection keeps its width when the node under it gains columns. */
static Plan *fix_width(Sharing *sharing, Plan *plan, ColumnList columns) {
    return plan->kind == PLAN_PROJECT ? plan
                                      : enrol(sharing, plan_group(sharing->compilation, PLAN_PROJECT, plan, columns));
}

static Plan *share(Sharing *sharing, const Plan *original) {
    if (original->is_fence) {
        Plan *beneath = share(sharing, original->inputs.items[0]);
        return enrol(sharing, plan_group(sharing->compilation, PLAN_PROJECT, beneath, original->columns));
    }
    Plan *plan = plan_copy(sharing->compilation, original);
    LIST_EACH(input, original->inputs) {
        Plan *shared = share(sharing, input);
        plan->inputs.items[input_index] =
            plan->kind == PLAN_UNION ? fix_width(sharing, shared, input->columns) : shared;
    }
    enrol(sharing, plan);
    if (!plan->inputs.count || plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT)
        return plan;
    MapEntry *first = entry_for(sharing, &sharing->survivors, WORDS(numbers_of(sharing, plan)->rows));
    Plan *survivor = first->value;
    if (!survivor)
        return first->value = plan;
    Plan *stand_in = plan_new(sharing->compilation, PLAN_PROJECT, survivor);
    LIST_EACH(column, plan->columns)
        plan_add_output(sharing->compilation, stand_in, column,
                        import_expr(sharing, survivor, plan, expr_column(sharing->compilation->arena, column)));
    return enrol(sharing, stand_in);
}

void share_subplans(Compilation *compilation, RootList roots) {
    Sharing sharing = {.compilation = compilation};
    map_reserve(compilation->arena, &sharing.meanings, USUAL_MEANINGS);
    LIST_EACH(root, roots)
        *root = fix_width(&sharing, share(&sharing, *root), (*root)->columns);
}
