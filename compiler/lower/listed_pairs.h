/* A join that is not inner, whose ON can only be worked out above the pairs of an inner one.
 *
 *   a LEFT JOIN b ON fn.near(a.x, b.y)   =>   a LEFT JOIN pairs ON a.x = pairs.x LEFT JOIN b ON b.y = pairs.y
 *
 * where `pairs` has each distinct x and y that match, and NULL equals NULL. */
#pragma once

#include "compiler/compilation.h"

/* `matches` is the inner join of the same inputs. Its columns are all that the conditions read. */
Plan *join_by_listed_pairs(Compilation *compilation, const Plan *join, Plan *matches);
