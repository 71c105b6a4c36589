/* The choice for a pattern with no back-reference, which never has to be taken back. */
#include "base/functions/regex_parts.h"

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

/* Where a part that starts at `start` prefers to end, from `least` to `end`; if `is_followed`, among the allowed. */
static size_t preferred_end(RegexChooser *c, const Part *part, size_t start, size_t least, size_t end,
                            bool is_followed) {
    Walk walk = regex_walk_through(c, part, start, end);
    size_t best = NOWHERE;
    do {
        if (regex_walk_is_at_goal(c, &walk) && walk.place >= least &&
            (!is_followed || c->allowed[walk.place - c->groups[0]]))
            best = walk.place;
    } while ((best == NOWHERE || !(part->traits & REGEX_SHORTER)) && regex_walk_step(c, &walk));
    return best;
}

/* Where the last round starts. Each is as long or as short as the repeated part prefers, but not empty. */
static size_t last_round(RegexChooser *c, const Part *loop, size_t start, size_t end) {
    if (!loop->rounds.count)
        regex_allow_starts(c, loop, loop->entry, start, end);
    for (size_t round = 0;; round++) {
        if (loop->rounds.count)
            regex_allow_starts(c, loop, loop->rounds.items[round], start, end);
        size_t next = preferred_end(c, loop->parts.items[0], start, start + 1, end, true);
        if (next >= end)
            return start;
        start = next;
    }
}

void regex_set_groups(RegexChooser *c, const Part *part, size_t start, size_t end) {
    if (!(part->traits & HAS_GROUP) || c->has_failed)
        return;
    if (part->group) {
        c->groups[2 * (size_t)part->group] = start;
        c->groups[2 * (size_t)part->group + 1] = end;
    }
    if (part->kind == PART_LOOP) {
        const Part *atom = part->parts.items[0];
        if (start < end)
            regex_set_groups(c, atom, last_round(c, part, start, end), end);
        else if (!(atom->traits & REGEX_SHORTER) && preferred_end(c, atom, end, end, end, false) == end)
            regex_set_groups(c, atom, end, end);
        return;
    }
    LIST_EACH(inner, part->parts) {
        if (inner_index + 1 == part->parts.count ||
            (part->kind == PART_ALTERNATIVES && preferred_end(c, inner, start, end, end, false) == end)) {
            regex_set_groups(c, inner, start, end);
            return;
        }
        if (part->kind == PART_ALTERNATIVES)
            continue;
        regex_allow_starts(c, part, inner->exit, start, end);
        size_t middle = preferred_end(c, inner, start, start, end, true);
        if (c->has_failed)
            return;
        regex_set_groups(c, inner, start, middle);
        start = middle;
    }
}

bool regex_choose_end(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled, size_t match[2]) {
    regex_walks_reset(c, text, most_steps, cancelled);
    if (match[1] != (c->whole->traits & REGEX_SHORTER ? match[0] : text.length))
        match[1] = preferred_end(c, c->whole, match[0], match[0], text.length, false);
    return !c->has_failed && match[1] != NOWHERE;
}

bool regex_choose_groups(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled, size_t *groups) {
    regex_walks_reset(c, text, most_steps, cancelled);
    c->groups = groups;
    c->allowed = g_malloc(groups[1] - groups[0] + 1);
    regex_set_groups(c, c->whole, groups[0], groups[1]);
    g_free(c->allowed);
    return !c->has_failed;
}
