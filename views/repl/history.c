#include "views/repl/history.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>

enum { MOST_ENTRIES = 1000 };

static char *file_path(void) {
    return g_build_filename(g_get_user_state_dir(), "shasta", "history", NULL);
}

History *history_file_load(void) {
    g_autofree char *path = file_path();
    History *entries = history_init();
    HistEvent event;
    history(entries, &event, H_SETSIZE, MOST_ENTRIES);
    history(entries, &event, H_SETUNIQUE, 1);
    history(entries, &event, H_LOAD, path);
    return entries;
}

bool history_file_add(const char *entry, Error *error) {
    g_autofree char *path = file_path(), *folder = g_path_get_dirname(path);
    History *entries = history_file_load();
    HistEvent event;
    history(entries, &event, H_ENTER, entry);
    /* libedit sets the file's mode to 0600. */
    bool is_saved = g_mkdir_with_parents(folder, 0700) == 0 && history(entries, &event, H_SAVE, path) >= 0;
    if (!is_saved)
        error_set(error, ERROR_REQUEST, "cannot keep the history in \"%s\": %s", path, g_strerror(errno));
    history_end(entries);
    return is_saved;
}
