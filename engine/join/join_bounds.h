/* Finds the inequalities between the two sides that a join's conditions imply. */
#pragma once

#include "engine/join/join.h"

enum { MOST_INEQUALITIES = 16 };
enum { BUILT, PROBE };

typedef struct {
    const Expr *exprs[2];
    bool built_is_less, is_strict;
    const Expr *waivers[2]; /* by side, or NULL: a row for which it is true need not pass, as where an end is open */
} Inequality;

/* Returns how many. */
size_t join_find_inequalities(Arena *arena, ExprList conditions, const Side *const sides[2],
                              Inequality found[MOST_INEQUALITIES]);
