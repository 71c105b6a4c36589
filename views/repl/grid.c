#include "views/repl/grid.h"

#include "views/output/width.h"

enum { GUTTER = 2 };

static size_t add_cell(Buffer *buffer, const char *cell) {
    size_t start = buffer->length;
    escape_string(escape_terminal, buffer, cell);
    return buffer->length == start ? 0 : display_width((Text){buffer->bytes + start, buffer->length - start});
}

/* With no row, the rule. */
static void add_line(Buffer *buffer, const GridRow *row, const size_t *widths) {
    for (size_t i = 0, owed = 0; i < GRID_COLUMNS; i++) {
        if (!widths[i] || (row && !*row->cells[i])) {
            owed += widths[i] ? widths[i] + GUTTER : 0;
            continue;
        }
        buffer_repeat(buffer, ' ', owed);
        buffer_repeat(buffer, '-', row ? 0 : widths[i]);
        owed = GUTTER + (row ? widths[i] - add_cell(buffer, row->cells[i]) : 0);
    }
    buffer_add_byte(buffer, '\n');
}

void grid_write(Grid grid, Buffer *buffer) {
    size_t widths[GRID_COLUMNS] = {0}, start = buffer->length;
    for (size_t i = 0; i < GRID_COLUMNS; i++) {
        for (size_t row = grid.count; row-- > 0 && (row || widths[i] || !i);) {
            size_t width = add_cell(buffer, grid.items[row].cells[i]);
            widths[i] = MAX(widths[i], width);
            buffer->length = start;
        }
    }
    LIST_EACH(row, grid) {
        add_line(buffer, &row, widths);
        if (!row_index)
            add_line(buffer, NULL, widths);
    }
}
