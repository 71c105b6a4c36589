/* Keys from files. */
#pragma once

#include "views/auth/key.h"

enum { KEY_SET_MOST_BYTES = 1 << 20 };

/* Adds the keys of a JWKS, or of any number of PEM public keys and certificates. Finding none is an error. */
bool key_file_read_public(Arena *arena, const char *path, KeyList *keys, Error *error);
/* A PEM private key with no passphrase. */
bool key_file_read_private(Arena *arena, const char *path, Key *key, Error *error);
