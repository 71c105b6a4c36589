#include "rvl/parse.h"

#include "rvl/editing.h"
#include "rvl/grammar.h"

#include <glib.h>

static bool starts_with(Text text, const char *bytes) {
    return text.length >= strlen(bytes) && memcmp(text.bytes, bytes, strlen(bytes)) == 0;
}

/* Drops a byte-order mark and makes every line end in \n, so that a file means the same however it was saved. */
SourceFile *rvl_source_file(Arena *arena, const char *name, Text text) {
    char *copy = arena_alloc(arena, text.length + 1);
    size_t length = 0;
    for (size_t i = starts_with(text, "\xEF\xBB\xBF") ? 3 : 0; i < text.length; i++) {
        if (text.bytes[i] != '\r')
            copy[length++] = text.bytes[i];
        else if (i + 1 == text.length || text.bytes[i + 1] != '\n')
            copy[length++] = '\n';
    }
    copy[length] = '\0';
    SourceFile *file = ARENA_NEW(arena, SourceFile);
    *file = (SourceFile){arena_strdup(arena, name), copy, length};
    return file;
}

const SourceFile *rvl_read_source(Arena *arena, const char *name, Text text, Error *error) {
    if (text.length > RVL_MOST_BYTES) {
        error_set(error, ERROR_TOO_LARGE, "%s: RVL text may be at most %d MiB", name, RVL_MOST_BYTES >> 20);
        error_hint(error, "split it into several files, and keep long lists of values in a table");
        return NULL;
    }
    SourceFile *file = rvl_source_file(arena, name, text);
    const char *end = NULL;
    if (g_utf8_validate_len(file->text, file->length, &end))
        return file;
    const char *problem = starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF") ? "this text is UTF-16"
                          : *end ? arena_printf(arena, "byte 0x%02X is not valid UTF-8", (unsigned char)*end)
                                 : "there is a NUL byte here, as in UTF-16 or a binary file";
    file->length = end - file->text;
    file->text = arena_strndup(arena, file->text, file->length);
    error_at(error, (Place){file, file->length}, ERROR_SYNTAX, "%s", problem);
    error_hint(error, "save the file as UTF-8");
    return NULL;
}

bool parser_run(Parser *parser, int start, size_t offset) {
    parser->scanner = scanner_over(parser->arena, parser->file, offset, parser->file->length);
    parser->finished_at = offset;
    parser_start(parser, start);
    rvl_yyparse(parser);
    scanner_free(parser->scanner);
    if (!parser->failed)
        parser_check_nesting(parser);
    return !parser->failed;
}

static bool parse(Parser *parser, int start, const char *name, Text text) {
    parser->file = rvl_read_source(parser->arena, name, text, parser->error);
    return parser->file && parser_run(parser, start, 0);
}

static void add_declarations(const Parser *parser, AstProject *project) {
    LIST_EACH(source, parser->project.sources)
        LIST_PUSH(parser->arena, project->sources, source);
    LIST_EACH(table, parser->project.tables)
        LIST_PUSH(parser->arena, project->tables, table);
    LIST_EACH(view, parser->project.views)
        LIST_PUSH(parser->arena, project->views, view);
}

bool rvl_parse_file(Arena *arena, const char *name, Text text, AstProject *project, Error *error) {
    Parser parser = {.arena = arena, .error = error};
    if (!parse(&parser, TOKEN_START_FILE, name, text))
        return false;
    LIST_PUSH(arena, project->files, parser.file);
    add_declarations(&parser, project);
    return true;
}

void rvl_add_file(Arena *arena, const char *name, Text text, AstProject *project, Faults *faults) {
    Error error;
    const SourceFile *file = rvl_read_source(arena, name, text, &error);
    if (!file) {
        project->fault = faults_add(faults, &error);
        return;
    }
    LIST_PUSH(arena, project->files, file);
    for (size_t offset = 0; offset < file->length && !faults_are_full(faults);) {
        Parser parser = {.arena = arena, .file = file, .error = &error};
        offset = parser_run(&parser, TOKEN_START_FILE, offset) ? file->length
                                                               : parser_recover(&parser, faults_add(faults, &error));
        add_declarations(&parser, project);
    }
}

AstQuery *rvl_parse_query(Arena *arena, const char *name, Text text, Error *error) {
    Parser parser = {.arena = arena, .error = error};
    return parse(&parser, TOKEN_START_QUERY, name, text) ? parser.query : NULL;
}

AstExpr *rvl_parse_expression(Arena *arena, const char *name, Text text, Error *error) {
    Parser parser = {.arena = arena, .error = error};
    return parse(&parser, TOKEN_START_EXPRESSION, name, text) ? parser.expr : NULL;
}

bool parser_read_file(Parser *parser, const char *name, Text text) {
    return parse(parser, TOKEN_START_FILE, name, text);
}
