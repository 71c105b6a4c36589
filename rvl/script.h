/* Finds where the queries of a script end, by the scanner's own idea of strings and comments. */
#pragma once

#include "base/list.h"
#include "base/types.h"

typedef struct {
    size_t begin, end; /* from its first token up to its semicolon */
} ScriptQuery;

typedef struct {
    LIST(ScriptQuery) queries;
    bool has_rest; /* something other than comments follows them, from `rest` on */
    size_t rest;
    bool is_in_quotes; /* it ends within a string, a quoted name or a comment */
    StringList names;  /* every word and quoted name */
} Script;

/* The text is valid UTF-8, and ends with a line end. */
Script script_scan(const char *text, Arena *arena);
