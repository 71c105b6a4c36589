#include "views/repl/line_editor.h"

#include "views/output/escape.h"
#include "views/output/width.h"
#include "views/repl/history.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { MOST_LISTED = 120, GUTTER = 2, USUAL_COLUMNS = 80 };

struct LineEditor {
    EditLine *line;
    History *entries;
    const char *prompt;
    Completer *complete;
    void *context;
    bool is_cancelled, has_lost_history;
};

static LineEditor *editor_of(EditLine *line) {
    LineEditor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *give_prompt(EditLine *line) {
    return editor_of(line)->prompt;
}

static unsigned char cancel_line(EditLine *line, int key G_GNUC_UNUSED) {
    editor_of(line)->is_cancelled = true;
    fputs("^C\n", stderr);
    return CC_NEWLINE;
}

static void list_candidates(StringList candidates) {
    size_t count = MIN(candidates.count, MOST_LISTED), widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX(widest, display_width(text_of(candidates.items[i])) + GUTTER);
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t across = MAX((window.ws_col ? window.ws_col : USUAL_COLUMNS) / MAX(widest, 1), 1);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s%s%*s", i % across ? "" : "\n", candidates.items[i],
                (int)(widest - display_width(text_of(candidates.items[i]))), "");
    if (count < candidates.count)
        fprintf(stderr, "\nand %zu more", candidates.count - count);
    fputc('\n', stderr);
}

/* Whole characters, spelt as in the first candidate. */
static const char *shared_start(StringList candidates, Arena *arena) {
    const char *first = candidates.items[0];
    size_t length = strlen(first);
    LIST_EACH(candidate, candidates)
        while (g_ascii_strncasecmp(first, candidate, length) != 0)
            length = g_utf8_prev_char(first + length) - first;
    return arena_strndup(arena, first, length);
}

static unsigned char apply_candidates(EditLine *line, const char *word, StringList candidates, Arena *arena) {
    if (!candidates.count)
        return CC_ERROR;
    const char *shared = shared_start(candidates, arena);
    if (candidates.count > 1 && strlen(shared) <= strlen(word)) {
        list_candidates(candidates);
        return CC_REDISPLAY;
    }
    el_deletestr(line, (int)g_utf8_strlen(word, -1));
    el_insertstr(line, shared);
    return CC_REFRESH;
}

static unsigned char complete_word(EditLine *line, int key G_GNUC_UNUSED) {
    LineEditor *editor = editor_of(line);
    const LineInfo *state = el_line(line);
    Arena *arena = arena_new();
    const char *text = arena_strndup(arena, state->buffer, state->lastchar - state->buffer);
    size_t cursor = state->cursor - state->buffer, start = cursor;
    int waiting = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting);
    unsigned char outcome = CC_REFRESH;
    /* A tab that indents, or that is part of a paste, is only a tab. */
    if (waiting || strspn(text, " \t") >= cursor) {
        el_insertstr(line, "\t");
    } else {
        StringList candidates = editor->complete(editor->context, text, cursor, &start, arena);
        outcome = apply_candidates(line, arena_strndup(arena, text + start, cursor - start), candidates, arena);
    }
    arena_free(arena);
    return outcome;
}

static void close_editor(void *handle) {
    LineEditor *editor = handle;
    el_end(editor->line);
    history_end(editor->entries);
}

LineEditor *line_editor_open(Completer *complete, void *context, Arena *arena) {
    /* libedit decodes keys by the locale, and Shasta's text is UTF-8 in every one. */
    setlocale(LC_CTYPE, "C.UTF-8");
    LineEditor *editor = ARENA_NEW(arena, LineEditor);
    EditLine *line = el_init("shasta", stdin, stderr, stderr);
    *editor = (LineEditor){line, history_file_load(), .complete = complete, .context = context};
    arena_on_free(arena, close_editor, editor);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT, give_prompt);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_HIST, history, editor->entries);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(line, NULL);
    el_wset(line, EL_ADDFN, L"complete", L"Complete a word", complete_word);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_wset(line, EL_ADDFN, L"cancel", L"Drop the line", cancel_line);
    el_set(line, EL_BIND, "^C", "cancel", NULL);
    return editor;
}

/* While a line is edited Ctrl-C is a key, since a signal may go to any thread and leave this one reading. libedit
 * restores the terminal when the line ends. */
static void take_terminal(EditLine *line) {
    el_set(line, EL_PREP_TERM, 1);
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) != 0 || modes.c_lflag & ICANON)
        return;
    modes.c_cc[VINTR] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

EditOutcome line_editor_read(LineEditor *editor, const char *prompt, const char **text) {
    editor->prompt = prompt;
    editor->is_cancelled = false;
    take_terminal(editor->line);
    int length = 0;
    *text = el_gets(editor->line, &length);
    if (editor->is_cancelled)
        return EDIT_CANCELLED;
    if (!*text)
        fputc('\n', stderr);
    return *text ? EDIT_LINE : EDIT_ENDED;
}

void line_editor_remember(LineEditor *editor, const char *entry) {
    history(editor->entries, &(HistEvent){0}, H_ENTER, entry);
    Error error;
    if (editor->has_lost_history || history_file_add(entry, &error))
        return;
    editor->has_lost_history = true;
    fprintf(stderr, "note: %s\n", error.message);
}
