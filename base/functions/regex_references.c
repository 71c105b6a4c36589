/* The choice for a pattern with a back-reference. A share that the states allow may prove wrong once a reference is
 * compared, and then the next is tried. As in PostgreSQL, a part that has been given its text shares that in one way
 * only: if what follows then fails, the part is given another text. */
#include "base/functions/regex_parts.h"
#include "base/functions/utf8.h"

enum { MOST_OFFERS = 1 << 20 };

/* A text for one turn of a part: a piece of a sequence, a round of a loop, or one of the alternatives. */
typedef struct {
    size_t turn, start, end;
} Offer;

typedef struct {
    RegexChooser *c;
    const RegexTrial *trial;
    GArray *offers; /* a stack, with the next to try on top */
    /* A few letters, as k and the kelvin sign, are alike to a reference and not to the states. Only then does it show
     * that PostgreSQL asks the states whether the rest of a sequence fits. */
    bool asks_about_rest;
} Sharer;

static const size_t *pair_of(const Sharer *s, unsigned group) {
    return &s->c->groups[2 * (size_t)group];
}

/* Its own, and all later ones. */
static void forget_groups(const Sharer *s, const Part *part) {
    for (size_t i = 2 * ((size_t)part->piece->groups_before + 1); i < 2 * s->trial->group_count; i++)
        s->c->groups[i] = NOWHERE;
}

/* Where one more copy of the group ends, or NOWHERE. */
static size_t after_copy(const Sharer *s, const size_t group[2], size_t place, size_t limit) {
    const char *text = s->c->text.bytes;
    size_t at = group[0];
    for (; at < group[1] && place < limit; at = g_utf8_next_char(text + at) - text) {
        gunichar wanted = g_utf8_get_char(text + at), found = g_utf8_get_char(text + place);
        if (wanted != found && !(s->trial->ignores_case && g_unichar_tolower(wanted) == g_unichar_tolower(found)))
            break;
        place = g_utf8_next_char(text + place) - text;
    }
    return regex_spend_steps(s->c, (at - group[0]) / 8 + 1) && at == group[1] ? place : NOWHERE;
}

/* The reference that is all there is to the part, if its group has taken part. */
static const RegexPiece *known_reference(const Sharer *s, const Part *part) {
    while ((part->kind == PART_SEQUENCE || part->kind == PART_ALTERNATIVES) && part->parts.count == 1)
        part = part->parts.items[0];
    return part->kind == PART_REFERENCE && *pair_of(s, part->piece->referent->group) != NOWHERE ? part->piece : NULL;
}

static void push(Sharer *s, Offer offer, size_t least_end) {
    s->c->has_failed |= s->offers->len == MOST_OFFERS;
    if (offer.end >= least_end && !s->c->has_failed)
        g_array_append_val(s->offers, offer);
}

static void push_copies(Sharer *s, const RegexPiece *reference, Offer most, size_t least_end) {
    const size_t *group = pair_of(s, reference->referent->group);
    size_t place = most.start;
    for (uint32_t count = 0; place != NOWHERE; count++) {
        if (count >= reference->least || group[0] == group[1])
            push(s, (Offer){most.turn, most.start, place}, least_end);
        place = count == reference->most || group[0] == group[1] ? NOWHERE : after_copy(s, group, place, most.end);
    }
}

/* Each text that the part may match, from the start of `most` to between `least_end` and the end of `most`. */
static void push_offers(Sharer *s, const Part *part, Offer most, size_t least_end) {
    size_t first = s->offers->len;
    const RegexPiece *reference = known_reference(s, part);
    if (reference) {
        push_copies(s, reference, most, least_end);
    } else {
        Walk walk = regex_walk_through(s->c, part, most.start, most.end);
        do
            if (regex_walk_is_at_goal(s->c, &walk))
                push(s, (Offer){most.turn, most.start, walk.place}, least_end);
        while (regex_walk_step(s->c, &walk));
    }
    Offer *offers = (Offer *)s->offers->data;
    for (size_t last = s->offers->len; (part->traits & REGEX_SHORTER) && first + 1 < last; first++) {
        Offer swapped = offers[first];
        offers[first] = offers[--last];
        offers[last] = swapped;
    }
}

static bool pop(Sharer *s, size_t bottom, Offer *offer) {
    if (s->offers->len == bottom || !regex_spend_steps(s->c, 1))
        return false;
    *offer = g_array_index(s->offers, Offer, s->offers->len - 1);
    g_array_set_size(s->offers, s->offers->len - 1);
    return true;
}

static bool states_take(RegexChooser *c, const Part *part, uint32_t from, size_t start, size_t end) {
    Walk walk = regex_walk_begin(c, from, (Walk){FORWARD, part->exit, part->exit, start, end, 0});
    do
        if (regex_walk_is_at_goal(c, &walk) && walk.place == end)
            return true;
    while (regex_walk_step(c, &walk));
    return false;
}

static bool share(Sharer *s, const Part *part, size_t start, size_t end);

/* Offers the sequence's pieces their texts. It must reach `whole.end`; or, with `ends`, marks there each place up to
 * that at which it can end. */
static bool share_sequence(Sharer *s, const Part *sequence, Offer whole, uint8_t *ends) {
    size_t bottom = s->offers->len, last = sequence->parts.count - 1, least_end = ends ? 0 : whole.end;
    const Part *const *parts = (const Part *const *)sequence->parts.items;
    push_offers(s, parts[0], (Offer){0, whole.start, whole.end}, last ? 0 : least_end);
    for (Offer offer; pop(s, bottom, &offer);) {
        const Part *part = parts[offer.turn];
        size_t next = offer.turn + 1;
        forget_groups(s, part);
        bool asks = s->asks_about_rest && !ends && next <= last && !(next == last && known_reference(s, parts[last]));
        if ((asks && !states_take(s->c, sequence, part->exit, offer.end, whole.end)) ||
            !share(s, part, offer.start, offer.end))
            continue;
        if (next <= last)
            push_offers(s, parts[next], (Offer){next, offer.end, whole.end}, next == last ? least_end : 0);
        else if (ends)
            ends[offer.end - whole.start] = true;
        else
            return true;
    }
    return false;
}

/* Only the last round reaches the end, and another is empty only if the text is too short for the rounds to come. */
static bool is_round(const Sharer *s, const RegexPiece *repeat, Offer offer, size_t end) {
    size_t count = offer.turn + 1;
    if (offer.end == end)
        return count >= repeat->least;
    Text rest = text_from(text_before(s->c->text, end), offer.end);
    return count < repeat->most && (offer.end > offer.start ||
                                    (count < repeat->least && utf8_offset(rest, repeat->least - count) == rest.length));
}

static bool share_rounds(Sharer *s, const Part *loop, size_t start, size_t end) {
    const Part *atom = loop->parts.items[0];
    size_t bottom = s->offers->len;
    bool needs_none = start == end && !loop->piece->least;
    if (!needs_none || !(atom->traits & REGEX_SHORTER))
        push_offers(s, atom, (Offer){0, start, end}, 0);
    for (Offer offer; pop(s, bottom, &offer);) {
        forget_groups(s, atom);
        if (!is_round(s, loop->piece, offer, end) || !share(s, atom, offer.start, offer.end))
            continue;
        if (offer.end == end)
            return true;
        push_offers(s, atom, (Offer){offer.turn + 1, offer.end, end}, 0);
    }
    return needs_none;
}

static bool share_alternatives(Sharer *s, const Part *alternatives, size_t start, size_t end) {
    LIST_EACH(branch, alternatives->parts) {
        bool may_fit = alternatives->parts.count == 1 || known_reference(s, branch) ||
                       states_take(s->c, branch, branch->entry, start, end);
        if (may_fit && share(s, branch, start, end))
            return true;
    }
    return false;
}

/* Whether the part matches a text that it was offered. If not, none of its groups is set. */
static bool share(Sharer *s, const Part *part, size_t start, size_t end) {
    if (!(part->traits & HAS_REFERENCE)) {
        regex_set_groups(s->c, part, start, end);
        return true;
    }
    if (part->kind == PART_REFERENCE)
        return known_reference(s, part);
    size_t bottom = s->offers->len;
    bool matches = part->kind == PART_SEQUENCE ? share_sequence(s, part, (Offer){0, start, end}, NULL)
                   : part->kind == PART_LOOP   ? share_rounds(s, part, start, end)
                                               : share_alternatives(s, part, start, end);
    g_array_set_size(s->offers, bottom);
    if (!matches) {
        forget_groups(s, part);
    } else if (part->group) {
        s->c->groups[2 * (size_t)part->group] = start;
        s->c->groups[2 * (size_t)part->group + 1] = end;
    }
    return matches;
}

/* Where the branches can end, from the match's start. One pass finds them all, where to try each would take one each.
 */
static void mark_ends(Sharer *s, Offer most, uint8_t *ends) {
    LIST_EACH(branch, s->c->whole->parts) {
        size_t bottom = s->offers->len;
        if (branch->traits & HAS_REFERENCE)
            share_sequence(s, branch, most, ends);
        else
            push_offers(s, branch, most, 0);
        for (Offer offer; pop(s, bottom, &offer);)
            ends[offer.end - most.start] = true;
        forget_groups(s, s->c->whole);
    }
}

/* The preferred match that ends by `limit`. */
static bool choose_match(Sharer *s, size_t limit) {
    RegexChooser *c = s->c;
    size_t start = c->groups[0];
    push_offers(s, c->whole, (Offer){0, start, limit}, 0);
    if (!s->offers->len)
        return false;
    const Offer *offers = (const Offer *)s->offers->data;
    limit = MAX(offers[0].end, offers[s->offers->len - 1].end);
    size_t places = limit - start + 1;
    g_autoptr(GByteArray) marks = g_byte_array_sized_new(2 * places);
    uint8_t *ends = memset(marks->data, 0, places);
    c->allowed = ends + places;
    if (s->offers->len == 1)
        ends[limit - start] = true;
    else
        mark_ends(s, (Offer){0, start, limit}, ends);
    for (Offer offer; pop(s, 0, &offer);) {
        Text match = text_from(text_before(c->text, offer.end), start);
        if (!ends[match.length])
            continue;
        s->asks_about_rest = s->trial->ignores_case && utf8_length(match) < match.length;
        c->groups[1] = offer.end;
        if (share(s, c->whole, start, offer.end))
            return true;
    }
    return false;
}

/* PostgreSQL tries the starts up to where the states first finish, and then looks again from the next character. It
 * stops if that is the end of the text, and so may miss an empty match there. */
static bool reaches_end(RegexChooser *c, size_t from) {
    Walk walk = regex_walk_through(c, c->whole, from, c->text.length);
    while (walk.place < c->text.length && !c->has_failed) {
        bool looks_again = regex_walk_is_at_goal(c, &walk);
        walk.count *= !looks_again;
        regex_walk_step(c, &walk);
        if (looks_again && walk.place == c->text.length)
            return false;
        regex_walk_enter(c, &walk, c->whole->entry);
    }
    return true;
}

RegexVerdict regex_choose_referring(RegexChooser *c, const RegexTrial *trial) {
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(Offer));
    Sharer s = {.c = c, .trial = trial, .offers = offers};
    size_t length = trial->text.length, limit = c->whole->traits & REGEX_SHORTER ? trial->groups[1] : length;
    regex_walks_reset(c, trial->text, trial->most_steps, trial->cancelled);
    c->groups = trial->groups;
    forget_groups(&s, c->whole);
    bool matches = (c->groups[0] < length || reaches_end(c, trial->from)) &&
                   (choose_match(&s, limit) || (limit < length && choose_match(&s, length)));
    return c->has_failed ? REGEX_GIVES_UP : matches ? REGEX_MATCHES : REGEX_DIFFERS;
}
