/* A request is called off by a flag that another thread sets, and never clears. Nothing signals it, so a wait takes a
 * glance at it now and then. Wherever one is taken, NULL is a flag that is never set. */
#pragma once

#include "base/error.h"
#include "base/locks.h"

#include <stdatomic.h>
#include <stdint.h>

enum { CANCELLATION_GLANCE_MICROS = 20000 };

static inline bool is_cancelled(const atomic_bool *cancelled) {
    return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}

/* Fails with ERROR_CANCELLED once the flag is set. */
static inline bool may_go_on(const atomic_bool *cancelled, Error *error) {
    return !is_cancelled(cancelled) || error_set(error, ERROR_CANCELLED, "the query was cancelled");
}

/* False once the deadline has passed or the flag is set. The caller must test its condition after each true: a signal
 * that comes just as a glance ends is not reported. */
static inline bool wait_unless(const atomic_bool *cancelled, pthread_cond_t *condition, pthread_mutex_t *mutex,
                               int64_t deadline) {
    int64_t now = g_get_monotonic_time();
    if (is_cancelled(cancelled) || now >= deadline)
        return false;
    wait_until(condition, mutex, cancelled ? MIN(deadline, now + CANCELLATION_GLANCE_MICROS) : deadline);
    return true;
}

/* For a mutex that is held across I/O. Fails as may_go_on, without it. */
static inline bool lock_unless(const atomic_bool *cancelled, pthread_mutex_t *mutex, Error *error) {
    while (may_go_on(cancelled, error)) {
        int64_t until = g_get_real_time() + CANCELLATION_GLANCE_MICROS;
        if (!pthread_mutex_timedlock(mutex, &(struct timespec){until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000}))
            return true;
    }
    return false;
}

/* After that: as LOCKED. */
#define ALREADY_LOCKED(mutex) __attribute__((cleanup(lock_dropped), unused)) pthread_mutex_t *const locked = (mutex)
