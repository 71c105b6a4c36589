/* The passes between a bound query and a finished program. */
#pragma once

#include "compiler/compilation.h"

/* Each can be switched off, which changes no answer. */
typedef enum {
    REWRITE_FILTER_PUSHDOWN,
    REWRITE_COLUMN_PRUNING,
    REWRITE_LEFT_JOIN_PRUNING,
    REWRITE_OUTER_JOIN_REDUCTION,
    REWRITE_CONSTANT_ROOT,
    REWRITE_JOIN_FLATTENING,
    REWRITE_OR_FACTORING,
    REWRITE_EARLY_PROJECTION,
    REWRITE_EARLY_AGGREGATION,
    REWRITE_HOME_FUSION,
    REWRITE_IDLE_STEPS,
    REWRITE_TIME_RANGES,
    REWRITE_PROJECTION_MERGING,
    REWRITE_SHARED_SUBPLANS,
    REWRITE_OPTIONAL_GROUPING,
    REWRITE_ROLLUPS,
    REWRITE_PERCENTILE_SELECTION,
    REWRITE_COUNT,
} Rewrite;

static inline bool rewrite_is_on(const Compilation *compilation, Rewrite rewrite) {
    return !(compilation->options.disabled_rewrites & 1U << rewrite);
}

/* Lowers and rewrites the plans of the recipe's results, and finishes its program. */
bool passes_run(Compilation *compilation);
