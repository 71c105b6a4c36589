#include "rvl/editing.h"
#include "rvl/grammar.h"

#include <glib.h>

static bool is_word(const Token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_NAME || token->kind == TOKEN_PARAMETER;
}

static const char *as_written(Arena *arena, const SourceFile *file, Token token) {
    return arena_strndup(arena, file->text + token.span.begin, token.span.end - token.span.begin);
}

RvlWord rvl_word_at(Arena *arena, const SourceFile *file, size_t offset) {
    void *scanner = scanner_new(arena, file);
    Token earlier[3] = {0}, token = scanner_next(scanner);
    while (token.kind != TOKEN_YYEOF && token.span.end + is_word(&token) <= offset) {
        earlier[2] = earlier[1], earlier[1] = earlier[0], earlier[0] = token;
        token = scanner_next(scanner);
    }
    Token after = scanner_next(scanner);
    scanner_free(scanner);
    if (!is_word(&token) || token.span.begin > offset)
        return (RvlWord){0};
    bool is_qualified = earlier[0].kind == '.' && is_word(&earlier[1]);
    return (RvlWord){.text = token.text,
                     .begin = token.span.begin,
                     .end = token.span.end,
                     .is_parameter = token.kind == TOKEN_PARAMETER,
                     .qualifier = is_qualified ? earlier[1].text : NULL,
                     .before = as_written(arena, file, earlier[is_qualified ? 2 : 0]),
                     .after = as_written(arena, file, after)};
}

static Token first_token(Arena *arena, const SourceFile *file, size_t begin, size_t end) {
    void *scanner = scanner_over(arena, file, begin, end);
    Token token = scanner_next(scanner);
    scanner_free(scanner);
    return token;
}

size_t rvl_token_end(Arena *arena, const SourceFile *file, size_t offset) {
    Token token = first_token(arena, file, offset, offset + strcspn(file->text + offset, "\n"));
    return token.span.begin == offset ? token.span.end : offset;
}

const char *rvl_written_name(Arena *arena, const char *name) {
    SourceFile file = {"", name, strlen(name)};
    Token token = first_token(arena, &file, 0, file.length);
    if (token.kind == TOKEN_WORD && strcmp(token.text, name) == 0 &&
        !token_is_reserved(&(Parser){.file = &file}, &token))
        return name;
    g_autoptr(GString) doubled = g_string_new(name);
    g_string_replace(doubled, "\"", "\"\"", 0);
    return arena_printf(arena, "\"%s\"", doubled->str);
}
