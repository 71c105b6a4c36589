/* Moves vectors from form to form. A result may borrow from the argument.
 *
 * Inside the engine, and unlike base/vector.h, a coded vector may have `nulls` too, since the padding of an outer join
 * has no code. `base` is 0 unless the vector is packed, and `scale` is set whatever the form. */
#pragma once

#include "engine/masks.h"

Vector vectors_null(Arena *arena, Type type, size_t length);
/* A BOOL vector over two masks. */
Vector vectors_of_mask(const uint8_t *values, const uint8_t *nulls, size_t length);
/* Packed U32, or coded if there is a dictionary: each element is `least` + an ordinal, and at most `greatest`. */
Vector vectors_of_ordinals(Arena *arena, const Vector *like, const uint32_t *ordinals, size_t length);

Vector vectors_slice(const Vector *vector, size_t first, size_t count);
/* Keeps the form. With `has_gaps`, NO_ROW gives NULL. */
Vector vectors_gather(Arena *arena, const Vector *vector, const uint32_t *rows, size_t count, bool has_gaps);
/* Not constant. */
Vector vectors_expand(Arena *arena, const Vector *vector);
/* Not coded. */
Vector vectors_decode(Arena *arena, const Vector *vector);
/* Flat, or constant. */
Vector vectors_flatten(Arena *arena, const Vector *vector);
/* Of a flat DECIMAL: as I128. */
Vector vectors_widen(Arena *arena, const Vector *vector);
/* Of a flat DECIMAL: at a scale that is no smaller. A value that no longer fits becomes ±10^38, which compares rightly
 * with all that do, and fails vectors_check_digits. */
Vector vectors_rescale(Arena *arena, const Vector *vector, unsigned scale);
bool vectors_check_digits(const Vector *vector, Error *error);
/* Flattens both, to one scale and storage. */
void vectors_align(Arena *arena, Vector *a, Vector *b);
/* A copy that borrows nothing but its dictionary. */
Vector vectors_keep(Arena *arena, const Vector *vector);

static inline bool vectors_is_null_constant(const Vector *vector) {
    return vector->is_constant && vector->nulls && vector->nulls[0];
}

/* Vectors that are not coded share one that no dictionary has. */
static inline uint64_t vectors_lineage(const Vector *vector) {
    return vector->dictionary ? vector->dictionary->lineage : UINT64_MAX;
}

bool vectors_may_hold_null(const Vector *vector);
/* Whether the codes that it uses compare as their values do. */
bool vectors_has_sorted_codes(const Vector *vector);
/* Of the codes or values of an integer storage; false if they may be anything. */
bool vectors_bounds(const Vector *vector, int64_t *least, int64_t *greatest);
/* Finds the bounds of an integer storage by looking. */
void vectors_measure(Vector *vector);
/* The code, or the value, in one row of an integer storage. */
int64_t vectors_element(const Vector *vector, size_t row);

/* The rest take no constant. */

/* The rows that are NULL, or NULL if none can be. */
const uint8_t *vectors_nulls(Arena *arena, const Vector *vector);
/* Each code or value less `least`, modulo 2^32. */
const uint32_t *vectors_ordinals(Arena *arena, const Vector *vector, int64_t least);
/* Each code or value; for a FLOAT, an integer that compares as it does. */
const int64_t *vectors_words(Arena *arena, const Vector *vector);
/* The way back, to the type, scale and dictionary of `like`. Takes over `words`. */
Vector vectors_of_words(Arena *arena, const Vector *like, int64_t *words, size_t length);
double vectors_real_of_word(int64_t word);
/* Of a flat vector, by what the rows hold, NULL or not. */
int vectors_compare_rows(const Vector *vector, size_t a, size_t b);
void vectors_sort_rows(const Vector *vector, uint32_t *rows, size_t count);
