#include "views/test/script.h"

#include "base/names.h"
#include "rvl/parse.h"

#include <glib.h>

typedef struct {
    Arena *arena;
    Script *script;
    Error *error;
    const char *at; /* the start of the next line */
    size_t line;    /* the number of the last one taken */
} Reader;

static Place place_of(const Reader *reader, Text text) {
    return (Place){reader->script->file, text.bytes - reader->script->file->text};
}

static Text peek_line(const Reader *reader) {
    return grid_trimmed((Text){reader->at, strcspn(reader->at, "\n")});
}

static void skip_line(Reader *reader) {
    reader->at += strcspn(reader->at, "\n");
    reader->at += *reader->at == '\n';
    reader->line++;
}

/* Passes over empty lines and comments. Empty at the end of the file. */
static Text peek_content(Reader *reader) {
    while (*reader->at && (!peek_line(reader).length || strncmp(peek_line(reader).bytes, "--", 2) == 0))
        skip_line(reader);
    return peek_line(reader);
}

static Text take_word(Text *rest) {
    const char *begin = rest->bytes, *end = begin + rest->length, *at = begin;
    while (at < end && !g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    *rest = grid_trimmed((Text){at, end - at});
    return (Text){begin, at - begin};
}

static bool accept_word(Text *rest, const char *word) {
    Text after = *rest;
    if (!text_is_word(take_word(&after), word))
        return false;
    *rest = after;
    return true;
}

static const char *copy(const Reader *reader, Text text) {
    return arena_strndup(reader->arena, text.bytes, text.length);
}

static bool read_grid(Reader *reader, Text owner, Grid *grid) {
    for (Text line; (line = peek_content(reader)).bytes[0] == '|';) {
        skip_line(reader);
        if (!grid_add_line(reader->arena, reader->script->file, line, reader->line, grid, reader->error))
            return false;
    }
    if (grid->heading.cells.count)
        return true;
    error_at(reader->error, place_of(reader, owner), ERROR_SYNTAX, "a heading must follow this line");
    return error_hint(reader->error, "write the columns between bars, as in | day | clicks |, then any rows likewise");
}

static bool read_given(Reader *reader, Text line, Text name, GivenList *givens) {
    if (!name.length)
        return error_at(reader->error, place_of(reader, line), ERROR_SYNTAX, "a table's name must follow \"given\"");
    if (name.length > 2 && name.bytes[0] == '"' && name.bytes[name.length - 1] == '"')
        name = (Text){name.bytes + 1, name.length - 2};
    Given *given = ARENA_NEW(reader->arena, Given);
    given->table = (Cell){.text = copy(reader, name), .place = place_of(reader, name)};
    LIST_PUSH(reader->arena, *givens, given);
    return read_grid(reader, line, &given->grid) && grid_read_columns(reader->arena, given, reader->error);
}

static bool read_expectation(Reader *reader, Text line, Text rest, ViewTest *test) {
    Expectation *expectation = ARENA_NEW(reader->arena, Expectation);
    expectation->place = place_of(reader, line);
    expectation->kind = accept_word(&rest, "error")    ? EXPECT_ERROR
                        : accept_word(&rest, "totals") ? EXPECT_TOTALS
                        : accept_word(&rest, "output") ? EXPECT_OUTPUT
                                                       : EXPECT_ROWS;
    bool is_error = expectation->kind == EXPECT_ERROR;
    if (test->expectations.count && is_error != (test->expectations.items[0]->kind == EXPECT_ERROR))
        return error_at(reader->error, expectation->place, ERROR_SYNTAX, "a test expects rows or an error, not both");
    LIST_PUSH(reader->arena, test->expectations, expectation);
    if (is_error || expectation->kind == EXPECT_OUTPUT)
        expectation->text = copy(reader, is_error ? rest : take_word(&rest));
    Text after = rest;
    expectation->is_in_order = accept_word(&after, "in") && accept_word(&after, "order") && !after.length;
    if ((expectation->text && !*expectation->text) || (!is_error && rest.length && !expectation->is_in_order)) {
        error_at(reader->error, place_of(reader, rest), ERROR_SYNTAX, "this does not say what to expect");
        return error_hint(reader->error,
                          "write expect, expect in order, expect totals, expect output NAME or expect error WORDS");
    }
    return is_error || read_grid(reader, line, &expectation->grid);
}

static bool starts_part(Text line) {
    return line.bytes[0] == '|' || accept_word(&line, "test") || accept_word(&line, "given") ||
           accept_word(&line, "expect");
}

/* It goes on over the lines that are further in. */
static void read_clause(Reader *reader, Text rest, size_t indent, ViewTest *test) {
    g_autofree char *word = g_ascii_strdown(copy(reader, take_word(&rest)), -1);
    Clause clause = {.word = arena_strdup(reader->arena, g_strdelimit(word, "-", '_')), .line = reader->line};
    for (Text next; (next = peek_content(reader)).length && (size_t)(next.bytes - reader->at) > indent;) {
        if (starts_part(next) && strncmp(next.bytes, "||", 2) != 0)
            break;
        skip_line(reader);
        if (!rest.length)
            rest = next, clause.line = reader->line;
        rest.length = next.bytes + next.length - rest.bytes;
    }
    clause.text = copy(reader, rest);
    clause.place = place_of(reader, rest);
    LIST_PUSH(reader->arena, test->clauses, clause);
}

static bool check_test(const ViewTest *test, Error *error) {
    bool has_query = false;
    LIST_EACH(clause, test->clauses)
        has_query |= strcmp(clause.word, "query") == 0;
    if (has_query && test->expectations.count)
        return true;
    error_at(error, test->place, ERROR_SYNTAX, "this test has no \"%s\" line", has_query ? "expect" : "query");
    return error_hint(error, "a test is: test NAME, any given tables, query VIEW, any request fields, and expect");
}

static bool read_part(Reader *reader, Text line) {
    Script *script = reader->script;
    ViewTest *test = script->tests.count ? script->tests.items[script->tests.count - 1] : NULL;
    Place place = place_of(reader, line);
    size_t indent = line.bytes - reader->at;
    Text rest = line;
    skip_line(reader);
    if (accept_word(&rest, "given"))
        return read_given(reader, line, rest, test ? &test->givens : &script->givens);
    if (accept_word(&rest, "test")) {
        test = ARENA_NEW(reader->arena, ViewTest);
        *test = (ViewTest){.name = copy(reader, rest), .place = place, .line = reader->line};
        LIST_PUSH(reader->arena, script->tests, test);
        return rest.length || error_at(reader->error, place, ERROR_SYNTAX, "a name must follow \"test\"");
    }
    if (line.bytes[0] == '|')
        return error_at(reader->error, place, ERROR_SYNTAX, "rows must follow a \"given\" or an \"expect\" line");
    if (!test) {
        error_at(reader->error, place, ERROR_SYNTAX, "expected \"given TABLE\" or \"test NAME\"");
        return error_hint(reader->error, "a row starts with |, and a comment with --");
    }
    if (accept_word(&rest, "expect"))
        return read_expectation(reader, line, rest, test);
    read_clause(reader, line, indent, test);
    return true;
}

bool script_read(Arena *arena, const char *path, Script *script, Error *error) {
    Text text;
    if (!rvl_read_file(arena, path, &text, error))
        return false;
    *script = (Script){.file = rvl_read_source(arena, g_str_has_prefix(path, "./") ? path + 2 : path, text, error)};
    if (!script->file)
        return false;
    Reader reader = {arena, script, error, script->file->text, 0};
    for (Text line; (line = peek_content(&reader)).length;)
        if (!read_part(&reader, line))
            return false;
    LIST_EACH(test, script->tests)
        if (!check_test(test, error))
            return false;
    return true;
}
