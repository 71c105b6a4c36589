#define PCRE2_CODE_UNIT_WIDTH 8

#include "base/functions/regex_choice.h"

#include <pcre2.h>

enum { MOST_STATES = 200000, ASCII_COUNT = 128 };
enum { FORWARD, BACKWARD };
/* A part's traits, beside the two preferences. */
enum { PREFERENCES = REGEX_LONGER | REGEX_SHORTER, MIXES_PREFERENCES = 4, HAS_GROUP = 8 };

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

/* The states from `entry` to `exit`. Other arcs lead only into the one and out of the other. */
struct Part {
    enum { PART_SEQUENCE, PART_ALTERNATIVES, PART_LOOP } kind;
    unsigned traits, group;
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
    /* Of the present text. */
    Text text;
    size_t steps_left;
    const atomic_bool *cancelled;
    bool has_failed;
    size_t *groups;
    uint8_t *allowed; /* for each byte of the match: whether the rest can start there */
};

/* One repeat of a character makes one choice, and PCRE2 makes it alike. */
static size_t choice_count(const RegexPiece *piece) {
    bool is_repeated = piece->least != 1 || piece->most != 1 || piece->preference;
    size_t count = piece->leaf ? piece->preference != 0 : piece->branches.count > 1 || is_repeated ? 2 : 0;
    LIST_EACH(branch, piece->branches)
        LIST_EACH(inner, branch)
            count += choice_count(inner);
    return count;
}

bool regex_has_choices(const RegexPiece *pattern) {
    return choice_count(pattern) > 1;
}

static uint32_t state_new(RegexChooser *c) {
    LIST_PUSH(c->arena, c->states, (State){0});
    return c->states.count - 1;
}

static void add_arc(RegexChooser *c, uint32_t from, uint32_t to, Test *test) {
    const uint32_t ends[] = {from, to};
    for (int direction = FORWARD; direction <= BACKWARD; direction++) {
        const Arc **first = &c->states.items[ends[direction]].arcs[direction];
        *first = arena_copy(c->arena, &(Arc){ends[!direction], test, *first}, sizeof(Arc));
    }
}

static Test *test_of(RegexChooser *c, const RegexPiece *piece) {
    Test *test = g_hash_table_lookup(c->tests, piece->leaf);
    if (test)
        return test;
    int status = 0;
    size_t offset = 0;
    test = ARENA_NEW(c->arena, Test);
    test->is_place = piece->is_place;
    test->code = pcre2_compile((PCRE2_SPTR)piece->leaf, PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_ANCHORED, &status,
                               &offset, NULL);
    g_assert(test->code);
    g_hash_table_insert(c->tests, (char *)piece->leaf, test);
    return test;
}

static unsigned combined(unsigned first, unsigned second) {
    unsigned both = first | second;
    return (both & ~PREFERENCES) | ((both & PREFERENCES) == PREFERENCES ? MIXES_PREFERENCES : 0) |
           ((first & PREFERENCES ? first : second) & PREFERENCES);
}

/* With no states but its entry, until something is appended. */
static Part *sequence_new(RegexChooser *c) {
    Part *part = ARENA_NEW(c->arena, Part);
    part->entry = part->exit = state_new(c);
    return part;
}

static void append(RegexChooser *c, Part *sequence, Part *part) {
    add_arc(c, sequence->exit, part->entry, NULL);
    sequence->exit = part->exit;
    sequence->traits = combined(sequence->traits, part->traits);
    LIST_PUSH(c->arena, sequence->parts, part);
}

static Part *build_piece(RegexChooser *c, const RegexPiece *piece, bool ends_branch);

/* Neighbours with no group and no clash of preferences take their share of the text as one. */
static Part *build_branch(RegexChooser *c, RegexBranch branch) {
    Part *sequence = sequence_new(c), *run = NULL;
    LIST_EACH(piece, branch) {
        Part *part = build_piece(c, piece, piece_index + 1 == branch.count);
        bool stands_alone = combined(run ? run->traits : 0, part->traits) & ~PREFERENCES;
        if (stands_alone && run)
            append(c, sequence, run);
        run = stands_alone ? NULL : run ? run : sequence_new(c);
        append(c, run ? run : sequence, part);
    }
    if (run)
        append(c, sequence, run);
    return sequence;
}

static Part *build_atom(RegexChooser *c, const RegexPiece *piece) {
    Part *atom = sequence_new(c);
    atom->kind = PART_ALTERNATIVES;
    atom->exit = state_new(c);
    atom->group = piece->group;
    atom->traits = (piece->group ? HAS_GROUP : 0) | (piece->branches.count > 1 ? REGEX_LONGER : 0);
    if (piece->leaf)
        add_arc(c, atom->entry, atom->exit, test_of(c, piece));
    for (size_t i = 0; i < piece->branches.count && c->states.count <= MOST_STATES; i++) {
        Part *branch = build_branch(c, piece->branches.items[i]);
        add_arc(c, atom->entry, branch->entry, NULL);
        add_arc(c, branch->exit, atom->exit, NULL);
        atom->traits = combined(atom->traits, branch->traits);
        LIST_PUSH(c->arena, atom->parts, branch);
    }
    return atom;
}

static Part *build_loop(RegexChooser *c, const RegexPiece *piece, uint32_t least, uint32_t most) {
    Part *loop = sequence_new(c);
    uint32_t last = loop->entry;
    loop->kind = PART_LOOP;
    loop->exit = state_new(c);
    for (uint32_t i = 0; i < (most == REGEX_NO_LIMIT ? least + 1 : most); i++) {
        Part *atom = build_atom(c, piece);
        if (i >= least)
            add_arc(c, last, loop->exit, NULL);
        add_arc(c, last, atom->entry, NULL);
        last = state_new(c);
        add_arc(c, atom->exit, last, NULL);
        LIST_PUSH(c->arena, loop->parts, atom);
        if (most != REGEX_NO_LIMIT)
            LIST_PUSH(c->arena, loop->rounds, last);
        else if (i == least)
            add_arc(c, last, atom->entry, NULL);
    }
    add_arc(c, last, loop->exit, NULL);
    return loop;
}

/* x{m,n} is x{m-1,n-1}x, and only the last x sets groups. */
static Part *build_piece(RegexChooser *c, const RegexPiece *piece, bool ends_branch) {
    if (!piece->least) {
        Part *loop = build_loop(c, piece, 0, piece->most);
        loop->traits = piece->most ? combined(piece->preference, loop->parts.items[0]->traits) : 0;
        return loop;
    }
    Part *atom = build_atom(c, piece);
    /* PostgreSQL forgets the preference of a {1,1} that comes last, after a group with none. */
    if (piece->most == 1 && (!piece->preference || (ends_branch && atom->traits == HAS_GROUP)))
        return atom;
    Part *sequence = sequence_new(c);
    Part *earlier = build_loop(c, piece, piece->least - 1, piece->most - (piece->most != REGEX_NO_LIMIT));
    earlier->traits = combined(piece->preference, atom->traits) & PREFERENCES;
    append(c, sequence, earlier);
    append(c, sequence, atom);
    return sequence;
}

static void test_clear(void *test) {
    pcre2_code_free(((Test *)test)->code);
}

static void chooser_clear(void *handle) {
    RegexChooser *c = handle;
    g_hash_table_destroy(c->tests);
    pcre2_match_data_free(c->found);
}

RegexChooser *regex_chooser_new(Arena *arena, const RegexPiece *pattern) {
    RegexChooser *c = ARENA_NEW(arena, RegexChooser);
    *c = (RegexChooser){.arena = arena,
                        .tests = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, test_clear),
                        .found = pcre2_match_data_create(1, NULL)};
    g_assert(c->found);
    arena_on_free(arena, chooser_clear, c);
    c->whole = build_atom(c, pattern);
    c->pending = ARENA_ARRAY(arena, uint32_t, c->states.count);
    c->following = ARENA_ARRAY(arena, uint32_t, c->states.count);
    return c->states.count <= MOST_STATES ? c : NULL;
}

/* Of the place, or of the character that starts there. */
static bool passes(RegexChooser *c, Test *test, size_t place) {
    uint8_t byte = test->is_place ? ASCII_COUNT : (uint8_t)c->text.bytes[place];
    if (byte < ASCII_COUNT && test->verdicts[byte])
        return test->verdicts[byte] > 0;
    int status =
        pcre2_match(test->code, (PCRE2_SPTR)c->text.bytes, c->text.length, place, PCRE2_NO_UTF_CHECK, c->found, NULL);
    c->has_failed |= status < PCRE2_ERROR_NOMATCH;
    if (byte < ASCII_COUNT)
        test->verdicts[byte] = status < 0 ? -1 : 1;
    return status >= 0;
}

/* Every way at once, a character at a time, from one state towards another. */
typedef struct {
    int direction;
    uint32_t goal, edge; /* it goes beyond neither */
    size_t place, limit;
    size_t count; /* of the pending states */
} Walk;

static void enter(RegexChooser *c, Walk *walk, uint32_t state) {
    if (c->states.items[state].last_visit != c->visit)
        c->pending[walk->count++] = state;
    c->states.items[state].last_visit = c->visit;
}

static Walk walk_begin(RegexChooser *c, uint32_t from, Walk walk) {
    c->visit++;
    enter(c, &walk, from);
    return walk;
}

static const Arc *arcs_of(const RegexChooser *c, const Walk *walk, uint32_t state) {
    return state == walk->goal || state == walk->edge ? NULL : c->states.items[state].arcs[walk->direction];
}

/* Follows the arcs that take no character. */
static bool walk_is_at_goal(RegexChooser *c, Walk *walk) {
    for (size_t i = 0; i < walk->count; i++)
        for (const Arc *arc = arcs_of(c, walk, c->pending[i]); arc; arc = arc->next)
            if (!arc->test || (arc->test->is_place && passes(c, arc->test, walk->place)))
                enter(c, walk, arc->to);
    return c->states.items[walk->goal].last_visit == c->visit;
}

static bool walk_step(RegexChooser *c, Walk *walk) {
    c->has_failed |= !c->steps_left || is_cancelled(c->cancelled);
    if (walk->place == walk->limit || c->has_failed)
        return false;
    const char *here = c->text.bytes + walk->place;
    size_t next = (walk->direction == FORWARD ? g_utf8_next_char(here) : g_utf8_prev_char(here)) - c->text.bytes;
    size_t count = walk->count;
    uint32_t *before = c->pending;
    c->pending = c->following;
    c->following = before;
    c->steps_left--;
    c->visit++;
    walk->count = 0;
    for (size_t i = 0; i < count; i++)
        for (const Arc *arc = arcs_of(c, walk, before[i]); arc; arc = arc->next)
            if (arc->test && !arc->test->is_place && passes(c, arc->test, MIN(walk->place, next)))
                enter(c, walk, arc->to);
    walk->place = next;
    return walk->count;
}

/* Where a part that starts at `start` prefers to end, from `least` to `end`; if `is_followed`, among the allowed. */
static size_t preferred_end(RegexChooser *c, const Part *part, size_t start, size_t least, size_t end,
                            bool is_followed) {
    Walk walk = walk_begin(c, part->entry, (Walk){FORWARD, part->exit, part->exit, start, end, 0});
    size_t best = NOWHERE;
    do {
        if (walk_is_at_goal(c, &walk) && walk.place >= least && (!is_followed || c->allowed[walk.place - c->groups[0]]))
            best = walk.place;
    } while ((best == NOWHERE || !(part->traits & REGEX_SHORTER)) && walk_step(c, &walk));
    return best;
}

/* Allows the places from which the part, from one of its states on, can take the text up to `end`. */
static void allow_starts(RegexChooser *c, const Part *part, uint32_t from, size_t start, size_t end) {
    Walk walk = walk_begin(c, part->exit, (Walk){BACKWARD, from, part->entry, end, start, 0});
    memset(c->allowed + (start - c->groups[0]), 0, end - start + 1);
    do
        c->allowed[walk.place - c->groups[0]] = walk_is_at_goal(c, &walk);
    while (walk_step(c, &walk));
}

/* Where the last round starts. Each is as long or as short as the repeated part prefers, but not empty. */
static size_t last_round(RegexChooser *c, const Part *loop, size_t start, size_t end) {
    if (!loop->rounds.count)
        allow_starts(c, loop, loop->entry, start, end);
    for (size_t round = 0;; round++) {
        if (loop->rounds.count)
            allow_starts(c, loop, loop->rounds.items[round], start, end);
        size_t next = preferred_end(c, loop->parts.items[0], start, start + 1, end, true);
        if (next >= end)
            return start;
        start = next;
    }
}

/* The part matches just this text. */
static void set_groups(RegexChooser *c, const Part *part, size_t start, size_t end) {
    if (!(part->traits & HAS_GROUP) || c->has_failed)
        return;
    if (part->group) {
        c->groups[2 * (size_t)part->group] = start;
        c->groups[2 * (size_t)part->group + 1] = end;
    }
    if (part->kind == PART_LOOP) {
        const Part *atom = part->parts.items[0];
        if (start < end)
            set_groups(c, atom, last_round(c, part, start, end), end);
        else if (!(atom->traits & REGEX_SHORTER) && preferred_end(c, atom, end, end, end, false) == end)
            set_groups(c, atom, end, end);
        return;
    }
    LIST_EACH(inner, part->parts) {
        if (inner_index + 1 == part->parts.count ||
            (part->kind == PART_ALTERNATIVES && preferred_end(c, inner, start, end, end, false) == end)) {
            set_groups(c, inner, start, end);
            return;
        }
        if (part->kind == PART_ALTERNATIVES)
            continue;
        allow_starts(c, part, inner->exit, start, end);
        size_t middle = preferred_end(c, inner, start, start, end, true);
        if (c->has_failed)
            return;
        set_groups(c, inner, start, middle);
        start = middle;
    }
}

static void begin(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled) {
    c->text = text;
    c->steps_left = most_steps;
    c->cancelled = cancelled;
    c->has_failed = false;
}

bool regex_choose_end(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled, size_t match[2]) {
    begin(c, text, most_steps, cancelled);
    if (match[1] != (c->whole->traits & REGEX_SHORTER ? match[0] : text.length))
        match[1] = preferred_end(c, c->whole, match[0], match[0], text.length, false);
    return !c->has_failed && match[1] != NOWHERE;
}

bool regex_choose_groups(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled, size_t *groups) {
    begin(c, text, most_steps, cancelled);
    c->groups = groups;
    c->allowed = g_malloc(groups[1] - groups[0] + 1);
    set_groups(c, c->whole, groups[0], groups[1]);
    g_free(c->allowed);
    return !c->has_failed;
}
