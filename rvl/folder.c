/* Finds and reads a project's files. */
#include "rvl/parse.h"

#include <errno.h>
#include <fts.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>

static bool fail_to_read(Error *error, const char *path, int cause) {
    return error_set(error, ERROR_MODEL, "cannot read \"%s\": %s", path, g_strerror(cause));
}

bool rvl_read_file(Arena *arena, const char *path, Text *text, Error *error) {
    FILE *file = path ? fopen(path, "rbe") : stdin;
    if (!file)
        return fail_to_read(error, path, errno);
    /* One byte past the limit is enough for the parser to refuse the file. */
    g_autofree char *bytes = g_malloc(RVL_MOST_BYTES + 1);
    size_t length = fread(bytes, 1, RVL_MOST_BYTES + 1, file);
    int cause = ferror(file) ? errno : 0;
    if (path)
        fclose(file);
    *text = (Text){arena_copy(arena, bytes, length), length};
    return !cause || fail_to_read(error, path ? path : "-", cause);
}

/* Hidden files, the lock files of Emacs (.#) and office suites (~$), and what macOS adds to an archive. */
static bool is_clutter(const char *name) {
    return name[0] == '.' || g_str_has_prefix(name, "~$") || strcmp(name, "__MACOSX") == 0;
}

static bool ends_in(const FTSENT *entry, const char *extension) {
    const char *dot = strrchr(entry->fts_name, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

/* Links may lead to one file or folder by several paths, or in a circle. */
static bool is_first_visit(GHashTable *visited, const struct stat *status) {
    return g_hash_table_add(visited, g_strdup_printf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino));
}

static int compare_entries(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool find_files(Arena *arena, FTS *walk, const char *extension, StringList *paths, Error *error) {
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        int info = entry->fts_info;
        if (info == FTS_DP)
            continue;
        if ((entry->fts_level > 0 && is_clutter(entry->fts_name)) ||
            (info == FTS_D && !is_first_visit(visited, entry->fts_statp)))
            fts_set(walk, entry, FTS_SKIP);
        else if (info == FTS_DNR || info == FTS_ERR ||
                 (ends_in(entry, extension) && (info == FTS_NS || info == FTS_SLNONE)))
            return fail_to_read(error, entry->fts_path, info == FTS_SLNONE ? ENOENT : entry->fts_errno);
        else if (info == FTS_F && ends_in(entry, extension) && is_first_visit(visited, entry->fts_statp))
            LIST_PUSH(arena, *paths, arena_strdup(arena, entry->fts_path));
    }
    return true;
}

bool rvl_list_files(Arena *arena, const char *folder, const char *extension, StringList *paths, Error *error) {
    static const char *const hint = "a project is a folder of .rvl files; name it with -p FOLDER";
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        error_set(error, ERROR_MODEL,
                  g_file_test(folder, G_FILE_TEST_EXISTS) ? "the project \"%s\" is not a folder"
                                                          : "the project folder \"%s\" does not exist",
                  folder);
        return error_hint(error, "%s", hint);
    }
    char *roots[] = {arena_strdup(arena, folder), NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return fail_to_read(error, folder, errno);
    bool found = find_files(arena, walk, extension, paths, error);
    fts_close(walk);
    if (!found || paths->count)
        return found;
    error_set(error, ERROR_MODEL, "there is no %s file in \"%s\"", extension, folder);
    return error_hint(error, "%s", hint);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

AstProject rvl_read_folder(Arena *arena, const char *folder, UnsavedFileList unsaved, Faults *faults) {
    AstProject project = {0};
    StringList paths = {0};
    Error error;
    if (!rvl_list_files(arena, folder, ".rvl", &paths, &error) && (paths.count || !unsaved.count))
        project.fault = faults_add(faults, &error);
    bool *is_read = ARENA_ARRAY(arena, bool, unsaved.count);
    LIST_EACH(path, paths) {
        Text text = {0};
        size_t i = 0;
        while (i < unsaved.count && !is_same_file(unsaved.items[i].path, path))
            i++;
        if (i < unsaved.count) {
            is_read[i] = true;
            rvl_add_file(arena, unsaved.items[i].path, unsaved.items[i].text, &project, faults);
        } else if (rvl_read_file(arena, path, &text, &error)) {
            rvl_add_file(arena, g_str_has_prefix(path, "./") ? path + 2 : path, text, &project, faults);
        } else {
            project.fault = faults_add(faults, &error);
        }
    }
    LIST_EACH(file, unsaved)
        if (!is_read[file_index])
            rvl_add_file(arena, file.path, file.text, &project, faults);
    return project;
}

const char *rvl_folder_version(Arena *arena, const char *folder) {
    StringList paths = {0};
    Error error;
    if (!rvl_list_files(arena, folder, ".rvl", &paths, &error))
        return arena_strdup(arena, error.message);
    g_autoptr(GString) version = g_string_new(NULL);
    struct stat status;
    LIST_EACH(path, paths)
        if (stat(path, &status) == 0)
            g_string_append_printf(version, "%s %ju %jd %jd.%ld\n", path, (uintmax_t)status.st_ino,
                                   (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return arena_strdup(arena, version->str);
}
