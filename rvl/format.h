/* RVL text in the standard layout. */
#pragma once

#include "rvl/parse.h"

/* One file's text, with its own line ends and byte-order mark. NULL if it does not parse. The result has been read
 * back, and found to hold the same tokens, documentation and comments. */
const char *rvl_format(Arena *arena, const char *name, Text text, Error *error);
