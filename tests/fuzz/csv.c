/* The CSV store, from bytes to a loaded slice. The first line is the options of its URL, and the rest is the file. Each
 * column is read as the type that was inferred, and then as each other, as a model may ask. */
#include "tablecache/tablecache.h"

#include <glib.h>
#include <glib/gstdio.h>
#include <stdlib.h>

enum { CACHE_BYTES = 64 << 20, MOST_COLUMNS_READ = 12 };

static char *folder, *path;

static void remove_folder(void) {
    g_remove(path);
    g_rmdir(folder);
}

static void write_file(Text content) {
    if (!folder) {
        folder = g_dir_make_tmp("shasta-fuzz-XXXXXX", NULL);
        path = g_build_filename(folder, "t.csv", NULL);
        g_assert_true(folder && atexit(remove_folder) == 0);
    }
    g_assert_true(g_file_set_contents_full(path, content.bytes, (gssize)content.length, 0, 0600, NULL));
}

static void require_sound_values(const SliceRead *read, size_t column) {
    LIST_EACH(segment, read->segments) {
        for (size_t row = 0; row < segment.row_count; row++) {
            char buffer[VALUE_TEXT_SIZE];
            Value value = vector_get(&segment.columns[column].vector, row);
            Text text = value.is_null ? text_of("") : value_format(&value, time_zone_utc(), buffer);
            g_assert_true(!text.length || g_utf8_validate_len(text.bytes, text.length, NULL));
        }
    }
}

/* With TYPE_NULL, as inferred. */
static void load_as(Reading *reading, Store *store, const TableSchema *schema, Type type, Arena *arena) {
    Type *types = ARENA_ARRAY(arena, Type, schema->columns.count);
    IndexList columns = {0};
    LIST_EACH(column, schema->columns) {
        types[column_index] = type ? type : column.type ? column.type : TYPE_TEXT;
        if (column_index < MOST_COLUMNS_READ)
            LIST_PUSH(arena, columns, column_index);
    }
    Table table = {.name = "t", .schema = schema, .types = types, .root_column = NO_COLUMN};
    /* One at a time, since a fault in one column fails the read. */
    LIST_EACH(column, columns) {
        SliceRead read = {.store = store,
                          .table = arena_copy(arena, &table, sizeof table),
                          .columns = {&columns.items[column_index], 1, 1},
                          .likely_columns = columns};
        Error error = {0};
        if (reading_pin(reading, &read, 1, &error))
            require_sound_values(&read, column);
        else
            g_assert_true(error.code == ERROR_DATA && g_utf8_validate(error.message, -1, NULL));
    }
}

static void load_each_way(Store *store) {
    TableCache *cache = tablecache_new(CACHE_BYTES);
    Arena *arena = arena_new();
    Reading *reading = tablecache_begin(cache, arena);
    Error error = {0};
    const TableSchema *schema = reading_describe(reading, store, NULL, "t", &error);
    g_assert_true(schema || (*error.message && g_utf8_validate(error.message, -1, NULL)));
    for (Type type = TYPE_NULL; schema && type <= TYPE_TIMESTAMPTZ; type++)
        load_as(reading, store, schema, type, arena);
    arena_free(arena);
    tablecache_free(cache);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *end = memchr(text, '\n', size);
    if (!end || !g_utf8_validate_len(text, end - text, NULL))
        return 0;
    write_file((Text){end + 1, text + size - end - 1});
    g_autofree char *url = g_strdup_printf("csv:.%s%.*s", end > text ? "?" : "", (int)(end - text), text);
    Store *store = store_open("s", url, folder, &(Error){0});
    if (store) {
        load_each_way(store);
        store_close(store);
    }
    return 0;
}
