#include "views/cli/key_flags.h"

#include "views/cli/command.h"

const GOptionEntry *key_flags_entries(KeyOptions *options, Arena *arena) {
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"jwt-key", 0, 0, one, (void *)&options->key_file, "Trust these public keys: PEM, or a JWKS", "FILE"},
        {"jwks-url", 0, 0, one, (void *)&options->jwks_url, "Trust the keys published here", "URL"},
        {"jwks-refresh", 0, 0, one, (void *)&options->jwks_refresh,
         "How often to read that URL (default " KEYS_DEFAULT_REFRESH ")", "TIME"},
        {"jwt-issuer", 0, 0, one, (void *)&options->issuer, "The \"iss\" that a token must have", "TEXT"},
        {"jwt-audience", 0, 0, one, (void *)&options->audience, "The \"aud\" that a token must have", "TEXT"},
        {0},
    };
    return arena_copy(arena, entries, sizeof entries);
}

void key_flags_settle(KeyOptions *options) {
    options->secret = command_setting(NULL, "SHASTA_JWT_SECRET", NULL);
    options->key_file = command_setting(options->key_file, "SHASTA_JWT_KEY", NULL);
    options->jwks_url = command_setting(options->jwks_url, "SHASTA_JWKS_URL", NULL);
    options->jwks_refresh = command_setting(options->jwks_refresh, "SHASTA_JWKS_REFRESH", NULL);
    options->issuer = command_setting(options->issuer, "SHASTA_JWT_ISSUER", NULL);
    options->audience = command_setting(options->audience, "SHASTA_JWT_AUDIENCE", NULL);
}
