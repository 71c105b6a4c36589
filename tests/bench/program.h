/* What the benchmarks that are written in C share. */
#pragma once

#include "views/call.h"
#include "views/datum.h"
#include "views/session.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static Error error;

static inline void require(bool is_done) {
    if (is_done)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

static inline Call read_call(Arena *arena, const char *view, const char *json) {
    const Datum *fields = datum_parse(arena, "request", text_of(json), &error);
    Call call = {0};
    require(fields && call_read(fields, arena, &call, &error));
    call.request.view = view;
    return call;
}

static inline double milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}
