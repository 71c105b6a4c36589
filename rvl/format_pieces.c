#include "rvl/format_pieces.h"

typedef LIST(Span) SpanList;

static size_t comment_length(const char *text) {
    if (text[0] == '-')
        return strcspn(text, "\n");
    size_t length = 2;
    for (size_t depth = 1; depth;) {
        bool opens = text[length] == '/' && text[length + 1] == '*';
        bool closes = text[length] == '*' && text[length + 1] == '/';
        depth = depth + opens - closes;
        length += opens || closes ? 2 : 1;
    }
    return length;
}

/* The scanner has found only white space and comments here. */
static void read_gap(Arena *arena, const char *at, const char *end, bool starts_file, Piece *piece) {
    size_t line_ends = starts_file;
    while (at < end) {
        if (*at != '-' && *at != '/') {
            line_ends += *at++ == '\n';
            continue;
        }
        Text text = {at, comment_length(at)};
        at += text.length;
        /* Spaces at the end of a line are part of documentation. */
        if (strncmp(text.bytes, "---", 3) != 0)
            text = text_trimmed(text);
        LIST_PUSH(arena, piece->comments, (Comment){text, line_ends > 0, line_ends > 1});
        line_ends = 0;
    }
    piece->starts_line = line_ends > 0;
    piece->follows_blank_line = line_ends > 1;
}

static SpanList outermost_naming_items(const Parser *parser) {
    SpanList spans = {0};
    LIST_EACH(span, parser->naming_items) {
        while (spans.count && spans.items[spans.count - 1].begin >= span.begin)
            spans.count--;
        LIST_PUSH(parser->arena, spans, span);
    }
    return spans;
}

/* Two scanners go in step: one gives each word, and the other what the grammar takes it for. */
static PieceList cut(const Parser *parsed) {
    Arena *arena = parsed->arena;
    const char *text = parsed->file->text;
    Parser phrases = {.arena = arena, .file = parsed->file, .error = parsed->error};
    phrases.scanner = scanner_new(arena, parsed->file);
    parser_start(&phrases, 0);
    void *words = scanner_new(arena, parsed->file);
    SpanList whole = outermost_naming_items(parsed);
    PieceList pieces = {0};
    Token word, phrase = {0};
    size_t taken = 0, next_whole = 0;
    do {
        word = scanner_next(words);
        bool starts_phrase = word.span.begin >= phrase.span.end;
        if (starts_phrase)
            phrase = parser_next_token(&phrases);
        if (word.span.begin < taken)
            continue;
        Piece piece = {.kind = starts_phrase ? phrase.kind : REST_OF_PHRASE, .doc = word.span.doc};
        read_gap(arena, text + taken, text + word.span.begin, !pieces.count, &piece);
        taken = word.span.end;
        if (next_whole < whole.count && whole.items[next_whole].begin == word.span.begin)
            piece.kind = TOKEN_NAME, taken = whole.items[next_whole++].end;
        else if (word.kind < 128)
            piece.symbol = (char)word.kind;
        piece.text = (Text){text + word.span.begin, taken - word.span.begin};
        LIST_PUSH(arena, pieces, piece);
    } while (word.kind != TOKEN_YYEOF);
    scanner_free(words);
    scanner_free(phrases.scanner);
    return pieces;
}

static void mark_parameters(const Parser *parsed, Piece *piece) {
    LIST_EACH(view, parsed->project.views) {
        LIST_EACH(param, view->params) {
            while (piece->text.bytes < parsed->file->text + param.name.place.offset)
                piece++;
            piece->names_parameter = true;
        }
    }
}

bool format_read_pieces(Arena *arena, const char *name, Text text, PieceList *pieces, Error *error) {
    Parser parser = {.arena = arena, .error = error};
    if (!parser_read_file(&parser, name, text))
        return false;
    *pieces = cut(&parser);
    mark_parameters(&parser, pieces->items);
    return true;
}
