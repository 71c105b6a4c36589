#include "tablecache/stores/postgres/rows.h"

#include "base/cancellation.h"

typedef struct {
    RowSink sink;
    StoreQuery *query;
    Arena *arena;  /* holds the texts that stay texts */
    Arena *spelt;  /* holds the others, until they are converted */
    GArray *cells; /* of Text, row by row; a NULL has no bytes */
    size_t row_count, charged;
} Rows;

static void drop_cells(Rows *rows) {
    g_clear_pointer(&rows->spelt, arena_free);
    if (rows->cells)
        g_array_free(g_steal_pointer(&rows->cells), true);
}

static void end_rows(void *handle) {
    Rows *rows = handle;
    drop_cells(rows);
    budget_charge(rows->query->budget, -rows->charged);
}

static void start_over(RowSink *sink) {
    Rows *rows = (Rows *)sink;
    g_array_set_size(rows->cells, 0);
    rows->row_count = 0;
}

static bool take_row(RowSink *sink, const PGresult *row, Error *error) {
    enum { ALIGNMENT = 16 };
    Rows *rows = (Rows *)sink;
    const StoreQuery *query = rows->query;
    /* Each value is a cell, its bytes, and later an element of a vector. One column at a time is also Values. */
    size_t bytes = sizeof(Value);
    for (int i = 0; i < (int)query->column_count; i++) {
        Text cell = {NULL, PQgetlength(row, 0, i)};
        if (!PQgetisnull(row, 0, i))
            cell.bytes = arena_copy(query->types[i] == TYPE_TEXT ? rows->arena : rows->spelt, PQgetvalue(row, 0, i),
                                    cell.length + 1);
        g_array_append_val(rows->cells, cell);
        bytes += 2 * sizeof cell + cell.length / ALIGNMENT * ALIGNMENT + ALIGNMENT;
    }
    rows->row_count++;
    rows->charged += bytes;
    budget_charge(query->budget, bytes);
    return budget_allows(query->budget, rows->charged, 0, error);
}

RowSink *rows_sink_new(StoreQuery *query, Arena *arena) {
    Rows *rows = ARENA_NEW(arena, Rows);
    *rows = (Rows){.sink = {start_over, take_row},
                   .query = query,
                   .arena = arena,
                   .spelt = arena_new(),
                   .cells = g_array_new(false, false, sizeof(Text))};
    arena_on_free(arena, end_rows, rows);
    return &rows->sink;
}

static bool convert_column(const Rows *rows, size_t column, Value *values, const atomic_bool *cancelled, Error *error) {
    StoreQuery *query = rows->query;
    Type type = query->types[column];
    for (size_t row = 0; row < rows->row_count; row++) {
        values[row] = (Value){.type = type, .is_null = true};
        Text cell = g_array_index(rows->cells, Text, row * query->column_count + column);
        if (!may_go_on(cancelled, error) ||
            (cell.bytes && !value_parse(type, cell, time_zone_utc(), &values[row], error)))
            return false;
    }
    return vector_from_values(rows->arena, type, values, rows->row_count, &query->rows.columns[column], error);
}

bool rows_convert(RowSink *sink, const PGresult *result, const atomic_bool *cancelled, Error *error) {
    Rows *rows = (Rows *)sink;
    StoreQuery *query = rows->query;
    query->rows = (Batch){rows->row_count, query->column_count, ARENA_ARRAY(rows->arena, Vector, query->column_count)};
    Value *values = arena_alloc(rows->spelt, rows->row_count * sizeof *values);
    for (size_t i = 0; i < query->column_count; i++) {
        if (convert_column(rows, i, values, cancelled, error))
            continue;
        if (query->types[i] == TYPE_DECIMAL)
            error_hint(error, "A DECIMAL is finite and has at most 38 digits. Declare the stored column FLOAT or TEXT "
                              "in its table's braces, or round it.");
        return error_prefix(error, "column \"%s\": ", PQfname(result, (int)i));
    }
    drop_cells(rows);
    return true;
}
