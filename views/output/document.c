#include "views/output/document.h"

static void free_frame(void *document) {
    g_free(((Document *)document)->frame.bytes);
}

Document *document_new(Arena *arena) {
    Document *document = ARENA_NEW(arena, Document);
    document->arena = arena;
    arena_on_free(arena, free_frame, document);
    return document;
}

void document_add_rows(Document *document, RowRun run) {
    run.place = document->frame.length;
    LIST_PUSH(document->arena, document->runs, run);
}

static inline void add_punctuation(Buffer *buffer, Text text) {
    if (text.length == 1)
        buffer_add_byte(buffer, *text.bytes);
    else
        buffer_add_text(buffer, text);
}

/* Returns the next row to write. */
static size_t write_rows(const RowRun *run, size_t row, size_t wanted, Buffer *buffer) {
    for (; row < run->row_count && buffer->length < wanted; row++) {
        if (row)
            add_punctuation(buffer, run->between_rows);
        for (size_t i = 0; i < run->column_count; i++) {
            add_punctuation(buffer, run->before_cells[i]);
            cell_write(&run->writers[i], row, buffer);
        }
        add_punctuation(buffer, run->after_row);
    }
    return row;
}

bool document_read(Document *document, size_t wanted, Buffer *buffer) {
    while (buffer->length < wanted) {
        const RowRun *run =
            document->runs_read < document->runs.count ? &document->runs.items[document->runs_read] : NULL;
        size_t ahead = MIN((run ? run->place : document->frame.length) - document->frame_read, wanted - buffer->length);
        if (ahead) {
            buffer_add_text(buffer, (Text){document->frame.bytes + document->frame_read, ahead});
            document->frame_read += ahead;
        } else if (!run) {
            return false;
        } else if ((document->rows_read = write_rows(run, document->rows_read, wanted, buffer)) == run->row_count) {
            document->runs_read++;
            document->rows_read = 0;
        }
    }
    return true;
}
