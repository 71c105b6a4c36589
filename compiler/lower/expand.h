#pragma once

#include "compiler/compilation.h"

/* The rows of `merge`, with at least the `needed` columns. Aggregates are left as PLAN_COLLECT. NULL if too large. */
Plan *expand_merge(Compilation *compilation, const Rel *merge, ColumnList needed);
/* The rows of a merge, filter or limit, as a node's `sums_of` names them. */
Plan *expand_rows(Compilation *compilation, const Rel *rel, ColumnList needed);
