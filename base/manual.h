/* A man page, made from what `--help` shows. */
#pragma once

#include "base/list.h"

#include <glib.h>
#include <stdbool.h>

typedef LIST(GOptionEntry) OptionList;

typedef struct {
    const char *term, *meaning;
} ManualItem;

typedef struct {
    const char *program;  /* "shasta query" */
    const char *operands; /* or NULL */
    /* In these two, a line that starts with a space is kept as it is. The summary's first line names the page. */
    const char *summary, *examples;
    LIST(ManualItem) commands;
    OptionList options;
    StringList related; /* programs */
} Manual;

/* Adds those that `--help` lists. The entries end with an empty one. */
void manual_add_options(Manual *manual, const GOptionEntry *entries, Arena *arena);
/* "shasta-query" */
char *manual_name(const char *program, Arena *arena);
/* In the language of man(7). */
const char *manual_page(const Manual *manual, Arena *arena);
