#include "views/test/request.h"

#include "base/names.h"
#include "compiler/compiler.h"
#include "rvl/parse.h"
#include "views/datum.h"
#include "views/params.h"

#include <glib.h>

static bool is(Clause clause, const char *word) {
    return strcmp(clause.word, word) == 0;
}

static const Clause *find_clause(const ViewTest *test, const char *word) {
    LIST_EACH(clause, test->clauses)
        if (is(clause, word))
            return &test->clauses.items[clause_index];
    return NULL;
}

/* At its own line and column, so that the parser's messages point into the test's file. */
static Text in_place(Arena *arena, Clause clause) {
    const char *text = clause.place.file->text, *start = text + clause.place.offset, *line = start;
    while (line > text && line[-1] != '\n')
        line--;
    g_autofree char *lines = g_strnfill(clause.line - 1, '\n');
    return text_of(arena_printf(arena, "%s%*s%s", lines, (int)(start - line), "", clause.text));
}

/* The clause's text from `from` on, read as a cell would be. */
static Cell value_of(Arena *arena, Clause clause, const char *from) {
    const SourceFile *file = clause.place.file;
    return grid_read_cell(arena, file, (Text){file->text + clause.place.offset + (from - clause.text), strlen(from)});
}

static bool put_param(Arena *arena, Datum *params, Clause clause, const AstView *view, Error *error) {
    const char *sign = strchr(clause.text, '='), *start = clause.text + (clause.text[0] == '$');
    if (!sign || sign == start)
        return error_set(error, ERROR_REQUEST, "write a parameter as: param NAME = VALUE");
    const char *name = g_strstrip(arena_strndup(arena, start, sign - start));
    if (datum_member(params, name))
        return error_set(error, ERROR_REQUEST, "the parameter \"%s\" is given twice", name);
    Cell cell = value_of(arena, clause, sign + 1);
    Datum *value =
        cell.text ? params_read(arena, view, name, cell.text, name, error) : datum_new(arena, DATUM_NULL, NULL);
    if (value)
        datum_put(arena, params, name, value);
    return value;
}

static bool put_field(Arena *arena, Datum *fields, Clause clause, Error *error) {
    if (is(clause, "at") || is(clause, "cursor") || is(clause, "params"))
        return error_set(error, ERROR_REQUEST, "a test has no \"%s\"", clause.word);
    Cell cell = value_of(arena, clause, clause.text);
    Datum *value = NULL;
    if (clause.text[0] == '{' || clause.text[0] == '[' || names_equal(clause.text, "true") ||
        names_equal(clause.text, "false")) {
        value = datum_parse(arena, clause.word, text_of(clause.text), error);
    } else if (!cell.text) {
        value = datum_new(arena, DATUM_BOOL, "true");
    } else if (!cell.is_quoted && (is(clause, "root") || is(clause, "columns") || is(clause, "order"))) {
        value = datum_new(arena, DATUM_LIST, NULL);
        params_append_split(arena, value, cell.text);
    } else {
        value = datum_new(arena, DATUM_TEXT, cell.text);
    }
    if (value)
        datum_put(arena, fields, clause.word, value);
    return value && call_read(fields, arena, &(Call){0}, error);
}

/* The heading of the expected rows, else of the totals, unless the test says otherwise. */
static void put_columns(Arena *arena, Datum *fields, const ViewTest *test) {
    const Expectation *chosen = NULL;
    LIST_EACH(expectation, test->expectations) {
        if (expectation->kind <= EXPECT_TOTALS && (!chosen || expectation->kind < chosen->kind))
            chosen = expectation;
        if (expectation->kind == EXPECT_TOTALS)
            datum_put(arena, fields, "totals", datum_new(arena, DATUM_BOOL, "true"));
    }
    if (!chosen || datum_member(fields, "columns"))
        return;
    Datum *columns = datum_new(arena, DATUM_LIST, NULL);
    LIST_EACH(cell, chosen->grid.heading.cells)
        LIST_PUSH(arena, columns->members, datum_new(arena, DATUM_TEXT, cell.text));
    datum_put(arena, fields, "columns", columns);
}

static Datum *read_fields(Arena *arena, const ViewTest *test, const AstView *view, Error *error) {
    Datum *fields = datum_new(arena, DATUM_DICT, NULL), *params = datum_new(arena, DATUM_DICT, NULL);
    LIST_EACH(clause, test->clauses) {
        bool is_read = true;
        if (is(clause, "param"))
            is_read = put_param(arena, params, clause, view, error);
        else if (!is(clause, "where") && find_clause(test, clause.word) != &test->clauses.items[clause_index])
            is_read = error_set(error, ERROR_REQUEST, "this test already has a \"%s\" line", clause.word);
        else if (!is(clause, "where") && !is(clause, "query") && !is(clause, "now"))
            is_read = put_field(arena, fields, clause, error);
        if (!is_read) {
            error->excerpt[0] = '\0';
            error_locate(error, clause.place);
            return NULL;
        }
    }
    datum_put(arena, fields, "params", params);
    return fields;
}

static bool read_now(const Clause *clause, Arena *arena, Clock *clock, Error *error) {
    Value now;
    Cell cell = value_of(arena, *clause, clause->text);
    if (!value_parse(TYPE_TIMESTAMPTZ, text_of(cell.text ? cell.text : ""), clock->zone, &now, error))
        return error_locate(error, clause->place);
    clock->now = now.integer;
    return true;
}

static bool read_rvl(const ViewTest *test, Arena *arena, Request *request, Error *error) {
    const char *file = test->place.file->name;
    LIST_EACH(clause, test->clauses) {
        if (is(clause, "where")) {
            const AstExpr *condition = rvl_parse_expression(arena, file, in_place(arena, clause), error);
            if (!condition)
                return false;
            LIST_PUSH(arena, request->wheres, condition);
        } else if (is(clause, "query") && !request->view) {
            request->query = rvl_parse_query(arena, file, in_place(arena, clause), error);
            if (!request->query)
                return false;
        }
    }
    return true;
}

static const Cell *only_root(const ViewTest *test, const Datum *root, Arena *arena) {
    if (root && root->kind == DATUM_LIST)
        root = root->members.count == 1 ? root->members.items[0] : NULL;
    if (!root || !root->text)
        return NULL;
    const Clause *clause = find_clause(test, "root");
    Cell cell = value_of(arena, *clause, clause->text);
    cell.text = root->text;
    return arena_copy(arena, &cell, sizeof cell);
}

bool test_request_read(const ViewTest *test, const AstProject *project, Arena *arena, TestRequest *request,
                       Error *error) {
    const Clause *query = find_clause(test, "query"), *now = find_clause(test, "now");
    const AstView *view = compiler_find_main(project, query->text);
    Datum *fields = read_fields(arena, test, view, error);
    if (!fields)
        return false;
    put_columns(arena, fields, test);
    request->has_now = now;
    if (!call_read(fields, arena, &request->call, error))
        return error_locate(error, test->place);
    Request *asked = &request->call.request;
    asked->view = view ? query->text : NULL;
    request->root = only_root(test, asked->root, arena);
    return read_rvl(test, arena, asked, error) && (!now || read_now(now, arena, &asked->clock, error));
}
