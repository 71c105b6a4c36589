/* Lets whoever runs a request on this thread see what a long step is doing, and call it off. A server watches nothing.
 */
#pragma once

#include "base/error.h"

typedef enum { ACTIVITY_NONE, ACTIVITY_READING_BYTES, ACTIVITY_READING_ROWS, ACTIVITY_WAITING } ActivityKind;

typedef struct {
    ActivityKind kind;
    const char *name;   /* of the file, table or source; valid during the call */
    size_t done, total; /* only bytes have a total */
} Activity;

/* Returns whether the step may go on. After a no it must keep saying no, and a request that pins slices must have its
 * flag set, or the load would start again. */
typedef bool ActivityWatcher(const Activity *activity);

/* NULL ends the watch. */
void activity_watch(ActivityWatcher *watcher);
/* Fails with ERROR_CANCELLED if the watcher says so. For every few milliseconds of work, not for every row. */
bool activity_report(Activity activity, Error *error);

/* The same, for every row: `seen` counts from 1. */
static inline bool activity_report_row(const char *table, size_t seen, Error *error) {
    enum { ROWS_BETWEEN_REPORTS = 1 << 14 };
    return seen % ROWS_BETWEEN_REPORTS || activity_report((Activity){ACTIVITY_READING_ROWS, table, seen, 0}, error);
}
