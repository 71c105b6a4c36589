/* Tokens and key sets. The first byte chooses the reader, and the rest is its input. No input holds a signature, so
 * none may verify as it is; claims are signed here, to reach what lies behind the signature. */
#include "views/auth/token.h"

#include "views/auth/jwks.h"

#include <glib.h>

#define SECRET "a secret that no seed is signed with"

static Keys *keys;

static void read_token(Arena *arena, Text input) {
    Grant grant;
    Error error;
    g_assert_false(token_verify(keys, arena_strndup(arena, input.bytes, input.length), arena, &grant, &error));
    g_assert_true(error.code == ERROR_UNAUTHORIZED && grant.roots && !grant.roots->members.count);
}

/* A grant opens each root that it lists, and not one that it does not. */
static void require_own_roots(Arena *arena, const Grant *grant) {
    Grant roots_only = {.roots = grant->roots};
    Error error;
    g_assert_true(grant_apply(&roots_only, NULL, &(Request){.root = grant->roots}, arena, &error));
    g_assert_false(grant_apply(&roots_only, NULL, &(Request){.all_roots = true}, arena, &error));
    Datum not_utf8 = {DATUM_TEXT, .text = "a\xFF"};
    g_assert_false(grant_apply(&roots_only, NULL, &(Request){.root = &not_utf8}, arena, &error));
}

static void read_signed(Arena *arena, Text header, Text claims) {
    Key key;
    Grant grant, cached;
    Error error;
    g_assert_true(key_from_secret(arena, SECRET, &key, &error));
    const char *token = token_sign(&key, header, claims, arena, &error);
    if (!token || !token_verify(keys, token, arena, &grant, &error))
        return;
    if (token_verify(keys, token, arena, &cached, &error))
        g_assert_true(cached.roots == grant.roots && cached.views == grant.views && cached.params == grant.params);
    if (grant.roots)
        require_own_roots(arena, &grant);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    Error error;
    keys = keys ? keys : keys_open(&(KeyOptions){.secret = SECRET}, &error);
    Arena *arena = arena_new();
    Text input = {(const char *)data + 1, size - 1};
    if (*data == 'C')
        read_signed(arena, text_of("{\"alg\":\"HS256\"}"), input);
    else if (*data == 'H')
        read_signed(arena, input, text_of("{\"exp\":99999999999,\"roots\":[1]}"));
    else if (*data == 'K')
        jwks_read(arena, input, &(KeyList){0}, &(StringList){0}, &error);
    else
        read_token(arena, input);
    arena_free(arena);
    return 0;
}
