/* Searches text with PCRE2. regex_syntax.h says what a pattern matches, and regex_choice.h which match counts. */
#pragma once

#include "base/functions/kernel.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef struct Regex Regex;

/* The matches of a row's pattern in its text, one after another. */
typedef struct {
    const Row *row;
    Regex *regex;
    pcre2_match_context *context;
    Text text;
    size_t next;        /* where the next may start */
    size_t *groups;     /* the start and end of the last, and then of each of its groups */
    size_t group_count; /* how many such pairs there are */
    bool lacks_groups;  /* they are chosen when one is asked for */
    bool tries_every_place;
    bool has_failed;
} Search;

/* The row's first argument is the text, and its second the pattern. */
bool search_begin(const Row *row, unsigned flags, Search *search);
/* The match that PostgreSQL would choose. False at the end, and if the search has failed. */
bool search_next(Search *search);
/* Quicker than search_next, since any match will do. */
bool search_finds_any(Search *search);
bool search_has_groups(const Search *search);
/* Group 0 is the whole match. False for a group that took no part. */
bool search_group(Search *search, size_t group, Text *matched);

bool regex_can_compile(Arena *arena, Text pattern, unsigned flags);
