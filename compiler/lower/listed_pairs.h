/* A join that is not inner, whose ON can only be worked out above the pairs of an inner one.
 *
 *   a LEFT JOIN b ON fn.near(a.x, b.y)   =>   a LEFT JOIN pairs ON a.x = pairs.x LEFT JOIN b ON b.y = pairs.y
 *
 * where `pairs` has each distinct x and y that match, and NULL equals NULL. */
#pragma once

#include "compiler/compilation.h"

/* Makes a join inner, over the distinct values of its columns and of those that its conditions read. */
void pair_distinct_values(Compilation *compilation, Plan *join);
/* `matches` is those of its pairs that pass the rest of the ON. */
Plan *join_by_listed_pairs(Compilation *compilation, const Plan *join, Plan *matches);
