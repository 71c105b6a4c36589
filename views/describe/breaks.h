/* Compares a project with an OpenAPI document of an earlier version, for the changes that would break its callers. */
#pragma once

#include "views/coordinator.h"

/* A sentence for each, in the document's order. Fails if the file is no such document, or a store does not answer. */
bool breaks_find(Coordinator *coordinator, const char *path, Arena *arena, StringList *breaks, Error *error);
