/* Reads lines from the terminal, with libedit. It draws on standard error, so that results can be redirected. */
#pragma once

#include "base/list.h"

typedef struct LineEditor LineEditor;

/* Given the line and the cursor's offset, sets where the word there starts, and returns what may replace it. */
typedef StringList Completer(void *context, const char *line, size_t cursor, size_t *start, Arena *arena);

/* It ends with the arena. */
LineEditor *line_editor_open(Completer *complete, void *context, Arena *arena);

typedef enum { EDIT_LINE, EDIT_CANCELLED, EDIT_ENDED } EditOutcome;

/* The text lasts until the next call. An entry from the history may hold several lines. */
EditOutcome line_editor_read(LineEditor *editor, const char *prompt, const char **text);
void line_editor_remember(LineEditor *editor, const char *entry);
