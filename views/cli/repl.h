/* What the parts of `shasta repl` share: repl.c reads the input, repl_commands.c obeys what starts with a backslash,
 * and repl_run.c runs requests. Whatever returns false has said why on standard error. */
#pragma once

#include "views/cli/answers.h"
#include "views/cli/request_flags.h"
#include "views/repl/line_editor.h"

/* A request, kept as text so that it can run again on a newer model. */
typedef struct {
    char *query; /* or NULL */
    char **call; /* else the words of a \call */
} ReplRequest;

typedef struct {
    Command *command;
    LineEditor *editor; /* NULL in a script */
    Coordinator *coordinator;
    char *version;  /* of the files, when they were last read */
    bool is_behind; /* those files had a fault, so the coordinator is older */

    char **roots; /* or NULL */
    bool all_roots, shows_time, has_quit;
    char *time_zone; /* or NULL */
    const Format *format;

    size_t line_number;
    GString *pending;    /* the lines of a query that has no semicolon yet */
    size_t pending_line; /* the number of the first */
    Goal pending_goal;
    ReplRequest last;
} Repl;

/* Set by Ctrl-C, and cleared at each prompt. */
extern atomic_bool repl_interrupted;

/* Takes the request, and makes it the last one. */
void repl_set_request(Repl *repl, ReplRequest request);
bool repl_run_last(Repl *repl, Goal goal);
/* Reads the model's files again if one has been saved. */
void repl_refresh(Repl *repl);

/* `line` starts with a backslash. Sets `query` to the rest of the line, if that starts a query. */
bool repl_obey(Repl *repl, const char *line, const char **query, Arena *arena);
Completer repl_complete;
