#include "views/auth/jwks_source.h"

#include "base/locks.h"
#include "views/auth/download.h"
#include "views/auth/jwks.h"
#include "views/auth/key_file.h"

#include <signal.h>

/* Anyone can send a token with a new "kid", so these bound what that costs the provider and the gateway. */
enum { LEAST_GAP = 10 * G_USEC_PER_SEC, LONGEST_WAIT = G_USEC_PER_SEC };

struct JwksSource {
    JwksOptions options;
    Download *download;
    char *digest; /* of the set last delivered */
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    bool is_stopping;
    uint64_t asked, answered; /* a fetch answers the askings that came before it began */
    int64_t next_seek, seek_deadline;
};

static void say(const JwksSource *source, const char *what, const char *why) {
    g_autofree char *line = g_strdup_printf("the JWKS URL: %s%s", what, why);
    if (source->options.log)
        source->options.log(line);
}

/* Only the first set must hold a key: a provider that later withdraws them all means it. */
static bool take_set(JwksSource *source, Arena *arena, Text json, Error *error) {
    KeyList keys = {0};
    StringList skipped = {0};
    if (!jwks_read(arena, json, &keys, &skipped, error))
        return false;
    if (!keys.count && !source->digest)
        return error_set(error, ERROR_REQUEST, "it holds no sound key for RS256 or ES256%s%s",
                         skipped.count ? "; " : "", skipped.count ? skipped.items[0] : "");
    if (skipped.count)
        say(source, arena_printf(arena, "%zu key(s) left out, the first being ", skipped.count), skipped.items[0]);
    const char *news = arena_printf(arena, "%zu key(s)", keys.count);
    source->options.deliver(source->options.context, arena_retain(arena), keys);
    if (source->digest)
        say(source, "the set changed, and has ", news);
    return true;
}

static bool fetch(JwksSource *source, Error *error) {
    g_autoptr(GString) body = g_string_new(NULL);
    if (!download_run(source->download, KEY_SET_MOST_BYTES, body, error))
        return false;
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)body->str, body->len);
    if (g_strcmp0(digest, source->digest) == 0)
        return true;
    Arena *arena = arena_new();
    bool is_taken = take_set(source, arena, (Text){body->str, body->len}, error);
    arena_free(arena);
    if (is_taken) {
        g_free(source->digest);
        source->digest = g_steal_pointer(&digest);
    }
    return is_taken;
}

static int64_t least_gap(const JwksSource *source) {
    return MIN(source->options.period, LEAST_GAP);
}

static void *follow(void *context) {
    JwksSource *source = context;
    LOCKED(&source->mutex);
    for (int64_t pause = source->options.period;;) {
        int64_t due = g_get_monotonic_time() + pause;
        while (!source->is_stopping && source->asked == source->answered &&
               wait_until(&source->changed, &source->mutex, due))
            continue;
        if (source->is_stopping)
            return NULL;
        uint64_t asked = source->asked;
        pthread_mutex_unlock(&source->mutex);
        Error error;
        bool is_fetched = fetch(source, &error);
        if (!is_fetched && error.code != ERROR_CANCELLED)
            say(source, "the keys from before stay in use: ", error.message);
        pause = is_fetched ? source->options.period : least_gap(source);
        pthread_mutex_lock(&source->mutex);
        source->answered = asked;
        pthread_cond_broadcast(&source->changed);
    }
}

/* The thread takes no signal, whatever its maker has blocked so far. */
static bool start_thread(JwksSource *source, Error *error) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&source->thread, NULL, follow, source);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    source->has_thread = !failure;
    return !failure || error_set(error, ERROR_REQUEST, "cannot start a thread: %s", g_strerror(failure));
}

JwksSource *jwks_source_open(JwksOptions options, Error *error) {
    JwksSource *source = g_new(JwksSource, 1);
    *source = (JwksSource){options, download_new(options.url, error), .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    if (source->download && fetch(source, error) && start_thread(source, error))
        return source;
    error_prefix(error, "the JWKS URL: ");
    jwks_source_free(source);
    return NULL;
}

static void ask(JwksSource *source) {
    source->asked++;
    pthread_cond_broadcast(&source->changed);
}

void jwks_source_refresh(JwksSource *source) {
    LOCKED(&source->mutex);
    ask(source);
}

/* All who wait share one deadline, so a slow provider holds threads for LONGEST_WAIT in each gap, and no more. */
void jwks_source_seek(JwksSource *source) {
    LOCKED(&source->mutex);
    int64_t now = g_get_monotonic_time();
    if (now >= source->next_seek) {
        source->next_seek = now + least_gap(source);
        source->seek_deadline = now + LONGEST_WAIT;
        ask(source);
    }
    uint64_t asked = source->asked;
    int64_t deadline = source->seek_deadline;
    while (source->answered < asked && wait_until(&source->changed, &source->mutex, deadline))
        continue;
}

static void stop_thread(JwksSource *source) {
    {
        LOCKED(&source->mutex);
        source->is_stopping = true;
        pthread_cond_broadcast(&source->changed);
    }
    download_cancel(source->download);
    pthread_join(source->thread, NULL);
}

void jwks_source_free(JwksSource *source) {
    if (!source)
        return;
    if (source->has_thread)
        stop_thread(source);
    download_free(source->download);
    g_free(source->digest);
    g_free(source);
}
