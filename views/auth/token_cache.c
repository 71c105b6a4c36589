#include "views/auth/token_cache.h"

#include "base/locks.h"

#include <openssl/crypto.h>
#include <xxhash.h>

typedef struct {
    Text token;
    guint hash;
    Arena *memory; /* holds the entry too */
    Grant grant;
    GList link;
} Entry;

struct TokenCache {
    pthread_mutex_t mutex;
    GHashTable *entries;
    GQueue oldest_first;
    size_t bytes;
};

static Entry entry_for(Text token) {
    return (Entry){token, .hash = (guint)XXH3_64bits(token.bytes, token.length)};
}

static guint entry_hash(const void *entry) {
    return ((const Entry *)entry)->hash;
}

/* The time taken must not tell how much of a guess was right. */
static gboolean entries_are_equal(const void *a, const void *b) {
    Text x = ((const Entry *)a)->token, y = ((const Entry *)b)->token;
    return x.length == y.length && CRYPTO_memcmp(x.bytes, y.bytes, x.length) == 0;
}

static void drop_oldest(TokenCache *cache) {
    Entry *entry = g_queue_pop_head_link(&cache->oldest_first)->data;
    g_hash_table_remove(cache->entries, entry);
    cache->bytes -= arena_bytes(entry->memory);
    arena_free(entry->memory);
}

static void free_cache(void *handle) {
    TokenCache *cache = handle;
    while (cache->oldest_first.length)
        drop_oldest(cache);
    g_hash_table_unref(cache->entries);
}

TokenCache *token_cache_new(Arena *arena) {
    TokenCache *cache = ARENA_NEW(arena, TokenCache);
    *cache = (TokenCache){PTHREAD_MUTEX_INITIALIZER, .entries = g_hash_table_new(entry_hash, entries_are_equal)};
    arena_on_free(arena, free_cache, cache);
    return cache;
}

bool token_cache_find(TokenCache *cache, Text token, Arena *arena, Grant *grant) {
    Entry wanted = entry_for(token);
    LOCKED(&cache->mutex);
    const Entry *entry = g_hash_table_lookup(cache->entries, &wanted);
    if (!entry)
        return false;
    arena_adopt(arena, arena_retain(entry->memory));
    *grant = entry->grant;
    return true;
}

void token_cache_add(TokenCache *cache, Text token, Arena *memory, const Grant *grant) {
    Entry *entry = ARENA_NEW(memory, Entry);
    *entry = entry_for((Text){arena_copy(memory, token.bytes, token.length), token.length});
    entry->grant = *grant;
    entry->link.data = entry;
    LOCKED(&cache->mutex);
    if (g_hash_table_contains(cache->entries, entry))
        return;
    entry->memory = arena_retain(memory);
    g_hash_table_add(cache->entries, entry);
    g_queue_push_tail_link(&cache->oldest_first, &entry->link);
    cache->bytes += arena_bytes(memory);
    while (cache->bytes > TOKEN_CACHE_MOST_BYTES)
        drop_oldest(cache);
}
