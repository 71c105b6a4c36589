/* Public keys from a JSON Web Key Set (RFC 7517), or from one key of such a set. */
#pragma once

#include "views/auth/key.h"

/* Adds the RS256 and ES256 keys, and passes over those meant for anything else. A weak or malformed key is an error,
 * unless there is a `skipped` to note the reason in: a provider's set also holds keys that are not ours to mend. */
bool jwks_read(Arena *arena, Text json, KeyList *keys, StringList *skipped, Error *error);
