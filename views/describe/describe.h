/* The mains that a grant shows, for people and for code generators. Nothing here comes from a stored row, and no
 * source is named. */
#pragma once

#include "views/auth/grant.h"
#include "views/coordinator.h"
#include "views/output/buffer.h"

/* Each adds one JSON document to the buffer, or fails (a store is unreachable, or the errand is cancelled). Any thread.
 */
bool describe_views(Coordinator *coordinator, const Grant *grant, Errand *errand, Arena *arena, Buffer *buffer,
                    Error *error);
bool describe_openapi(Coordinator *coordinator, const Grant *grant, Errand *errand, Arena *arena, Buffer *buffer,
                      Error *error);
