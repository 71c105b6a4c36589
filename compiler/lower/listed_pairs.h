/* A join that is not inner, whose ON can only be worked out above the pairs of an inner one.
 *
 *   a LEFT JOIN b ON fn.near(a.x, b.y)   =>   a LEFT JOIN pairs ON a.x = pairs.x LEFT JOIN b ON b.y = pairs.y
 *
 * where `pairs` has each distinct x and y that match, and NULL equals NULL. */
#pragma once

#include "compiler/compilation.h"

/* A filter by `later`, the rest of the ON, over an inner join of each side's distinct values. */
Plan *matching_values(Compilation *compilation, const Plan *join, ExprList later);
/* `matches` is that filter. */
Plan *join_by_listed_pairs(Compilation *compilation, const Plan *join, Plan *matches);
