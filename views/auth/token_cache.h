/* Tokens that have been verified, so that a repeat costs a look-up. Past its budget the oldest go. Any thread. */
#pragma once

#include "views/auth/grant.h"

enum { TOKEN_CACHE_MOST_BYTES = 32 << 20 };

typedef struct TokenCache TokenCache;

/* It lasts as long as the arena. */
TokenCache *token_cache_new(Arena *arena);
/* The grant lasts as long as `arena`. It may have expired. */
bool token_cache_find(TokenCache *cache, Text token, Arena *arena, Grant *grant);
/* `memory` holds the grant. The cache retains it, so the caller must add nothing to it afterwards. */
void token_cache_add(TokenCache *cache, Text token, Arena *memory, const Grant *grant);
