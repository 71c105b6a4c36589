/* JSON Web Tokens: HEADER.CLAIMS.SIGNATURE, each in base64url. */
#pragma once

#include "views/auth/grant.h"
#include "views/auth/keys.h"

enum { TOKEN_MOST_BYTES = 64 << 10 };

/* Fails with ERROR_UNAUTHORIZED, in words that quote nothing of the token, and then leaves a grant that allows nothing.
 * The grant lasts as long as the arena. Any thread may call it; a token that names an unknown key may hold that thread
 * for a second, while the JWKS URL is read. */
bool token_verify(Keys *keys, const char *token, Arena *arena, Grant *grant, Error *error);
/* `header` and `claims` are JSON. */
const char *token_sign(const Key *key, Text header, Text claims, Arena *arena, Error *error);
