/* Follows the key set at a URL, on a thread of its own. */
#pragma once

#include "views/auth/key.h"

#include <stdint.h>

typedef struct JwksSource JwksSource;

typedef struct {
    const char *url;
    int64_t period; /* between fetches, in microseconds */
    /* Takes `arena`, which holds the keys. Called after the first fetch, and after each that finds a change. */
    void (*deliver)(void *context, Arena *arena, KeyList keys);
    void *context;
    void (*log)(const char *line); /* or NULL */
} JwksOptions;

/* Fails unless a first fetch finds a key. */
JwksSource *jwks_source_open(JwksOptions options, Error *error);
/* Starts a fetch, and does not wait for it. */
void jwks_source_refresh(JwksSource *source);
/* For a token that names an unknown key: starts a fetch unless such a token did so lately, and waits a little for it.
 */
void jwks_source_seek(JwksSource *source);
void jwks_source_free(JwksSource *source);
