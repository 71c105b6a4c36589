/* What was typed in earlier runs: $XDG_STATE_HOME/shasta/history, which only its owner can read. */
#pragma once

#include "base/error.h"

#include <histedit.h>

/* Empty if there is no file yet. For history_end to free. */
History *history_file_load(void);
/* Adds to the file as it is now, so that two runs at once keep each other's entries. */
bool history_file_add(const char *entry, Error *error);
