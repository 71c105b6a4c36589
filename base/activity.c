#include "base/activity.h"

static _Thread_local ActivityWatcher *current;

void activity_watch(ActivityWatcher *watcher) {
    current = watcher;
}

bool activity_report(Activity activity, Error *error) {
    return !current || current(&activity) || error_set(error, ERROR_CANCELLED, "the query was cancelled");
}
