#include "compiler/expr.h"

#include <assert.h>
#include <glib.h>
#include <xxhash.h>

const Expr *expr_build(Arena *arena, Expr shape, ExprList operands) {
    uint64_t size = 1;
    shape.depth = 1;
    shape.kinds = 1U << shape.kind;
    LIST_EACH(operand, operands) {
        if (!operand)
            return NULL;
        size += operand->size;
        shape.kinds |= operand->kinds;
        shape.depth = MAX(shape.depth, operand->depth + 1);
    }
    shape.size = MIN(size, UINT32_MAX);
    shape.operands = operands;
    if (operands.count)
        LIST_DETACH(arena, shape.operands);
    return arena_copy(arena, &shape, sizeof shape);
}

const Expr *expr_column(Arena *arena, const Column *column) {
    Expr *expr = arena_alloc(arena, sizeof *expr);
    *expr = (Expr){
        .kind = EXPR_COLUMN, .type = column->type, .column = column, .size = 1, .depth = 1, .kinds = 1U << EXPR_COLUMN};
    return expr;
}

const Expr *expr_constant(Arena *arena, Value value) {
    return expr_build(arena, (Expr){.kind = EXPR_CONSTANT, .type = value.type, .constant = value}, (ExprList){0});
}

const Expr *expr_null(Arena *arena, Type type) {
    return expr_constant(arena, (Value){.type = type, .is_null = true});
}

const Expr *expr_integer(Arena *arena, Type type, int64_t value) {
    return expr_constant(arena, (Value){.type = type, .integer = value});
}

const Expr *expr_text(Arena *arena, const char *text) {
    return expr_constant(arena, (Value){.type = TYPE_TEXT, .text = text_of(text)});
}

const Expr *expr_call(Arena *arena, const Function *function, ExprList operands) {
    return expr_build(arena, (Expr){.kind = EXPR_CALL, .type = function->result, .function = function}, operands);
}

const Expr *expr_call_named(Arena *arena, const char *name, ExprList operands) {
    size_t count = 0;
    const Function *const *overloads = function_overloads(name, &count);
    for (size_t i = 0; i < count; i++) {
        bool fits = overloads[i]->argument_count == operands.count;
        LIST_EACH(operand, operands) {
            if (!operand)
                return NULL;
            fits = fits && overloads[i]->arguments[operand_index] == operand->type;
        }
        if (fits)
            return expr_call(arena, overloads[i], operands);
    }
    g_assert_not_reached();
}

const Expr *expr_cast(Arena *arena, const Expr *expr, Type type) {
    if (!expr || expr->type == type)
        return expr;
    if (expr_is_null_constant(expr))
        return expr_null(arena, type);
    if (expr->kind == EXPR_CONSTANT && expr->type == TYPE_INT && type == TYPE_DECIMAL)
        return expr_constant(arena, (Value){.type = type, .decimal = {.units = expr->constant.integer}});
    if (expr->kind == EXPR_CONSTANT && expr->type == TYPE_INT && type == TYPE_FLOAT)
        return expr_constant(arena, (Value){.type = type, .real = (double)expr->constant.integer});
    const Function *cast = function_cast(expr->type, type);
    assert(cast);
    return expr_call(arena, cast, EXPRS(expr));
}

const Expr *expr_compare(Arena *arena, Comparison comparison, const Expr *left, const Expr *right) {
    Expr shape = {.kind = EXPR_COMPARE, .type = TYPE_BOOL, .comparison = comparison};
    return expr_build(arena, shape, EXPRS(left, right));
}

const Expr *expr_logic(Arena *arena, ExprKind kind, ExprList operands) {
    if (operands.count < 2)
        return operands.count ? operands.items[0] : expr_integer(arena, TYPE_BOOL, kind == EXPR_AND);
    return expr_build(arena, (Expr){.kind = kind, .type = TYPE_BOOL}, operands);
}

const Expr *expr_not(Arena *arena, const Expr *operand) {
    return expr_build(arena, (Expr){.kind = EXPR_NOT, .type = TYPE_BOOL}, EXPRS(operand));
}

const Expr *expr_is_null(Arena *arena, const Expr *operand) {
    return expr_build(arena, (Expr){.kind = EXPR_IS_NULL, .type = TYPE_BOOL}, EXPRS(operand));
}

const Expr *expr_is_not_null(Arena *arena, const Expr *operand) {
    return expr_not(arena, expr_is_null(arena, operand));
}

const Expr *expr_is_not_true(Arena *arena, const Expr *condition) {
    return expr_not(arena, expr_coalesce(arena, condition, expr_integer(arena, TYPE_BOOL, false)));
}

const Expr *expr_one_if_present(Arena *arena, const Expr *value) {
    return expr_when(arena, expr_is_not_null(arena, value), expr_integer(arena, TYPE_INT, 1));
}

const Expr *expr_when(Arena *arena, const Expr *condition, const Expr *result) {
    if (!result)
        return NULL;
    const Expr *otherwise = expr_null(arena, result->type);
    return expr_build(arena, (Expr){.kind = EXPR_CASE, .type = result->type}, EXPRS(condition, result, otherwise));
}

const Expr *expr_coalesce(Arena *arena, const Expr *first, const Expr *second) {
    return first ? expr_build(arena, (Expr){.kind = EXPR_COALESCE, .type = first->type}, EXPRS(first, second)) : NULL;
}

/* 1.0 and 1.00 are equal, but print differently. */
static bool same_constant(const Value *a, const Value *b) {
    if (a->is_null || b->is_null)
        return a->is_null == b->is_null;
    return value_compare(a, b) == 0 && (a->type != TYPE_DECIMAL || a->decimal.scale == b->decimal.scale);
}

bool expr_same_node(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->type != b->type || a->operands.count != b->operands.count)
        return false;
    switch (a->kind) {
    case EXPR_COLUMN:
        return a->column == b->column;
    case EXPR_CONSTANT:
        return same_constant(&a->constant, &b->constant);
    case EXPR_SLOT:
    case EXPR_IN_SLOT:
        return a->slot == b->slot;
    case EXPR_CALL:
        return a->function == b->function;
    case EXPR_COMPARE:
        return a->comparison == b->comparison;
    case EXPR_WINDOW:
        return a->layout.length == b->layout.length && memcmp(a->layout.bytes, b->layout.bytes, a->layout.length) == 0;
    case EXPR_SUBQUERY:
        return a->subquery == b->subquery;
    default:
        return true;
    }
}

bool expr_equal(const Expr *a, const Expr *b) {
    if (a == b)
        return true;
    if (a->size != b->size || a->is_whole != b->is_whole || !expr_same_node(a, b))
        return false;
    LIST_EACH(operand, a->operands)
        if (!expr_equal(operand, b->operands.items[operand_index]))
            return false;
    return true;
}

bool expr_is_null_constant(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->constant.is_null;
}

bool expr_is_equality(const Expr *expr) {
    return expr->kind == EXPR_COMPARE && (expr->comparison == COMPARE_EQUAL || expr->comparison == COMPARE_SAME);
}

bool expr_is_cast(const Expr *expr) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, "cast") == 0;
}

bool expr_is_zero(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && !expr->constant.is_null && !expr->constant.integer;
}

const Column *expr_as_column(const Expr *expr) {
    return expr->kind == EXPR_COLUMN ? expr->column : NULL;
}

const Expr *expr_unwidened(const Expr *expr) {
    if (!expr_is_cast(expr))
        return expr;
    const Expr *operand = expr->operands.items[0];
    return types_are_alike(expr->type, operand->type) && operand->type < expr->type ? operand : expr;
}

bool expr_has_columns(const Expr *expr) {
    return expr->kinds & (1U << EXPR_COLUMN | 1U << EXPR_WINDOW);
}

bool expr_is_known_early(const Expr *expr) {
    LIST_EACH(operand, expr->operands)
        if (!expr_is_known_early(operand))
            return false;
    return !expr_has_columns(expr) && expr->kind != EXPR_SUBQUERY && !expr_as_udf(expr);
}

unsigned expr_call_traits(const Expr *call) {
    unsigned traits = call->function->traits;
    LIST_EACH(operand, call->operands)
        if (operand_index && (traits & FUNCTION_HAS_PATTERN) && expr_has_columns(operand))
            return traits | FUNCTION_MAY_REJECT;
    return traits;
}

bool expr_has_traits(const Expr *expr, unsigned traits) {
    LIST_EACH(operand, expr->operands)
        if (expr_has_traits(operand, traits))
            return true;
    return expr->kind == EXPR_CALL && (expr_call_traits(expr) & traits) && expr_has_columns(expr);
}

bool expr_is_null_with(const Expr *expr, ColumnList columns) {
    bool one_is_enough = false;
    switch (expr->kind) {
    case EXPR_COLUMN:
        return columns_have(columns, expr->column);
    case EXPR_CONSTANT:
        return expr->constant.is_null;
    case EXPR_IN:
    case EXPR_NOT:
        return expr_is_null_with(expr->operands.items[0], columns);
    case EXPR_CALL:
        if (expr->function->traits & FUNCTION_SEES_NULLS || !expr->operands.count)
            return false;
        one_is_enough = true;
        break;
    case EXPR_COMPARE:
        if (expr->comparison == COMPARE_SAME)
            return false;
        one_is_enough = true;
        break;
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_COALESCE:
        break;
    default:
        return false;
    }
    LIST_EACH(operand, expr->operands)
        if (expr_is_null_with(operand, columns) == one_is_enough)
            return one_is_enough;
    return !one_is_enough;
}

bool expr_is_over(const Expr *expr, ColumnList columns) {
    LIST_EACH(operand, expr->operands)
        if (!expr_is_over(operand, columns))
            return false;
    return expr->kind != EXPR_COLUMN || columns_have(columns, expr->column);
}

void expr_gather_columns(Arena *arena, const Expr *expr, ColumnList *columns) {
    if (expr->kind == EXPR_COLUMN)
        columns_add(arena, columns, expr->column);
    LIST_EACH(operand, expr->operands)
        expr_gather_columns(arena, operand, columns);
}

/* Equal for equal expressions. */
static size_t hash_of(const Expr *expr) {
    size_t hash = expr->kind;
    if (expr->kind == EXPR_COLUMN)
        hash = (uintptr_t)expr->column;
    else if (expr->kind == EXPR_SLOT || expr->kind == EXPR_IN_SLOT)
        hash = expr->slot;
    else if (expr->kind == EXPR_CONSTANT && expr->type == TYPE_INT && !expr->constant.is_null)
        hash = (size_t)expr->constant.integer;
    else if (expr->kind == EXPR_CONSTANT && expr->type == TYPE_TEXT && !expr->constant.is_null)
        hash = XXH3_64bits(expr->constant.text.bytes, expr->constant.text.length);
    hash = hash_mix(hash, 0);
    LIST_EACH(operand, expr->operands)
        hash = hash_mix(hash * 3, hash_of(operand));
    return hash;
}

static bool same_expr(const void *a, const void *b) {
    return expr_equal(a, b);
}

/* Whether the list lacks it. `index` is the list's, or NULL. */
static bool is_new_conjunct(Arena *arena, ExprList list, Conjuncts *index, const Expr *expr) {
    enum { MOST_SEARCHED = 8 };
    if (!index || list.count <= MOST_SEARCHED) {
        LIST_EACH(known, list)
            if (expr_equal(known, expr))
                return false;
        return true;
    }
    for (; index->known_count < list.count; index->known_count++) {
        const Expr *known = list.items[index->known_count];
        map_entry(arena, &index->known, known, hash_of(known), same_expr)->number = 1;
    }
    if (map_entry(arena, &index->known, expr, hash_of(expr), same_expr)->number++)
        return false;
    index->known_count++;
    return true;
}

static void gather_conjuncts(Arena *arena, const Expr *expr, ExprList *list, Conjuncts *index) {
    if (expr->kind == EXPR_AND) {
        LIST_EACH(operand, expr->operands)
            gather_conjuncts(arena, operand, list, index);
        return;
    }
    bool is_true = expr->kind == EXPR_CONSTANT && !expr->constant.is_null && expr->constant.integer;
    if (!is_true && is_new_conjunct(arena, *list, index, expr))
        LIST_PUSH(arena, *list, expr);
}

void expr_gather_conjuncts(Arena *arena, const Expr *expr, ExprList *conjuncts) {
    gather_conjuncts(arena, expr, conjuncts, NULL);
}

void conjuncts_add(Arena *arena, Conjuncts *conjuncts, const Expr *expr) {
    gather_conjuncts(arena, expr, &conjuncts->list, conjuncts);
}

const Expr *expr_map(Arena *arena, const Expr *expr, ColumnReplacer *replace, void *context) {
    if (expr->kind == EXPR_COLUMN)
        return replace(context, expr);
    ExprList operands = expr->operands;
    LIST_EACH(operand, expr->operands) {
        const Expr *mapped = expr_map(arena, operand, replace, context);
        if (!mapped)
            return NULL;
        if (mapped == operand)
            continue;
        if (operands.items == expr->operands.items)
            LIST_DETACH(arena, operands);
        operands.items[operand_index] = mapped;
    }
    return operands.items == expr->operands.items ? expr : expr_build(arena, *expr, operands);
}

typedef struct {
    ColumnList columns;
    ExprList exprs;
} Substitution;

static const Expr *substitute_one(void *context, const Expr *reference) {
    const Substitution *substitution = context;
    size_t position = columns_find(substitution->columns, reference->column);
    return position < substitution->exprs.count ? substitution->exprs.items[position] : reference;
}

const Expr *expr_substitute(Arena *arena, const Expr *expr, ColumnList columns, ExprList exprs) {
    return expr_map(arena, expr, substitute_one, &(Substitution){columns, exprs});
}
