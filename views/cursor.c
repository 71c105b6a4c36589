/* The next page starts at the first of these that can be written down:
 *   1. after the last row's whole sort key;
 *   2. at a shorter key that lies between the last row's and the next row's, as in a B-tree's inner pages;
 *   3. where this page started, but skipping its rows too. */
#include "views/cursor.h"

#include "compiler/slots.h"
#include "views/cursor_text.h"
#include "views/datum.h"
#include "views/request_hash.h"

#include <glib.h>
#include <inttypes.h>

#define MOST_NOW_AGE (15 * MICROS_PER_MINUTE)

/* False for none, and for a bad one, which the compiler reports. */
static bool read_count(const Request *request, const Datum *datum, Arena *arena, int64_t *count) {
    ValueList values;
    Error ignored;
    if (!datum ||
        !slot_convert(&(Slot){.type = TYPE_INT, .label = ""}, datum, &request->clock, arena, &values, &ignored) ||
        values.items[0].is_null || values.items[0].integer < 0)
        return false;
    *count = values.items[0].integer;
    return true;
}

static const Datum *count_datum(int64_t count, Arena *arena) {
    return datum_new(arena, DATUM_NUMBER, arena_printf(arena, "%" PRId64, count));
}

static int64_t add_counts(int64_t a, int64_t b) {
    return a + MIN(b, INT64_MAX - a);
}

static bool resume(Request *request, const char *text, Arena *arena, Page *page, const char **timestamp, Error *error) {
    Cursor cursor;
    if (!cursor_parse(text, arena, &cursor)) {
        error_set(error, ERROR_REQUEST, "the cursor is malformed");
        return error_hint(error, "send the \"next\" of the page before, unchanged");
    }
    if (cursor.request_hash != page->request_hash) {
        error_set(error, ERROR_REQUEST, "the cursor was made for another request");
        return error_hint(error,
                          "keep the view, root, params, columns, filters, order and time zone of the first page");
    }
    page->start = cursor.start;
    request->offset = cursor.skipped ? count_datum(cursor.skipped, arena) : NULL;
    if (cursor.has_now && request->clock.now - cursor.now <= MOST_NOW_AGE)
        request->clock.now = cursor.now;
    *timestamp = cursor.timestamp;
    return true;
}

bool cursor_begin(Request *request, const char *cursor, Arena *arena, const char **timestamp, Error *error) {
    *timestamp = NULL;
    int64_t limit = 0;
    bool has_limit = read_count(request, request->limit, arena, &limit);
    if (!has_limit && !cursor)
        return true;
    Page *page = ARENA_NEW(arena, Page);
    *page = (Page){.size = has_limit ? (size_t)limit : SIZE_MAX, .request_hash = request_hash(request)};
    if (cursor && !resume(request, cursor, arena, page, timestamp, error))
        return false;
    read_count(request, request->offset, arena, &page->skipped);
    if (has_limit)
        request->limit = count_datum(add_counts(limit, 1), arena);
    request->page = page;
    return true;
}

static ValueList key_of_row(const Result *result, const Batch *rows, size_t row, Arena *arena) {
    ValueList values = {0};
    LIST_EACH(key, result->keys)
        LIST_PUSH(arena, values, vector_get(&rows->columns[key.column], row));
    return values;
}

/* False if the values are too long, or one would not read back. */
static bool write_down(ValueList values, Arena *arena, DatumList *written) {
    size_t length = 0;
    *written = (DatumList){0};
    LIST_EACH(value, values) {
        char buffer[VALUE_TEXT_SIZE];
        Value read;
        Text text = value.is_null ? text_of("") : value_format(&value, time_zone_utc(), buffer);
        length += text.length + 2;
        if (length > CURSOR_MOST_KEY_BYTES || (text.length && memchr(text.bytes, '\0', text.length)) ||
            (!value.is_null && !value_parse(value.type, text, time_zone_utc(), &read, NULL)))
            return false;
        LIST_PUSH(arena, *written,
                  value.is_null
                      ? datum_new(arena, DATUM_NULL, NULL)
                      : datum_new(arena, DATUM_TEXT, arena_strndup(arena, text.length ? text.bytes : "", text.length)));
    }
    return true;
}

static bool are_same(const Value *a, const Value *b) {
    return a->is_null || b->is_null ? a->is_null == b->is_null : value_compare(a, b) == 0;
}

/* The shortest start of `greater` that is still greater. */
static Text distinct_start(Text greater, Text lesser) {
    size_t length = 0;
    while (length < lesser.length && greater.bytes[length] == lesser.bytes[length])
        length++;
    do
        length++;
    while (length < greater.length && (greater.bytes[length] & 0xC0) == 0x80);
    return (Text){greater.bytes, length};
}

/* (2): up to the first key in which the rows differ, taken from the row that allows the shorter text. */
static bool separate(const Result *result, ValueList last, ValueList next, Arena *arena, Boundary *boundary) {
    size_t at = 0;
    while (at + 1 < last.count && are_same(&last.items[at], &next.items[at]))
        at++;
    Value *cut = &last.items[at], after = next.items[at];
    if (are_same(cut, &after))
        return false;
    if (cut->type == TYPE_TEXT && !cut->is_null) {
        boundary->is_inclusive = after.is_null || !result->keys.items[at].descending;
        if (after.is_null)
            *cut = after;
        else
            cut->text =
                boundary->is_inclusive ? distinct_start(after.text, cut->text) : distinct_start(cut->text, after.text);
    }
    last.count = at + 1;
    return write_down(last, arena, &boundary->values);
}

/* `rows` has at least one row past the page's `size`. */
static bool find_boundary(const Result *result, const Batch *rows, size_t size, Arena *arena, Boundary *boundary) {
    if (!size || !result->keys.count)
        return false;
    *boundary = (Boundary){.order = result->order};
    ValueList last = key_of_row(result, rows, size - 1, arena);
    return write_down(last, arena, &boundary->values) ||
           separate(result, last, key_of_row(result, rows, size, arena), arena, boundary);
}

const char *cursor_end_page(const Request *request, const Statement *statement, Batch *rows, const char *timestamp,
                            Arena *arena) {
    const Page *page = request->page;
    if (!page || rows->row_count <= page->size)
        return NULL;
    Cursor cursor = {.request_hash = page->request_hash,
                     .timestamp = timestamp,
                     .has_now = statement->program->reads_now,
                     .now = request->clock.now};
    if (!find_boundary(&statement->program->results.items[0], rows, page->size, arena, &cursor.start)) {
        cursor.start = page->start;
        cursor.skipped = add_counts(page->skipped, (int64_t)page->size);
    }
    rows->row_count = page->size;
    return cursor_format(&cursor, arena);
}
