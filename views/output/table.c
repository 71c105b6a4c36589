/* An answer for people. Every line is laid out twice: once to find the columns' widths, and once to be written.
 *
 *     device   clicks
 *     -------  ------
 *     desktop      12
 *     mobile       30
 *     -------  ------
 *     Total        42
 *     (2 rows)
 */
#include "views/output/output.h"
#include "views/output/width.h"

/* A longer cell is written whole, but does not widen its column for every other row. */
enum { GUTTER = 2, WIDEST_COLUMN = 100 };

typedef struct {
    const Output *output;
    const Result *result;
    CellStyle style;
    size_t *widths;
    Buffer cell;
    size_t owed_spaces; /* written only if something follows on the line */
    bool is_measuring;
} Layout;

/* Takes what is in `layout->cell`. */
static void place_cell(Layout *layout, size_t column) {
    Text text = {layout->cell.bytes, layout->cell.length};
    size_t width = display_width(text), *room = &layout->widths[column];
    layout->cell.length = 0;
    if (layout->is_measuring) {
        *room = MAX(*room, MIN(width, WIDEST_COLUMN));
        return;
    }
    Buffer *buffer = &layout->output->document->frame;
    size_t padding = *room - MIN(width, *room);
    size_t before = type_is_number(layout->result->columns.items[column].type) ? padding : 0;
    layout->owed_spaces += before;
    if (text.length) {
        buffer_repeat(buffer, ' ', layout->owed_spaces);
        buffer_add_text(buffer, text);
        layout->owed_spaces = 0;
    }
    layout->owed_spaces += padding - before + GUTTER;
    if (column + 1 == layout->result->columns.count) {
        buffer_add_byte(buffer, '\n');
        layout->owed_spaces = 0;
    }
}

static void place_rule(Layout *layout) {
    for (size_t i = 0; i < layout->result->columns.count; i++) {
        buffer_repeat(&layout->cell, '-', layout->widths[i]);
        place_cell(layout, i);
    }
}

static void place_rows(Layout *layout, OutputPart part) {
    const CellWriter *writers =
        cell_writers_new(part.result, part.batch, &layout->style, layout->output->document->arena);
    for (size_t row = 0; row < part.batch->row_count; row++) {
        for (size_t i = 0; i < part.result->columns.count; i++) {
            if (part.result->kind != RESULT_TOTALS || part.result->columns.items[i].is_measure)
                cell_write(&writers[i], row, &layout->cell);
            else if (i == 0)
                buffer_add(&layout->cell, "Total");
            place_cell(layout, i);
        }
    }
}

static void place_all(Layout *layout, OutputPart rows, OutputPart totals) {
    for (size_t i = 0; i < rows.result->columns.count; i++) {
        escape_string(escape_terminal, &layout->cell, rows.result->columns.items[i].name);
        place_cell(layout, i);
    }
    place_rule(layout);
    place_rows(layout, rows);
    if (totals.result) {
        place_rule(layout);
        place_rows(layout, totals);
    }
}

static void write_footer(const Output *output, size_t shown, OutputPart count) {
    size_t all = count.result ? (size_t)vector_get(&count.batch->columns[0], 0).integer : shown;
    const char *share = all == shown ? "" : arena_printf(output->document->arena, "%zu of ", shown);
    buffer_add(&output->document->frame,
               arena_printf(output->document->arena, "(%s%zu row%s)\n", share, all, all == 1 ? "" : "s"));
}

static void write_table(const Output *output, OutputPart rows, OutputPart totals, OutputPart count) {
    Layout layout = {
        .output = output,
        .result = rows.result,
        .style = {.write_text = escape_terminal, .null = {"NULL", 4}, .zone = output_zone(output)},
        .widths = ARENA_ARRAY(output->document->arena, size_t, rows.result->columns.count),
        .is_measuring = true,
    };
    place_all(&layout, rows, totals);
    layout.is_measuring = false;
    place_all(&layout, rows, totals);
    g_free(layout.cell.bytes);
    write_footer(output, rows.batch->row_count, count);
}

void output_table(const Output *output) {
    write_table(output, output_part(output, 0), output_find_part(output, RESULT_TOTALS),
                output_find_part(output, RESULT_TOTAL_ROWS));
    for (size_t i = 0; i < output_part_count(output); i++) {
        OutputPart part = output_part(output, i);
        if (part.result->kind != RESULT_OUTPUT)
            continue;
        buffer_add_byte(&output->document->frame, '\n');
        escape_string(escape_terminal, &output->document->frame, part.result->name);
        buffer_add(&output->document->frame, ":\n");
        write_table(output, part, (OutputPart){0}, (OutputPart){0});
    }
}
