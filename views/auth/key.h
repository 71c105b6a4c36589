/* One key, and the one algorithm that it is good for. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/types.h"

#include <openssl/types.h>

typedef enum { ALGORITHM_HS256, ALGORITHM_RS256, ALGORITHM_ES256, ALGORITHM_COUNT } Algorithm;

enum { KEY_LEAST_SECRET_BYTES = 32, KEY_LEAST_RSA_BITS = 2048, KEY_P256_BYTES = 32 };

typedef struct {
    Algorithm algorithm;
    const char *id; /* or NULL */
    EVP_PKEY *material;
} Key;

typedef LIST(Key) KeyList;

/* "HS256" */
const char *algorithm_name(Algorithm algorithm);

/* Both refuse a weak key. The second takes `material`, which is freed with the arena. */
bool key_from_secret(Arena *arena, const char *secret, Key *key, Error *error);
bool key_from_material(Arena *arena, EVP_PKEY *material, Key *key, Error *error);

/* A signature is as JWS has it: for ES256, r and then s. Any thread may call these. */
bool key_verifies(const Key *key, Text message, Text signature);
bool key_sign(const Key *key, Text message, Arena *arena, Text *signature, Error *error);
