#include "views/init/rows.h"

#include "base/value.h"

static bool pin(const Draft *draft, const DraftTable *table, IndexList columns, Arena *arena, SegmentList *segments,
                Error *error) {
    Type *types = ARENA_ARRAY(arena, Type, table->columns.count);
    LIST_EACH(column, table->columns)
        types[column_index] = column.type;
    Table whole = {.name = table->label,
                   .schema = table->schema,
                   .types = types,
                   .root_column = NO_COLUMN,
                   .key = table->schema->key,
                   .key_is_enforced = table->schema->key.count > 0};
    SliceRead read = {.store = draft->store, .table = arena_copy(arena, &whole, sizeof whole), .columns = columns};
    bool is_pinned = reading_pin(tablecache_begin(draft->cache, arena), &read, 1, error);
    *segments = read.segments;
    return is_pinned;
}

bool rows_load(const Draft *draft, const DraftTable *table, IndexList columns, Error *error) {
    Arena *arena = arena_new();
    bool loads = pin(draft, table, columns, arena, &(SegmentList){0}, error);
    arena_free(arena);
    return loads;
}

/* False if a cell is NULL. */
static bool spell_row(const Segment *segment, IndexList columns, size_t row, GString *spelling) {
    g_string_truncate(spelling, 0);
    LIST_EACH(column, columns) {
        Value value = vector_get(&segment->columns[column].vector, row);
        if (value.is_null)
            return false;
        char buffer[VALUE_TEXT_SIZE];
        Text text = value_format(&value, time_zone_utc(), buffer);
        /* A spreadsheet's 7.0 is the key 7. */
        while (value.type == TYPE_DECIMAL && memchr(text.bytes, '.', text.length) &&
               strchr("0.", text.bytes[text.length - 1]))
            text.length--;
        g_string_append_len(spelling, text.bytes, (gssize)text.length);
        g_string_append_c(spelling, '\xff'); /* in no UTF-8 */
    }
    return true;
}

static void free_set(void *set) {
    g_hash_table_destroy(set);
}

ValueSet rows_values(const Draft *draft, const DraftTable *table, IndexList columns, Arena *arena) {
    ValueSet values = {.distinct = g_hash_table_new(g_str_hash, g_str_equal)};
    arena_on_free(arena, free_set, values.distinct);
    SegmentList segments;
    Error error;
    if (!pin(draft, table, columns, arena, &segments, &error))
        return (ValueSet){values.distinct, true, true}; /* the file has changed, so nothing is proved */
    g_autoptr(GString) spelling = g_string_new(NULL);
    LIST_EACH(segment, segments) {
        for (size_t row = 0; row < segment.row_count; row++) {
            if (!spell_row(&segment, columns, row, spelling))
                values.has_null = true;
            else if (g_hash_table_contains(values.distinct, spelling->str))
                values.has_repeat = true;
            else
                g_hash_table_add(values.distinct, arena_strdup(arena, spelling->str));
        }
    }
    return values;
}
