/* Builds a pattern's parts. */
#include "base/functions/regex_parts.h"

enum { MOST_STATES = 200000 };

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
static Part *sequence_new(RegexChooser *c, const RegexPiece *piece) {
    Part *part = ARENA_NEW(c->arena, Part);
    part->piece = piece;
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
    Part *sequence = sequence_new(c, branch.count ? branch.items[0] : NULL), *run = NULL;
    LIST_EACH(piece, branch) {
        Part *part = build_piece(c, piece, piece_index + 1 == branch.count);
        bool stands_alone = combined(run ? run->traits : 0, part->traits) & ~PREFERENCES;
        if (stands_alone && run)
            append(c, sequence, run);
        run = stands_alone ? NULL : run ? run : sequence_new(c, piece);
        append(c, run ? run : sequence, part);
    }
    if (run)
        append(c, sequence, run);
    return sequence;
}

static Part *build_atom(RegexChooser *c, const RegexPiece *piece) {
    if (piece->referent) {
        bool was_loose = c->is_loose;
        c->is_loose = true;
        Part *copy = build_atom(c, piece->referent);
        c->is_loose = was_loose;
        return copy;
    }
    Part *atom = sequence_new(c, piece);
    atom->kind = PART_ALTERNATIVES;
    atom->exit = state_new(c);
    atom->group = piece->group;
    atom->traits = (piece->group ? HAS_GROUP : 0) | (piece->branches.count > 1 ? REGEX_LONGER : 0);
    if (piece->leaf)
        add_arc(c, atom->entry, atom->exit, piece->is_place && c->is_loose ? NULL : test_of(c, piece));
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
    Part *loop = sequence_new(c, piece);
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

static Part *build_rounds(RegexChooser *c, const RegexPiece *piece) {
    Part *loop = build_loop(c, piece, piece->least, piece->most);
    if (!piece->most)
        return loop;
    loop->kind = piece->referent ? PART_REFERENCE : PART_LOOP;
    loop->traits = combined(piece->preference, piece->referent ? HAS_REFERENCE : loop->parts.items[0]->traits);
    return loop;
}

/* With no reference in it, x{m,n} is x{m-1,n-1}x, and only the last x sets groups. */
static Part *build_piece(RegexChooser *c, const RegexPiece *piece, bool ends_branch) {
    if (!piece->least || piece->referent)
        return build_rounds(c, piece);
    Part *atom = build_atom(c, piece);
    /* PostgreSQL forgets the preference of a {1,1} that comes last, after a group with none. */
    bool is_forgotten = ends_branch && atom->traits && !(atom->traits & PREFERENCES);
    if (piece->most == 1 && (!piece->preference || is_forgotten))
        return atom;
    if (atom->traits & HAS_REFERENCE)
        return build_rounds(c, piece);
    Part *sequence = sequence_new(c, piece);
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
