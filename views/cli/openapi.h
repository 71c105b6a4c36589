#pragma once

#include "views/cli/command.h"

/* `check --against`: reports each change since that document that would break a caller, and returns whether none would.
 */
bool openapi_still_holds(Coordinator *coordinator, const char *path, Arena *arena);
