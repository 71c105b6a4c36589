/* Walks a pattern's states over a text. */
#include "base/functions/regex_parts.h"

void regex_walks_reset(RegexChooser *c, Text text, size_t most_steps, const atomic_bool *cancelled) {
    c->text = text;
    c->steps_left = most_steps;
    c->cancelled = cancelled;
    c->has_failed = false;
}

bool regex_spend_steps(RegexChooser *c, size_t steps) {
    c->has_failed |= steps > c->steps_left || is_cancelled(c->cancelled);
    c->steps_left -= c->has_failed ? 0 : steps;
    return !c->has_failed;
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

void regex_walk_enter(RegexChooser *c, Walk *walk, uint32_t state) {
    if (c->states.items[state].last_visit != c->visit)
        c->pending[walk->count++] = state;
    c->states.items[state].last_visit = c->visit;
}

Walk regex_walk_begin(RegexChooser *c, uint32_t from, Walk walk) {
    c->visit++;
    regex_walk_enter(c, &walk, from);
    return walk;
}

static const Arc *arcs_of(const RegexChooser *c, const Walk *walk, uint32_t state) {
    return state == walk->goal || state == walk->edge ? NULL : c->states.items[state].arcs[walk->direction];
}

bool regex_walk_is_at_goal(RegexChooser *c, Walk *walk) {
    for (size_t i = 0; i < walk->count; i++)
        for (const Arc *arc = arcs_of(c, walk, c->pending[i]); arc; arc = arc->next)
            if (!arc->test || (arc->test->is_place && passes(c, arc->test, walk->place)))
                regex_walk_enter(c, walk, arc->to);
    return c->states.items[walk->goal].last_visit == c->visit;
}

bool regex_walk_step(RegexChooser *c, Walk *walk) {
    if (walk->place == walk->limit || !regex_spend_steps(c, 1))
        return false;
    const char *here = c->text.bytes + walk->place;
    size_t next = (walk->direction == FORWARD ? g_utf8_next_char(here) : g_utf8_prev_char(here)) - c->text.bytes;
    size_t count = walk->count;
    uint32_t *before = c->pending;
    c->pending = c->following;
    c->following = before;
    c->visit++;
    walk->count = 0;
    for (size_t i = 0; i < count; i++)
        for (const Arc *arc = arcs_of(c, walk, before[i]); arc; arc = arc->next)
            if (arc->test && !arc->test->is_place && passes(c, arc->test, MIN(walk->place, next)))
                regex_walk_enter(c, walk, arc->to);
    walk->place = next;
    return walk->count;
}

void regex_allow_starts(RegexChooser *c, const Part *part, uint32_t from, size_t start, size_t end) {
    Walk walk = regex_walk_begin(c, part->exit, (Walk){BACKWARD, from, part->entry, end, start, 0});
    memset(c->allowed + (start - c->groups[0]), 0, end - start + 1);
    do
        c->allowed[walk.place - c->groups[0]] = regex_walk_is_at_goal(c, &walk);
    while (regex_walk_step(c, &walk));
}
