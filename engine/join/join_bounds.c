#include "engine/join/join_bounds.h"

typedef struct {
    Arena *arena;
    const Side *const *sides;
    Inequality *found;
    size_t count;
    const Expr *waivers[2];
} Finder;

static bool is_of_side(const Finder *finder, const Expr *expr, size_t side) {
    return expr_has_columns(expr) && expr_is_over(expr, finder->sides[side]->columns);
}

/* Of exact operands only: in FLOATs, a - b < c does not imply a < b + c. */
static bool is_exact_call(const Expr *expr, const char *name, size_t arity) {
    return expr->kind == EXPR_CALL && (expr->type == TYPE_INT || expr->type == TYPE_DECIMAL) &&
           expr->operands.count == arity && strcmp(expr->function->name, name) == 0;
}

static void add_bounds(Finder *finder, const Expr *low, const Expr *high, bool is_strict) {
    Arena *arena = finder->arena;
    for (size_t built = 0; built < 2; built++) {
        const Expr *own = built ? high : low, *other = built ? low : high;
        if (is_of_side(finder, own, BUILT) && is_of_side(finder, other, PROBE) && finder->count < MOST_INEQUALITIES)
            finder->found[finder->count++] =
                (Inequality){{own, other}, !built, is_strict, {finder->waivers[BUILT], finder->waivers[PROBE]}};
    }
    const Expr *distance = expr_has_columns(low) ? low : high, *limit = distance == low ? high : low;
    if (expr_has_columns(limit))
        return;
    if (is_exact_call(distance, "abs", 1) && distance == low) {
        add_bounds(finder, distance->operands.items[0], limit, is_strict);
        add_bounds(finder, expr_call_named(arena, "-", EXPRS(limit)), distance->operands.items[0], is_strict);
    } else if (is_exact_call(distance, "-", 2)) {
        const Expr *end = distance->operands.items[0], *start = distance->operands.items[1];
        if (!expr_has_columns(start) || !expr_has_columns(end) ||
            (start->type != TYPE_DATE && start->type != limit->type))
            return;
        const Expr *shifted = expr_call_named(arena, "+", EXPRS(start, limit));
        add_bounds(finder, distance == low ? end : shifted, distance == low ? shifted : end, is_strict);
    }
}

static void add_comparison(Finder *finder, const Expr *test) {
    if (test->kind != EXPR_COMPARE || test->comparison < COMPARE_LESS || test->comparison == COMPARE_SAME)
        return;
    bool descends = test->comparison > COMPARE_LESS_OR_EQUAL;
    add_bounds(finder, test->operands.items[descends], test->operands.items[!descends],
               test->comparison == COMPARE_LESS || test->comparison == COMPARE_GREATER);
}

/* As in `day <= last OR last IS NULL`: just one alternative may name both sides. */
static void add_alternatives(Finder *finder, ExprList alternatives) {
    ExprList waivers[2] = {0}, of_both = {0};
    LIST_EACH(alternative, alternatives) {
        ExprList *list = expr_is_over(alternative, finder->sides[BUILT]->columns)   ? &waivers[BUILT]
                         : expr_is_over(alternative, finder->sides[PROBE]->columns) ? &waivers[PROBE]
                                                                                    : &of_both;
        LIST_PUSH(finder->arena, *list, alternative);
    }
    for (size_t side = 0; side < 2; side++)
        finder->waivers[side] = waivers[side].count ? expr_logic(finder->arena, EXPR_OR, waivers[side]) : NULL;
    if (of_both.count != 1)
        return;
    const Expr *test = of_both.items[0];
    ExprList tests = test->kind == EXPR_AND ? test->operands : of_both;
    LIST_EACH(each, tests)
        add_comparison(finder, each);
}

size_t join_find_inequalities(Arena *arena, ExprList conditions, const Side *const sides[2],
                              Inequality found[MOST_INEQUALITIES]) {
    Finder finder = {.arena = arena, .sides = sides, .found = found};
    LIST_EACH(condition, conditions) {
        /* One that may reject a value must wait for the conditions before it. */
        if (!expr_has_traits(condition, FUNCTION_MAY_REJECT))
            add_alternatives(&finder, condition->kind == EXPR_OR ? condition->operands : EXPRS(condition));
    }
    return finder.count;
}
