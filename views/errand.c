#include "views/errand.h"

#include <glib.h>
#include <time.h>

/* The thread's own clock costs a system call, so it is read only this often, and never for a quick query. */
enum { MICROS_BETWEEN_LOOKS = 250, HEAVY_CPU_MICROS = 500 };

const char *const STAGE_NAMES[STAGE_COUNT] = {"queue", "plan", "fence", "fetch", "run"};

bool errand_enter(Errand *errand, Lane *lane, Error *error) {
    int64_t start = g_get_monotonic_time();
    bool has_turn = lane_enter(lane, errand->tenant, errand->cancelled, error);
    errand->micros[STAGE_QUEUE] += g_get_monotonic_time() - start;
    return has_turn;
}

static int64_t cpu_micros(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static void pace(Pacer *pacer) {
    Throttle *throttle = (Throttle *)pacer;
    Errand *errand = throttle->errand;
    int64_t now = g_get_monotonic_time();
    if (now < errand->next_look)
        return;
    errand->next_look = now + MICROS_BETWEEN_LOOKS;
    Error seen_by_the_engine;
    if (!errand->first_cpu_micros)
        errand->first_cpu_micros = cpu_micros();
    else if (!throttle->has_turn && cpu_micros() - errand->first_cpu_micros >= HEAVY_CPU_MICROS)
        throttle->has_turn = errand_enter(errand, throttle->cores, &seen_by_the_engine);
    pacer->has_no_spare_core = lane_is_crowded(throttle->cores);
}

Throttle throttle_begin(Errand *errand, Lane *cores) {
    if (!errand->next_look)
        errand->next_look = g_get_monotonic_time() + MICROS_BETWEEN_LOOKS;
    return (Throttle){{pace, lane_is_crowded(cores)}, errand, cores, false};
}

void throttle_end(Throttle *throttle) {
    if (throttle->has_turn)
        lane_leave(throttle->cores, throttle->errand->tenant);
}
