#include "tablecache/stores/csv/folder.h"

#include "base/names.h"

#include "base/locks.h"
#include <dirent.h>
#include <errno.h>

#define EXTENSION ".csv"

struct CsvFolder {
    const char *path;
    const CsvOptions *options;
    pthread_mutex_t lock; /* over both tables */
    GHashTable *watches;  /* by file name */
    GHashTable *matches;  /* for a table with no file of its exact name, the watch that it last matched */
};

CsvFolder *csv_folder_new(const char *path, const CsvOptions *options) {
    CsvFolder *folder = g_new0(CsvFolder, 1);
    folder->path = path;
    folder->options = options;
    pthread_mutex_init(&folder->lock, NULL);
    folder->watches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, csv_watch_free);
    folder->matches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return folder;
}

void csv_folder_free(void *handle) {
    CsvFolder *folder = handle;
    g_hash_table_destroy(folder->matches);
    g_hash_table_destroy(folder->watches);
    pthread_mutex_destroy(&folder->lock);
    g_free(folder);
}

static DIR *open_listing(const CsvFolder *folder, Error *error) {
    DIR *listing = opendir(folder->path);
    if (!listing) {
        error_set(error, ERROR_STORE_UNREACHABLE, "cannot open the folder %s: %s", folder->path, g_strerror(errno));
        error_hint(error, "A csv: URL names a folder, relative to the project; table t is its file t.csv.");
    }
    return listing;
}

bool csv_folder_ping(const CsvFolder *folder, Error *error) {
    DIR *listing = open_listing(folder, error);
    return listing && closedir(listing) == 0;
}

/* The table that a file is, or NULL. */
static const char *table_of(Arena *arena, const char *file_name) {
    size_t length = strlen(file_name), stem = length - strlen(EXTENSION);
    if (length <= strlen(EXTENSION) || g_ascii_strcasecmp(file_name + stem, EXTENSION) != 0 ||
        !g_utf8_validate(file_name, -1, NULL))
        return NULL;
    return arena_strndup(arena, file_name, stem);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const ListedTable *)a)->name, ((const ListedTable *)b)->name);
}

bool csv_folder_list(const CsvFolder *folder, Arena *arena, TableListing *tables, Error *error) {
    DIR *listing = open_listing(folder, error);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = table_of(arena, entry->d_name);
        if (name && *name != '.')
            LIST_PUSH(arena, *tables, (ListedTable){.name = name});
    }
    closedir(listing);
    if (tables->count)
        qsort(tables->items, tables->count, sizeof *tables->items, compare_names);
    return true;
}

/* The name of the table's file, in any letter case. */
static const char *search(const CsvFolder *folder, Arena *arena, const char *table, Error *error) {
    DIR *listing = open_listing(folder, error);
    if (!listing)
        return NULL;
    StringList exact = {0}, loose = {0};
    NearestName nearest = {.wanted = table};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *candidate = table_of(arena, entry->d_name);
        if (!candidate)
            continue;
        StringList *list = strcmp(candidate, table) == 0 ? &exact : &loose;
        if (names_match(candidate, table))
            LIST_PUSH(arena, *list, arena_strdup(arena, entry->d_name));
        nearest_name_offer(&nearest, candidate);
    }
    closedir(listing);
    StringList found = exact.count ? exact : loose;
    if (found.count == 1)
        return found.items[0];
    if (found.count) {
        error_set(error, ERROR_STORE, "table \"%s\" could be %s or %s", table, found.items[0], found.items[1]);
        error_hint(error, "Spell it as the file does, or rename one of them.");
        return NULL;
    }
    error_set(error, ERROR_STORE, "there is no file %s" EXTENSION " in %s", table, folder->path);
    if (strchr(table, '/'))
        error_hint(error, "A table is a file of the folder itself. Declare another source for another folder.");
    else if (nearest.best)
        error_hint(error, "Did you mean \"%s\"?", nearest.best);
    else
        error_hint(error, "A table's file is plain text and ends in " EXTENSION ", whatever its delimiter.");
    return NULL;
}

static CsvWatch *watch_for(CsvFolder *folder, const char *file_name) {
    CsvWatch *watch = g_hash_table_lookup(folder->watches, file_name);
    if (!watch) {
        watch = csv_watch_new(folder->path, file_name, folder->options);
        g_hash_table_insert(folder->watches, g_strdup(file_name), watch);
    }
    return watch;
}

static CsvWatch *find_in_any_case(CsvFolder *folder, const char *table, struct stat *status, Error *error) {
    CsvWatch *watch = g_hash_table_lookup(folder->matches, table);
    if (watch && stat(csv_watch_path(watch), status) == 0)
        return watch;
    Arena *arena = arena_new();
    const char *file_name = search(folder, arena, table, error);
    watch = file_name ? watch_for(folder, file_name) : NULL;
    arena_free(arena);
    if (!watch)
        return NULL;
    if (stat(csv_watch_path(watch), status) != 0) {
        error_set(error, ERROR_STORE, "cannot read %s: %s", csv_watch_path(watch), g_strerror(errno));
        return NULL;
    }
    g_hash_table_insert(folder->matches, g_strdup(table), watch);
    return watch;
}

CsvWatch *csv_folder_find(CsvFolder *folder, const char *table, struct stat *status, Error *error) {
    g_autofree char *path = g_strconcat(folder->path, "/", table, EXTENSION, NULL);
    bool is_exact = *table && !strchr(table, '/') && stat(path, status) == 0;
    pthread_mutex_lock(&folder->lock);
    CsvWatch *watch =
        is_exact ? watch_for(folder, strrchr(path, '/') + 1) : find_in_any_case(folder, table, status, error);
    pthread_mutex_unlock(&folder->lock);
    return watch;
}
