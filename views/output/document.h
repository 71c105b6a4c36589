/* A text that is read a piece at a time. Only its frame is written beforehand: rows are spelt as they are read, so the
 * whole is never in memory. */
#pragma once

#include "views/output/cells.h"

typedef struct {
    const CellWriter *writers;
    const Text *before_cells; /* for each column: a bracket, a comma, a key */
    Text after_row, between_rows;
    size_t column_count, row_count;
    size_t place; /* in the frame */
} RowRun;

typedef struct {
    Arena *arena;
    Buffer frame;
    LIST(RowRun) runs;
    size_t frame_read, runs_read, rows_read;
} Document;

/* It ends with the arena. */
Document *document_new(Arena *arena);
/* The rows go at the present end of the frame. */
void document_add_rows(Document *document, RowRun run);
/* Adds to `buffer` until that holds `wanted` bytes or a little more. Returns whether any is left. */
bool document_read(Document *document, size_t wanted, Buffer *buffer);
