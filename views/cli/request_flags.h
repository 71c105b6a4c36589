/* The flags that say what `query`, `sql` and `explain` are about. */
#pragma once

#include "views/call.h"
#include "views/cli/command.h"

typedef struct RequestFlags {
    char *query, *request_file, *limit, *offset, *time_zone, *week_start, *numbers, *compare, *top, *fill;
    char **roots, **columns, **params, **wheres, **order;
    gboolean all_roots, totals, subtotals;
    const struct RequestFlags *defaults; /* optional: its roots and time zone are for a request that has none */
} RequestFlags;

/* Parses the command line, with the command's `own_options` too. On false it has reported wrong usage. */
bool request_flags_parse(Command *command, const GOptionEntry *own_options, const char *examples, RequestFlags *flags);
/* Of the values that `options` were given, other than a file's name. On false it has reported wrong usage. */
bool request_flags_are_utf8(const Command *command, const GOptionEntry *options);
/* Reads --request, if it was given, and lays the other flags over it. */
bool request_flags_make_call(const Command *command, const RequestFlags *flags, const AstProject *project, Call *call,
                             Error *error);
