/* Writes a result's values. How is decided once for each column, from its type and the format. */
#pragma once

#include "compiler/plan.h"
#include "views/output/escape.h"

typedef struct {
    TextWriter *write_text;
    Text null;
    bool is_json; /* dates, and numbers that a browser would misread, go in quotes */
    bool numbers_as_strings;
    const TimeZone *zone;
} CellStyle;

typedef struct CellWriter CellWriter;

struct CellWriter {
    void (*write)(const CellWriter *writer, size_t position, Buffer *buffer); /* a value that is not NULL */
    const CellStyle *style;
    const Vector *codes;  /* or NULL */
    const Vector *values; /* flat or packed */
    size_t row_mask;      /* 0 for a constant, else all ones */
    bool is_whole;        /* callers see an INT */
};

/* One for each of the result's columns. They borrow the style and the batch. */
CellWriter *cell_writers_new(const Result *result, const Batch *batch, const CellStyle *style, Arena *arena);

/* Of a vector whose storage is an integer of up to 64 bits, before `base` is added. */
static inline int64_t cell_element(const Vector *vector, size_t position) {
    switch (vector->storage) {
    case STORAGE_U8:
        return ((const uint8_t *)vector->data)[position];
    case STORAGE_U16:
        return ((const uint16_t *)vector->data)[position];
    case STORAGE_U32:
        return ((const uint32_t *)vector->data)[position];
    default:
        return ((const int64_t *)vector->data)[position];
    }
}

static inline void cell_write(const CellWriter *writer, size_t row, Buffer *buffer) {
    size_t position = row & writer->row_mask;
    if (writer->codes)
        position = cell_element(writer->codes, position);
    if (writer->values->nulls && writer->values->nulls[position])
        buffer_add_text(buffer, writer->style->null);
    else
        writer->write(writer, position, buffer);
}
