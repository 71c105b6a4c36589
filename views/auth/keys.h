/* The keys that a gateway trusts, from a secret, a file and a JWKS URL, as they change. */
#pragma once

#include "views/auth/key.h"
#include "views/auth/token_cache.h"

#define KEYS_DEFAULT_REFRESH "5m"

/* Any may be NULL. keys_open copies what it keeps. */
typedef struct {
    const char *secret, *key_file, *jwks_url, *issuer, *audience;
    void (*log)(const char *line); /* called from another thread too */
    const char *jwks_refresh;      /* as "5m" */
} KeyOptions;

typedef struct Keys Keys;

/* No key, or a weak one, is an error. */
Keys *keys_open(const KeyOptions *options, Error *error);
/* Reads the file again and starts a fetch of the URL, while other threads verify. On failure the old keys stay. */
bool keys_reload(Keys *keys, Error *error);
void keys_free(Keys *keys);

/* What is trusted at one moment. A change of keys makes a new one, so no token outlives its key in the cache. */
typedef struct {
    Arena *arena;
    KeyList keys;
    const char *issuer, *audience; /* or NULL */
    TokenCache *verified;
} Trust;

/* Release it with arena_free(trust->arena). */
const Trust *keys_trust(Keys *keys);
/* Gives the JWKS URL, if there is one, a moment to bring a key that a token names. */
void keys_seek(Keys *keys);
