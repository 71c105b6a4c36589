/* Chooses among the matches that start at one place, by PostgreSQL's rules.
 *
 * A repeat prefers to be long, or with ? after it short; alternatives prefer to be long; and anything else has the
 * first preference that is found in it. The match is as long or as short as the whole pattern prefers. Then each part,
 * from the left, takes as much or as little as it prefers and the rest allows. PCRE2 takes the first way that it comes
 * to, so it is only asked where a match may start, and about single characters and places. */
#pragma once

#include "base/cancellation.h"
#include "base/functions/regex_syntax.h"

typedef struct RegexChooser RegexChooser; /* for one thread */

/* False if PCRE2's choice is sure to be the same. */
bool regex_has_choices(const RegexPiece *pattern);
/* NULL if the pattern is too large. */
RegexChooser *regex_chooser_new(Arena *arena, const RegexPiece *pattern);
/* `match` is the start and end of any match, and its end is moved. Both are false after `most_steps` characters, or
 * once the flag is set. */
bool regex_choose_end(RegexChooser *chooser, Text text, size_t most_steps, const atomic_bool *cancelled,
                      size_t match[2]);
/* `groups` starts with the match. Sets the pairs of the groups that take part. */
bool regex_choose_groups(RegexChooser *chooser, Text text, size_t most_steps, const atomic_bool *cancelled,
                         size_t *groups);

/* In place of those two, for a pattern with a back-reference. */
typedef struct {
    Text text;
    size_t most_steps;
    const atomic_bool *cancelled;
    bool ignores_case;
    size_t from;    /* where the search began */
    size_t *groups; /* the first pair is where the match must start, and where it is likely to end */
    size_t group_count;
} RegexTrial;

typedef enum { REGEX_MATCHES, REGEX_DIFFERS, REGEX_GIVES_UP } RegexVerdict;

/* Sets every pair of `groups` if it matches. */
RegexVerdict regex_choose_referring(RegexChooser *chooser, const RegexTrial *trial);
