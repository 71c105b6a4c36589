/* A regular expression as states and arcs, cut into the parts that share a match. Private to regex_choice.h. */
#pragma once

#include "base/functions/regex_choice.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { ASCII_COUNT = 128 };
enum { FORWARD, BACKWARD };
/* A part's traits, beside the two preferences. */
enum { PREFERENCES = REGEX_LONGER | REGEX_SHORTER, MIXES_PREFERENCES = 4, HAS_GROUP = 8, HAS_REFERENCE = 16 };

#define NOWHERE SIZE_MAX

typedef struct {
    pcre2_code *code;
    bool is_place;
    int8_t verdicts[ASCII_COUNT]; /* 0 until it is asked */
} Test;

typedef struct Arc {
    uint32_t to;
    Test *test; /* NULL if it is free */
    const struct Arc *next;
} Arc;

typedef struct {
    const Arc *arcs[2]; /* by direction */
    size_t last_visit;
} State;

typedef struct Part Part;
typedef LIST(Part *) PartList;

/* The states from `entry` to `exit`. Other arcs lead only into the one and out of the other. Those of a
 * back-reference take whatever its group could, so a part with one may not match all that its states do. */
struct Part {
    enum { PART_SEQUENCE, PART_ALTERNATIVES, PART_LOOP, PART_REFERENCE } kind;
    unsigned traits, group;
    const RegexPiece *piece; /* its first; of a loop or a reference, the one that is repeated */
    uint32_t entry, exit;
    PartList parts;
    LIST(uint32_t) rounds; /* of a loop with a limit: the state after each */
};

struct RegexChooser {
    Arena *arena;
    GHashTable *tests; /* by their PCRE2 */
    pcre2_match_data *found;
    LIST(State) states;
    const Part *whole;
    uint32_t *pending, *following; /* room for every state */
    size_t visit;
    bool is_loose; /* while a reference is built: every place passes */
    /* Of the present text. */
    Text text;
    size_t steps_left;
    const atomic_bool *cancelled;
    bool has_failed;
    size_t *groups;
    uint8_t *allowed; /* for each byte of the match: whether the rest can start there */
};

/* Every way at once, a character at a time, from one state towards another. */
typedef struct {
    int direction;
    uint32_t goal, edge; /* it goes beyond neither */
    size_t place, limit;
    size_t count; /* of the pending states */
} Walk;

/* For the next text. */
void regex_walks_reset(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled);
/* False, and the chooser has failed, if there are not so many left. */
bool regex_spend_steps(RegexChooser *c, size_t steps);
/* It ends any walk before it. */
Walk regex_walk_begin(RegexChooser *c, uint32_t from, Walk walk);
void regex_walk_enter(RegexChooser *c, Walk *walk, uint32_t state);
/* Follows the arcs that take no character. */
bool regex_walk_is_at_goal(RegexChooser *c, Walk *walk);
/* False if no way is left. */
bool regex_walk_step(RegexChooser *c, Walk *walk);

static inline Walk regex_walk_through(RegexChooser *c, const Part *part, size_t start, size_t limit) {
    return regex_walk_begin(c, part->entry, (Walk){FORWARD, part->exit, part->exit, start, limit, 0});
}

/* Sets `allowed` at the places from which the part, from one of its states on, can take the text up to `end`. */
void regex_allow_starts(RegexChooser *c, const Part *part, uint32_t from, size_t start, size_t end);
/* Of a part with no reference, which matches just this text. */
void regex_set_groups(RegexChooser *c, const Part *part, size_t start, size_t end);
