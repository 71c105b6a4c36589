/* Each key becomes an unsigned integer that sorts as it does, in as few bits as its values need. These are packed into
 * words, and the rows are sorted by the first word, ties by the second, and so on. */
#pragma once

#include "engine/relation.h"

/* Starts with just the first two set. */
typedef struct {
    Arena *arena;
    size_t row_count;
    LIST(uint64_t *) words; /* each by row */
    unsigned used_bits;     /* of the last */
    size_t prefix_words;
    unsigned bits_after_prefix; /* in the last of those */
} Ordering;

/* How a row differs from the one before it. */
enum { BREAK_NONE, BREAK_IN_REST, BREAK_IN_PREFIX };

/* Takes only the direction from `key`. This and ordering_sort clear the interim arena. */
bool ordering_add_key(Worker *worker, Ordering *ordering, SortKey key, const Vector *values);
/* The keys so far are the prefix. */
void ordering_end_prefix(Ordering *ordering);
/* At least the first `wanted` rows, in order. NULL on failure. `breaks` is NULL, or a zero for each row to fill in. */
const uint32_t *ordering_sort(Worker *worker, const Ordering *ordering, size_t wanted, uint8_t *breaks);

/* Integers that compare as the values do. Those under a NULL mean nothing, and nor do any once the flag is set. */
const int64_t *ordering_words(Arena *arena, const Vector *key, const atomic_bool *cancelled);
/* The same for two vectors of one type, which then compare with each other too. */
bool ordering_words_of_both(Worker *worker, const Vector sides[2], const int64_t *words[2]);
/* Leaves codes alone if they sort as their values do. */
Vector ordering_comparable(Arena *arena, const Vector *key);
/* Of a comparable vector: integers that never descend as the values ascend, but may tie where those differ. */
const int64_t *ordering_rough_words(Arena *arena, const Vector *vector);
