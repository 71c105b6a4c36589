/* Chooses the line breaks. A run of pieces stays on one line if it fits there and its author did not break it where the
 * style allows. Otherwise it is cut at its first-choice breaks outside brackets, and each part is treated alike; a part
 * with no such break opens its brackets. A break once taken counts as the author's, so a second run changes nothing.
 *
 * A run is scanned once for each kind of break, skipping brackets, and measured from running totals: linear time. */
#include "rvl/format_pieces.h"

#include <glib.h>

/* Without a bound on indentation, the output of deep nesting would be quadratic. */
enum { LINE_WIDTH = 120, STEP = 2, MOST_INDENT = 60 };

typedef struct {
    size_t begin, end;
} Run;

/* The width of the file on one line, up to where a piece begins and ends. A break that must stay overfills any line. */
typedef struct {
    size_t begin, end;
} Extent;

typedef struct {
    const Piece *pieces;
    Extent *extents;
    GString *out;
    size_t column, line_indent;
    size_t started; /* one past the last piece whose comments and space have been written */
} Writer;

static size_t width_of(Text text) {
    size_t width = 0;
    for (const char *at = text.bytes; at < text.bytes + text.length; at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        width += code == '\n'                  ? LINE_WIDTH + 1
                 : code < 128                  ? 1
                 : g_unichar_iszerowidth(code) ? 0
                                               : 1 + g_unichar_iswide(code);
    }
    return width;
}

static bool comments_end_line(const Piece *piece) {
    bool ends_line = piece->comments.count && piece->starts_line;
    LIST_EACH(comment, piece->comments)
        ends_line |= comment.starts_line;
    return ends_line;
}

static bool was_broken(const Piece *piece) {
    return piece->starts_line || comments_end_line(piece);
}

static bool must_start_line(const Piece *piece) {
    const Piece *before = piece - 1;
    bool may_break = piece->before != BREAK_NEVER || (before->closer && before->symbol && before[1].kind != ')' &&
                                                      before[1].kind != ']' && before[1].kind != '}');
    return before->must_break || comments_end_line(piece) || (may_break && piece->starts_line);
}

static Extent *measure(Arena *arena, PieceList pieces) {
    Extent *extents = ARENA_ARRAY(arena, Extent, pieces.count);
    size_t width = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        const Piece *piece = &pieces.items[i];
        LIST_EACH(comment, piece->comments)
            width += 1 + width_of(comment.text);
        width += i && must_start_line(piece) ? LINE_WIDTH + 1 : !piece->is_glued || piece->comments.count;
        extents[i] = (Extent){width, width + width_of(piece->text)};
        width = extents[i].end;
    }
    return extents;
}

static bool fits_at(const Writer *writer, Run run, size_t column) {
    return column + writer->extents[run.end - 1].end - writer->extents[run.begin].begin <= LINE_WIDTH;
}

/* On the current line, after what is there. */
static bool fits(const Writer *writer, Run run) {
    if (writer->started > run.begin)
        return fits_at(writer, run, writer->column);
    return fits_at(writer, run, writer->column + writer->extents[run.begin].begin - writer->extents[run.begin - 1].end);
}

static void add_text(Writer *writer, Text text) {
    g_string_append_len(writer->out, text.bytes, (gssize)text.length);
    const char *line_end = memrchr(text.bytes, '\n', text.length);
    writer->column = line_end ? width_of((Text){line_end + 1, text.bytes + text.length - line_end - 1})
                              : writer->column + width_of(text);
}

static void add_line(Writer *writer, size_t indent, bool is_after_blank) {
    if (writer->out->len)
        g_string_append(writer->out, is_after_blank ? "\n\n" : "\n");
    writer->column = writer->line_indent = MIN(indent, MOST_INDENT);
    for (size_t i = 0; i < writer->column; i++)
        g_string_append_c(writer->out, ' ');
}

typedef struct {
    bool breaks, wants_blank;
    size_t indent, comment_indent;
} Gap;

/* What comes before a piece. A comment that shared a line with what precedes it still does, and one that started a line
 * still does: that is what decides whether `---` documents. */
static void start_piece(Writer *writer, size_t index, Gap gap) {
    if (writer->started > index)
        return;
    writer->started = index + 1;
    const Piece *piece = &writer->pieces[index];
    bool may_be_blank = !index || !piece[-1].closer, has_broken = false;
    bool follows_brace = index && (piece[-1].symbol == '(' || piece[-1].symbol == '{');
    LIST_EACH(comment, piece->comments) {
        bool is_doc = follows_brace && !comment_index && piece->doc && strncmp(comment.text.bytes, "---", 3) == 0;
        if (comment.starts_line || is_doc) {
            add_line(writer, gap.comment_indent, may_be_blank && (gap.wants_blank || comment.follows_blank_line));
            has_broken = may_be_blank = true;
            gap.wants_blank = false;
        } else {
            add_text(writer, text_of(" "));
        }
        add_text(writer, comment.text);
    }
    bool keeps_blank = piece->before <= BREAK_ITEM || piece->comments.count;
    if ((piece->comments.count && piece->starts_line) || (gap.breaks && !has_broken))
        add_line(writer, gap.indent,
                 may_be_blank && gap.indent == gap.comment_indent &&
                     (gap.wants_blank || (keeps_blank && piece->follows_blank_line)));
    else if (!piece->is_glued || piece->comments.count)
        add_text(writer, text_of(" "));
}

static void start_line(Writer *writer, size_t index, size_t indent) {
    start_piece(writer, index, (Gap){true, false, indent, indent});
}

static void continue_line(Writer *writer, size_t index, size_t indent) {
    start_piece(writer, index, (Gap){false, false, indent, indent});
}

static void write_flat(Writer *writer, Run run, size_t indent) {
    for (size_t i = run.begin; i < run.end; i++) {
        const Piece *piece = &writer->pieces[i];
        continue_line(writer, i, indent + STEP);
        add_text(writer, piece->text);
        char *end = writer->out->str + writer->out->len;
        for (char *at = end - piece->text.length; piece->letter_case != CASE_KEPT && at < end; at++)
            *at = (piece->letter_case == CASE_UPPER ? g_ascii_toupper : g_ascii_tolower)(*at);
    }
}

static size_t next_outside_brackets(const Writer *writer, size_t index) {
    return MAX(index, writer->pieces[index].closer) + 1;
}

static Break first_choice(const Writer *writer, Run run) {
    Break first = BREAK_NEVER;
    for (size_t i = run.begin; (i = next_outside_brackets(writer, i)) < run.end;)
        first = MIN(first, writer->pieces[i].before);
    return first;
}

/* From the run's beginning to the next break of this kind. */
static Run first_part(const Writer *writer, Run run, Break kind) {
    size_t end = next_outside_brackets(writer, run.begin);
    while (end < run.end && writer->pieces[end].before != kind)
        end = next_outside_brackets(writer, end);
    return (Run){run.begin, end};
}

/* Up to the first place where it could break. */
static Run head_of(const Writer *writer, Run run) {
    size_t end = run.begin + 1;
    while (end < run.end && !writer->pieces[end - 1].closer && writer->pieces[end].before == BREAK_NEVER)
        end++;
    return (Run){run.begin, end};
}

static void write_run(Writer *writer, Run run, size_t indent);
static void write_parts(Writer *writer, Run run, Break kind, size_t indent);

static void write_opened(Writer *writer, size_t opener, size_t indent) {
    const Piece *piece = &writer->pieces[opener];
    size_t outer = piece->is_body ? 0 : writer->line_indent, inner = outer + STEP;
    Run inside = {opener + 1, piece->closer};
    bool has_subject = piece->kind == TOKEN_CASE && piece[1].kind != TOKEN_WHEN;
    if (!has_subject)
        start_line(writer, inside.begin, inner);
    if (piece[1].before == BREAK_STATEMENT)
        write_parts(writer, inside, BREAK_STATEMENT, inner);
    else if (first_choice(writer, inside) == BREAK_ITEM)
        write_parts(writer, inside, BREAK_ITEM, inner);
    else
        write_run(writer, inside, inner);
    start_piece(writer, piece->closer, (Gap){true, false, outer, inner});
    write_flat(writer, (Run){piece->closer, piece->closer + 1}, indent);
}

static void write_unbroken(Writer *writer, Run run, size_t indent) {
    for (size_t i = run.begin, end = 0; i < run.end; i = end) {
        const Piece *piece = &writer->pieces[i];
        end = next_outside_brackets(writer, i);
        continue_line(writer, i, indent + STEP);
        size_t reach = piece->closer && end < run.end ? head_of(writer, (Run){end, run.end}).end : end;
        /* Opening brackets does not help with what a comment or a long string does to the rest of the line. */
        if (!fits_at(writer, (Run){end - 1, reach}, 0))
            reach = end;
        if (end - i <= 2 || (!piece->is_branch && fits(writer, (Run){i, reach}))) {
            write_flat(writer, (Run){i, end}, indent);
        } else {
            write_flat(writer, (Run){i, i + 1}, indent);
            write_opened(writer, i, indent);
        }
    }
}

/* A part that is too long for any line starts on this one, if it is the tail of an expression or of a declaration. */
static bool fills_next_line(const Writer *writer, Run part, Break kind, size_t indent) {
    if (was_broken(&writer->pieces[part.begin]))
        return true;
    if (kind == BREAK_BINDING || fits(writer, part))
        return false;
    if (kind == BREAK_BRANCH || kind == BREAK_COMMA || kind == BREAK_AND ||
        (kind != BREAK_HEAD && fits_at(writer, part, indent)))
        return true;
    return !fits(writer, head_of(writer, part));
}

/* Whether later lines go further in than the first. A list or a condition that has its brackets to itself is level. */
static bool parts_hang(const Writer *writer, Run run, Break kind) {
    const Piece *first = &writer->pieces[run.begin];
    if (kind <= BREAK_LIMIT)
        return kind == BREAK_HEAD && first->kind != TOKEN_TABLE;
    return kind > BREAK_AND || first[-1].closer != run.end || first->kind == TOKEN_SELECT ||
           first->kind == TOKEN_WHERE || first->kind == TOKEN_ORDER_BY || first->kind == TOKEN_PARTITION_BY;
}

static void write_parts(Writer *writer, Run run, Break kind, size_t indent) {
    bool fills = kind > BREAK_ITEM || kind == BREAK_BINDING || kind == BREAK_BRANCH;
    size_t next_indent = parts_hang(writer, run, kind) ? indent + STEP : indent;
    for (Run part = {run.begin, run.begin}; part.end < run.end;) {
        part = first_part(writer, (Run){part.end, run.end}, kind);
        if (part.begin > run.begin && (!fills || fills_next_line(writer, part, kind, next_indent)))
            start_line(writer, part.begin, next_indent);
        write_run(writer, part, kind == BREAK_STATEMENT ? indent + STEP : MAX(indent, writer->line_indent));
    }
}

/* `indent` is that of the run's clauses. */
static void write_run(Writer *writer, Run run, size_t indent) {
    continue_line(writer, run.begin, indent + STEP);
    if (fits(writer, run)) {
        write_flat(writer, run, indent);
        return;
    }
    Break kind = first_choice(writer, run);
    if (kind == BREAK_NEVER)
        write_unbroken(writer, run, indent);
    else
        write_parts(writer, run, kind, indent);
}

/* A declaration of several lines has a blank line on each side. */
Text format_write_lines(Arena *arena, PieceList pieces) {
    g_autoptr(GString) out = g_string_new(NULL);
    Writer writer = {.pieces = pieces.items, .extents = measure(arena, pieces), .out = out};
    size_t last = pieces.count - 1;
    bool was_long = false;
    for (Run part = {0}; part.end < last;) {
        part = first_part(&writer, (Run){part.end, last}, BREAK_STATEMENT);
        bool is_long = !fits_at(&writer, part, 0);
        start_piece(&writer, part.begin, (Gap){.breaks = true, .wants_blank = is_long || was_long});
        write_run(&writer, part, STEP);
        was_long = is_long;
    }
    pieces.items[last].starts_line = true;
    start_line(&writer, last, 0);
    while (out->len && out->str[out->len - 1] == '\n')
        g_string_truncate(out, out->len - 1);
    if (out->len)
        g_string_append_c(out, '\n');
    return (Text){arena_strndup(arena, out->str, out->len), out->len};
}
