/* Turns at something scarce, such as the cores or a database's connections, shared fairly among tenants. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct Lane Lane;

typedef struct {
    size_t each;   /* turns that one tenant may hold */
    size_t shared; /* once so many are held in all, only a tenant with none gets another */
    size_t most;
} LaneWidth;

Lane *lane_new(LaneWidth width);
void lane_free(Lane *lane);

/* Waits for a turn, which goes to whoever holds fewest. Tenants compare by address. Fails only with ERROR_CANCELLED. */
bool lane_enter(Lane *lane, const void *tenant, const atomic_bool *cancelled, Error *error);
void lane_leave(Lane *lane, const void *tenant);
/* Whether as many turns are held as one tenant may have. */
bool lane_is_crowded(const Lane *lane);
