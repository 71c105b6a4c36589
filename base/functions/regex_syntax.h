/* PostgreSQL's regular expressions, rewritten for PCRE2 so that both find a match in the same texts.
 *
 *   ^\d+\y.$   =>   \A[\p{Nd}]+(?:(?<=W)(?!W)|(?<!W)(?=W))(?s:.)\z     where W is [\p{L}\p{Nd}_]
 *
 * Nothing is passed through: each character, class and anchor is spelt out as PostgreSQL reads it under the und-x-icu
 * collation, and whatever else either library would take is refused. Which of several matches is chosen is left to
 * regex_choice.h, and so is whether one with a back-reference counts. */
#pragma once

#include "base/list.h"
#include "base/types.h"

#include <glib.h>

typedef enum {
    REGEX_IGNORES_CASE = 1 << 0,
    REGEX_HAS_LINES = 1 << 1, /* ^ and $ match at line ends, which . and [^…] do not cross */
    REGEX_IS_GLOBAL = 1 << 2,
} RegexFlags;

typedef enum { REGEX_LONGER = 1, REGEX_SHORTER = 2 } RegexPreference;
enum { REGEX_NO_LIMIT = INT32_MAX };

typedef struct RegexPiece RegexPiece;
typedef LIST(RegexPiece *) RegexBranch;

/* A leaf or a group, with its repeat. */
struct RegexPiece {
    const char *leaf; /* for PCRE2: one character, or a test of a place */
    bool is_place;
    LIST(RegexBranch) branches;
    unsigned group; /* its number, or 0 */
    unsigned groups_before;
    const RegexPiece *referent; /* of a back-reference, which is a leaf too: its group */
    uint32_t least, most;
    unsigned preference; /* 0 with no repeat, and with {m} */
};

typedef struct {
    const char *text; /* for PCRE2 */
    RegexPiece whole;
    bool has_back_reference, ignores_case;
} RegexTranslation;

/* Applies one of the letters i, c, n, m, s and g. False for any other. */
bool regex_take_flag(char letter, unsigned *flags);
/* Returns NULL, or what is wrong with the pattern. */
const char *regex_translate(Arena *arena, Text pattern, unsigned flags, RegexTranslation *translation);
