/* The headers in which a client says what it can read. */
#pragma once

#include "base/types.h"

/* The quality, from 0 to 1, that an Accept or Accept-Encoding header gives to exactly this name; -1 if it names it not.
 * The header may be NULL. */
double accept_quality(const char *header, Text name);
