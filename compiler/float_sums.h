/* The last digits of a sum of FLOATs depend on the order of its rows. */
#pragma once

#include "compiler/plan.h"

/* The node itself, and not those beneath. */
bool plan_sums_floats(Arena *arena, const Plan *plan);
/* Whether any of these columns of a relation is worked out from one, in however many steps. */
bool columns_come_from_float_sums(Arena *arena, ColumnList columns);
