#include "rvl/script.h"

#include "rvl/grammar.h"

Script script_scan(const char *text, Arena *arena) {
    SourceFile file = {"", text, strlen(text)};
    Script script = {0};
    size_t open_braces = 0;
    void *scanner = scanner_new(arena, &file);
    for (Token token; (token = scanner_next(scanner)).kind != TOKEN_YYEOF;) {
        open_braces += token.kind == '{';
        open_braces -= token.kind == '}' && open_braces;
        script.is_in_quotes = token.kind == TOKEN_INVALID && token.span.end == file.length;
        if (token.kind == TOKEN_WORD || token.kind == TOKEN_NAME)
            LIST_PUSH(arena, script.names, token.text);
        bool is_end = token.kind == ';' && !open_braces;
        if (is_end && script.has_rest)
            LIST_PUSH(arena, script.queries, (ScriptQuery){script.rest, token.span.begin});
        if (!script.has_rest)
            script.rest = token.span.begin;
        script.has_rest = !is_end;
    }
    scanner_free(scanner);
    return script;
}
