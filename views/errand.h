/* What goes with a request on its way: whose it is, what it may use, and what it has cost. */
#pragma once

#include "engine/engine.h"
#include "views/lane.h"

typedef enum { STAGE_QUEUE, STAGE_PLAN, STAGE_FENCE, STAGE_FETCH, STAGE_RUN, STAGE_COUNT } Stage;

extern const char *const STAGE_NAMES[STAGE_COUNT];

/* A zeroed one has no limits. */
typedef struct {
    const void *tenant;           /* who takes its turns */
    Budget *budget;               /* or NULL */
    const atomic_bool *cancelled; /* or NULL */

    int64_t micros[STAGE_COUNT];
    bool has_fallen_back;                /* the cache was tried, and a store had to answer */
    int64_t next_look, first_cpu_micros; /* a throttle's notes, which carry over between a batch's queries */
} Errand;

/* As lane_enter, and notes the wait. */
bool errand_enter(Errand *errand, Lane *lane, Error *error);

/* A query starts at once, and queues for the cores only when it has shown itself to be heavy. So a small one never
 * waits, and one tenant's heavy ones leave room for it. */
typedef struct {
    Pacer pacer;
    Errand *errand;
    Lane *cores;
    bool has_turn;
} Throttle;

Throttle throttle_begin(Errand *errand, Lane *cores);
void throttle_end(Throttle *throttle);
