#include "base/names.h"
#include "rvl/parser.h"
#include "views/test/script.h"

#include <glib.h>

Text grid_trimmed(Text text) {
    const char *begin = text.bytes, *end = begin + text.length;
    while (begin < end && g_unichar_isspace(g_utf8_get_char(begin)))
        begin = g_utf8_next_char(begin);
    while (begin < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return (Text){begin, end - begin};
}

/* Of the quoted text at the start, quotes included; 0 if there is none. */
static size_t quoted_length(Text text, char quote) {
    for (size_t i = 1; i < text.length && text.bytes[0] == quote; i++)
        if (text.bytes[i] == quote && (++i == text.length || text.bytes[i] != quote))
            return i;
    return 0;
}

static const char *unquoted(Arena *arena, Text text) {
    char *content = arena_zeroed(arena, text.length), *end = content;
    for (size_t i = 1; i + 1 < text.length; i += text.bytes[i] == text.bytes[0] ? 2 : 1)
        *end++ = text.bytes[i];
    return content;
}

Cell grid_read_cell(Arena *arena, const SourceFile *file, Text text) {
    text = grid_trimmed(text);
    Cell cell = {.place = {file, text.bytes - file->text}};
    cell.is_quoted = text.length && quoted_length(text, '\'') == text.length;
    if (cell.is_quoted)
        cell.text = unquoted(arena, text);
    else if (text.length && !text_is_word(text, "null"))
        cell.text = arena_strndup(arena, text.bytes, text.length);
    return cell;
}

bool grid_needs_no_quotes(Text text) {
    return text.length && text.bytes[0] != '\'' && !text_is_word(text, "null") &&
           !memchr(text.bytes, '|', text.length) && grid_trimmed(text).length == text.length;
}

/* As Markdown has under a heading. */
static bool is_rule(Text line) {
    return strspn(line.bytes, "|-:+= \t") >= line.length && memmem(line.bytes, line.length, "---", 3);
}

static bool read_row(Arena *arena, const SourceFile *file, Text line, GridRow *row, Error *error) {
    for (const char *bar = line.bytes, *end = bar + line.length; bar;) {
        Text rest = grid_trimmed((Text){bar + 1, end - bar - 1});
        size_t quoted = quoted_length(rest, '\'');
        bar = memchr(rest.bytes + quoted, '|', rest.length - quoted);
        if (!bar && (!rest.length || strncmp(rest.bytes, "--", 2) == 0))
            break;
        Cell cell = grid_read_cell(arena, file, (Text){rest.bytes, (bar ? bar : end) - rest.bytes});
        if (rest.bytes[0] == '\'' && !cell.is_quoted) {
            error_at(error, cell.place, ERROR_SYNTAX, "this cell starts with a quote, and does not end with one");
            return error_hint(error, "within quotes, write '' for a quote");
        }
        LIST_PUSH(arena, row->cells, cell);
        if (row->cells.count > MOST_GRID_COLUMNS)
            return error_at(error, cell.place, ERROR_TOO_LARGE, "a row may have at most %d cells", MOST_GRID_COLUMNS);
    }
    return true;
}

bool grid_add_line(Arena *arena, const SourceFile *file, Text text, size_t line, Grid *grid, Error *error) {
    Place place = {file, text.bytes - file->text};
    GridRow row = {.line = line};
    size_t width = grid->heading.cells.count;
    if (!grid->rows.count && is_rule(text))
        return true;
    if (!read_row(arena, file, text, &row, error))
        return false;
    if (!width) {
        LIST_EACH(cell, row.cells)
            if (!cell.text)
                return error_at(error, cell.place, ERROR_SYNTAX, "this column of the heading has no name");
        grid->heading = row;
        return row.cells.count || error_at(error, place, ERROR_SYNTAX, "this heading names no column");
    }
    if (row.cells.count != width) {
        error_at(error, place, ERROR_SYNTAX, "this row has %zu cell%s, and its heading has %zu", row.cells.count,
                 row.cells.count == 1 ? "" : "s", width);
        return error_hint(error, "put a | after each cell, and 'quotes' around a text that holds one");
    }
    if (grid->rows.count == MOST_GRID_ROWS)
        return error_at(error, place, ERROR_TOO_LARGE, "a table in a test may have at most %d rows", MOST_GRID_ROWS);
    LIST_PUSH(arena, grid->rows, row);
    return true;
}

static bool read_column(Arena *arena, Cell cell, GivenColumn *column, Error *error) {
    size_t quoted = quoted_length(text_of(cell.text), '"'), length = quoted ? quoted : strcspn(cell.text, " \t");
    *column = (GivenColumn){.name = quoted ? unquoted(arena, (Text){cell.text, length})
                                           : arena_strndup(arena, cell.text, length)};
    g_auto(GStrv) words = g_strsplit_set(cell.text + length, " \t", -1);
    for (char **word = words; *word; word++) {
        if (names_match(*word, "key")) {
            column->is_key = true;
        } else if (column->type == TYPE_NULL && type_spelled(*word) != TYPE_NULL) {
            column->type = type_spelled(*word);
        } else if (**word) {
            error_at(error, cell.place, ERROR_SYNTAX, "unexpected \"%s\" after the column \"%s\"", *word, column->name);
            return error_hint(error,
                              "a column is NAME [TYPE] [KEY], and the types are BOOL, INT, DECIMAL, FLOAT, TEXT, "
                              "DATE, TIMESTAMP and TIMESTAMPTZ; put a name with spaces in double quotes");
        }
    }
    return true;
}

bool grid_read_columns(Arena *arena, Given *given, Error *error) {
    LIST_EACH(cell, given->grid.heading.cells) {
        GivenColumn column;
        if (!read_column(arena, cell, &column, error))
            return false;
        LIST_EACH(earlier, given->columns)
            if (names_match(earlier.name, column.name))
                return error_at(error, cell.place, ERROR_SYNTAX, "the heading has \"%s\" twice", column.name);
        LIST_PUSH(arena, given->columns, column);
    }
    return true;
}
