#include "views/output/output.h"

const Format OUTPUT_FORMATS[FORMAT_COUNT] = {
    [FORMAT_JSON] = {"json", "application/json", output_json, true},
    [FORMAT_CSV] = {"csv", "text/csv; charset=utf-8", output_csv, false},
    [FORMAT_JSON_LINES] = {"jsonl", "application/x-ndjson", output_json_lines, false},
    [FORMAT_TABLE] = {"table", NULL, output_table, true},
};

const Format *output_find_format(const char *name) {
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (strcmp(OUTPUT_FORMATS[i].name, name) == 0)
            return &OUTPUT_FORMATS[i];
    return NULL;
}

RowRun output_rows(const Output *output, OutputPart part, CellStyle style, const char *opening, const char *closing) {
    Arena *arena = output->document->arena;
    size_t count = part.result->columns.count;
    Text *before_cells = ARENA_ARRAY(arena, Text, count);
    for (size_t i = 0; i < count; i++)
        before_cells[i] = text_of(i ? "," : opening);
    return (RowRun){
        .writers = cell_writers_new(part.result, part.batch, arena_copy(arena, &style, sizeof style), arena),
        .before_cells = before_cells,
        .after_row = text_of(closing),
        .column_count = count,
        .row_count = part.batch->row_count,
    };
}
