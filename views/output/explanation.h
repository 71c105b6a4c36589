/* How a request was answered, as JSON. The schema "Explanation" in api.json says what each field means. */
#pragma once

#include "views/coordinator.h"
#include "views/output/buffer.h"

typedef struct {
    const Answer *answer;         /* to GOAL_PROFILE */
    const char *sql, *why_no_sql; /* one of these */
    const char *why_no_figures;   /* if set, counts, times and the cache's state are left out */
    bool hides_shared_slices;     /* whether a global table was cached tells of other tenants' requests */
} Explanation;

void output_explanation(const Explanation *explanation, Arena *arena, Buffer *json);
