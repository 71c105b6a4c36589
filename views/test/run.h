#pragma once

#include "views/coordinator.h"
#include "views/output/buffer.h"
#include "views/test/world.h"

/* The coordinator's stores must be stand-ins for this world, and the givens must have been checked. On false, the
 * report says what went wrong. */
bool view_test_run(const ViewTest *test, const GivenList layers[GIVEN_LAYERS], Coordinator *coordinator, World *world,
                   Buffer *report);
