/* Two runs of a sum of FLOATs may differ in the last digit. Where the compiler reads one in two places and then matches
 * the rows up, as by a dimension that is made from it, both must read one run, or rows are lost.
 *
 * A fence is a sort by every column, with a limit of NULL. No rewrite moves anything across that, so each copy of what
 * is beneath comes out the same. share_subplans then makes one of them, and takes the fence away. */
#pragma once

#include "compiler/compilation.h"

/* Of a result that is just expanded, with its subqueries: notes in `sums` the relations whose sums it has twice. */
void find_repeated_sums(Compilation *compilation, const Plan *result, Map *sums);
/* Each copy of those gains the others' columns, and a fence. NULL if too large. */
Plan *fence_repeated_sums(Compilation *compilation, Plan *plan, Map *sums);
/* For a plan that is about to be copied. */
Plan *fence_all_sums(Compilation *compilation, Plan *plan);
