#include "views/auth/keys.h"

#include "base/locks.h"
#include "base/quantity.h"
#include "views/auth/jwks_source.h"
#include "views/auth/key_file.h"

typedef enum { ORIGIN_SECRET, ORIGIN_FILE, ORIGIN_URL, ORIGIN_COUNT } Origin;

typedef struct {
    Arena *arena; /* or NULL, with no keys */
    KeyList keys;
} KeySet;

struct Keys {
    char *key_file, *issuer, *audience;
    JwksSource *source; /* or NULL */

    pthread_mutex_t mutex; /* guards the rest */
    KeySet sets[ORIGIN_COUNT];
    Trust *trust;
};

static Trust *trust_new(const Keys *keys) {
    Arena *arena = arena_new();
    Trust *trust = ARENA_NEW(arena, Trust);
    *trust = (Trust){arena, .issuer = keys->issuer, .audience = keys->audience, .verified = token_cache_new(arena)};
    for (const KeySet *set = keys->sets; set < keys->sets + ORIGIN_COUNT; set++) {
        if (set->arena)
            arena_adopt(arena, arena_retain(set->arena));
        LIST_EACH(key, set->keys)
            LIST_PUSH(arena, trust->keys, key);
    }
    return trust;
}

/* Takes the set's arena. What it replaces is freed outside the lock, since a full cache takes a while. */
static void replace_set(Keys *keys, Origin origin, KeySet set) {
    pthread_mutex_lock(&keys->mutex);
    Arena *old_set = keys->sets[origin].arena, *old_trust = keys->trust ? keys->trust->arena : NULL;
    keys->sets[origin] = set;
    keys->trust = trust_new(keys);
    pthread_mutex_unlock(&keys->mutex);
    arena_free(old_set);
    arena_free(old_trust);
}

static bool load_secret(Keys *keys, const char *secret, Error *error) {
    Arena *arena = arena_new();
    Key *key = ARENA_NEW(arena, Key);
    bool is_sound = key_from_secret(arena, secret, key, error);
    if (is_sound)
        replace_set(keys, ORIGIN_SECRET, (KeySet){arena_retain(arena), {.items = key, .count = 1}});
    arena_free(arena);
    return is_sound;
}

static bool load_file(Keys *keys, Error *error) {
    Arena *arena = arena_new();
    KeyList found = {0};
    bool is_read = key_file_read_public(arena, keys->key_file, &found, error);
    if (is_read)
        replace_set(keys, ORIGIN_FILE, (KeySet){arena_retain(arena), found});
    arena_free(arena);
    return is_read;
}

static void take_fetched(void *keys, Arena *arena, KeyList fetched) {
    replace_set(keys, ORIGIN_URL, (KeySet){arena, fetched});
}

static bool follow_url(Keys *keys, const KeyOptions *options, Error *error) {
    if (!options->issuer || !options->audience) {
        error_set(error, ERROR_REQUEST, "--jwks-url needs --jwt-issuer and --jwt-audience");
        return error_hint(error, "a provider signs for other applications too, and these two tell its tokens apart");
    }
    JwksOptions jwks = {options->jwks_url, .deliver = take_fetched, .context = keys, .log = options->log};
    const char *refresh = options->jwks_refresh ? options->jwks_refresh : KEYS_DEFAULT_REFRESH;
    if (!duration_parse(refresh, &jwks.period) || jwks.period <= 0 || jwks.period > G_TIME_SPAN_DAY)
        return error_set(error, ERROR_REQUEST,
                         "--jwks-refresh must be a length of time such as 30s or 5m, up to 1d, not \"%s\"", refresh);
    keys->source = jwks_source_open(jwks, error);
    return keys->source != NULL;
}

Keys *keys_open(const KeyOptions *options, Error *error) {
    if (!options->secret && !options->key_file && !options->jwks_url) {
        error_set(error, ERROR_REQUEST, "there is no key to check tokens with");
        error_hint(error, "set SHASTA_JWT_SECRET, or give --jwt-key FILE or --jwks-url URL; "
                          "--dev checks no token, on loopback only");
        return NULL;
    }
    Keys *keys = g_new(Keys, 1);
    *keys = (Keys){g_strdup(options->key_file), g_strdup(options->issuer), g_strdup(options->audience),
                   .mutex = PTHREAD_MUTEX_INITIALIZER};
    if ((!options->secret || load_secret(keys, options->secret, error)) &&
        (!options->key_file || load_file(keys, error)) && (!options->jwks_url || follow_url(keys, options, error)))
        return keys;
    keys_free(keys);
    return NULL;
}

bool keys_reload(Keys *keys, Error *error) {
    if (keys->source)
        jwks_source_refresh(keys->source);
    return !keys->key_file || load_file(keys, error);
}

const Trust *keys_trust(Keys *keys) {
    LOCKED(&keys->mutex);
    arena_retain(keys->trust->arena);
    return keys->trust;
}

void keys_seek(Keys *keys) {
    if (keys->source)
        jwks_source_seek(keys->source);
}

void keys_free(Keys *keys) {
    if (!keys)
        return;
    jwks_source_free(keys->source);
    arena_free(keys->trust ? keys->trust->arena : NULL);
    for (size_t i = 0; i < ORIGIN_COUNT; i++)
        arena_free(keys->sets[i].arena);
    g_free(keys->key_file);
    g_free(keys->issuer);
    g_free(keys->audience);
    g_free(keys);
}
