#include "rvl/format.h"

#include "rvl/format_pieces.h"

#include <glib.h>

static bool pieces_match(const Piece *old, const Piece *new) {
    if (old->kind != new->kind || old->text.length != new->text.length || g_strcmp0(old->doc, new->doc) != 0 ||
        old->comments.count != new->comments.count)
        return false;
    LIST_EACH(comment, old->comments)
        if (text_compare(comment.text, new->comments.items[comment_index].text) != 0)
            return false;
    return old->letter_case == CASE_KEPT ? text_compare(old->text, new->text) == 0
                                         : g_ascii_strncasecmp(old->text.bytes, new->text.bytes, old->text.length) == 0;
}

static bool reads_the_same(Arena *arena, const char *name, PieceList old, Text text, Error *error) {
    PieceList new = {0};
    bool is_same = format_read_pieces(arena, name, text, &new, error) && old.count == new.count;
    if (is_same)
        format_set_style(new);
    for (size_t i = 0; is_same && i < old.count; i++)
        is_same = pieces_match(&old.items[i], &new.items[i]);
    if (is_same)
        return true;
    error_set(error, ERROR_SYNTAX, "%s: formatting would change what this file says", name);
    return error_hint(error, "the file is sound; please report this as a fault of shasta fmt");
}

/* The first line's end stands for all. */
static Text saved_like(Arena *arena, Text tidy, Text original) {
    size_t first = 0;
    while (first < original.length && original.bytes[first] != '\r' && original.bytes[first] != '\n')
        first++;
    bool has_return = first < original.length && original.bytes[first] == '\r';
    bool has_both = has_return && first + 1 < original.length && original.bytes[first + 1] == '\n';
    g_autoptr(GString) saved = g_string_new(NULL);
    if (original.length >= 3 && memcmp(original.bytes, "\xEF\xBB\xBF", 3) == 0)
        g_string_append_len(saved, original.bytes, 3);
    for (size_t i = 0; i < tidy.length; i++) {
        if (tidy.bytes[i] == '\n' && has_return)
            g_string_append(saved, has_both ? "\r\n" : "\r");
        else
            g_string_append_c(saved, tidy.bytes[i]);
    }
    return (Text){arena_strndup(arena, saved->str, saved->len), saved->len};
}

static const char *format(Arena *arena, const char *name, Text text, Error *error) {
    PieceList pieces;
    if (!format_read_pieces(arena, name, text, &pieces, error))
        return NULL;
    format_set_style(pieces);
    Text tidy = saved_like(arena, format_write_lines(arena, pieces), text);
    if (tidy.length > RVL_MOST_BYTES) {
        error_set(error, ERROR_TOO_LARGE, "%s: once formatted, it would be over %d MiB", name, RVL_MOST_BYTES >> 20);
        error_hint(error, "split it into several files");
        return NULL;
    }
    return reads_the_same(arena, name, pieces, tidy, error) ? tidy.bytes : NULL;
}

const char *rvl_format(Arena *arena, const char *name, Text text, Error *error) {
    Arena *scratch = arena_new();
    const char *tidy = format(scratch, name, text, error);
    tidy = tidy ? arena_strdup(arena, tidy) : NULL;
    arena_free(scratch);
    return tidy;
}
