#include "engine/vectors.h"

#include "tablecache/segment.h"

#include <math.h>

enum { CACHED_TEXTS = 1 << 14 };

static size_t stored_count(const Vector *vector) {
    return vector->is_constant ? 1 : vector->length;
}

Vector vectors_null(Arena *arena, Type type, size_t length) {
    return vector_constant(arena, &(Value){.type = type, .is_null = true}, length);
}

Vector vectors_of_mask(const uint8_t *values, const uint8_t *nulls, size_t length) {
    return (Vector){
        .type = TYPE_BOOL, .storage = STORAGE_U8, .length = length, .data = (void *)values, .nulls = (uint8_t *)nulls};
}

Vector vectors_of_ordinals(Arena *arena, const Vector *like, const uint32_t *ordinals, size_t length) {
    Vector vector = {.type = like->type,
                     .storage = STORAGE_U32,
                     .scale = like->scale,
                     .has_bounds = true,
                     .length = length,
                     .data = (void *)ordinals,
                     .base = like->least,
                     .least = like->least,
                     .greatest = like->greatest,
                     .dictionary = like->dictionary};
    if (like->dictionary) {
        vector.data = (void *)vectors_ordinals(arena, &vector, 0);
        vector.base = 0;
    } else if (like->type == TYPE_BOOL) {
        uint8_t *values = arena_alloc(arena, length);
        for (size_t i = 0; i < length; i++)
            values[i] = ordinals[i] + vector.base;
        return vectors_of_mask(values, NULL, length);
    }
    return vector;
}

Vector vectors_slice(const Vector *vector, size_t first, size_t count) {
    Vector slice = *vector;
    slice.length = count;
    if (first && !vector->is_constant) {
        slice.data = (char *)vector->data + first * storage_width(vector->storage);
        slice.nulls = vector->nulls ? vector->nulls + first : NULL;
    }
    return slice;
}

static void *gather_elements(Arena *arena, Storage storage, const void *data, const uint32_t *rows, size_t count) {
    void *gathered = arena_alloc(arena, count * storage_width(storage));
    WITH_ELEMENTS(storage,
                  for (size_t i = 0; i < count; i++)((Element *)gathered)[i] = ((const Element *)data)[rows[i]])
    return gathered;
}

/* The bytes of a chunk's texts lie all over a large vector's. Asking for them together lets the misses overlap. */
static void fetch_texts(const Text *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(texts[i].bytes, 0, 2);
        if (texts[i].length)
            __builtin_prefetch(texts[i].bytes + texts[i].length - 1, 0, 2);
    }
}

Vector vectors_gather(Arena *arena, const Vector *vector, const uint32_t *rows, size_t count, bool has_gaps) {
    Vector result = *vector;
    result.length = count;
    if (vector->is_constant && (!has_gaps || vectors_is_null_constant(vector)))
        return result;
    const uint8_t *gaps = has_gaps ? mask_of_equal(arena, rows, NO_ROW, count) : NULL;
    if (vector->is_constant) {
        result = vectors_expand(arena, &result);
    } else {
        if (gaps)
            rows = mask_replace(arena, gaps, rows, 0, count);
        result.data = gather_elements(arena, vector->storage, vector->data, rows, count);
        if (vector->storage == STORAGE_TEXT && vector->length > CACHED_TEXTS && count <= ZONE_ROWS)
            fetch_texts(result.data, count);
        if (vector->nulls)
            result.nulls = gather_elements(arena, STORAGE_U8, vector->nulls, rows, count);
    }
    result.nulls = (uint8_t *)mask_either(arena, result.nulls, gaps, count);
    return result;
}

VECTORISED Vector vectors_expand(Arena *arena, const Vector *vector) {
    Vector result = *vector;
    if (!vector->is_constant)
        return result;
    size_t count = vector->length;
    result.is_constant = false;
    result.nulls = vectors_is_null_constant(vector) ? mask_filled(arena, true, count) : NULL;
    result.data = arena_alloc(arena, count * storage_width(vector->storage));
    WITH_ELEMENTS(vector->storage, Element value = *(const Element *)vector->data, *elements = result.data;
                  for (size_t i = 0; i < count; i++) elements[i] = value)
    return result;
}

Vector vectors_decode(Arena *arena, const Vector *vector) {
    if (!vector->dictionary)
        return *vector;
    Vector codes = *vector;
    size_t count = codes.length = stored_count(vector);
    Vector result =
        vectors_gather(arena, &vector->dictionary->values, vectors_ordinals(arena, &codes, 0), count, false);
    result.nulls = (uint8_t *)mask_either(arena, result.nulls, vector->nulls, count);
    result.is_constant = vector->is_constant;
    result.length = vector->length;
    return result;
}

Vector vectors_flatten(Arena *arena, const Vector *vector) {
    Vector result = vectors_decode(arena, vector);
    if (result.storage >= STORAGE_I64 || result.type == TYPE_BOOL)
        return result;
    result.has_bounds = vectors_bounds(&result, &result.least, &result.greatest);
    Vector stored = vectors_slice(&result, 0, stored_count(&result));
    result.data = (void *)vectors_words(arena, &stored);
    result.storage = STORAGE_I64;
    result.base = 0;
    return result;
}

Vector vectors_widen(Arena *arena, const Vector *vector) {
    Vector result = *vector;
    if (vector->storage == STORAGE_I128)
        return result;
    size_t count = stored_count(vector);
    Int128 *units = BUFFER(arena, Int128, count);
    for (size_t i = 0; i < count; i++)
        units[i] = ((const int64_t *)vector->data)[i];
    result.data = units;
    result.storage = STORAGE_I128;
    result.has_bounds = false;
    return result;
}

static bool rescale_in_64_bits(Arena *arena, Vector *vector, int64_t factor) {
    size_t count = stored_count(vector);
    const int64_t *units = vector->data;
    int64_t *scaled = BUFFER(arena, int64_t, count);
    bool overflows = false;
    for (size_t i = 0; i < count; i++)
        overflows |= __builtin_mul_overflow(units[i], factor, &scaled[i]);
    if (overflows)
        return false;
    vector->data = scaled;
    int64_t least = 0, greatest = 0;
    vector->has_bounds = vector->has_bounds && !__builtin_mul_overflow(vector->least, factor, &least) &&
                         !__builtin_mul_overflow(vector->greatest, factor, &greatest);
    vector->least = least;
    vector->greatest = greatest;
    return true;
}

Vector vectors_rescale(Arena *arena, const Vector *vector, unsigned scale) {
    Vector result = *vector;
    if (scale == vector->scale)
        return result;
    result.scale = scale;
    Int128 factor = decimal_power(scale - vector->scale), too_many = decimal_power(DECIMAL_DIGITS);
    if (vector->storage == STORAGE_I64 && factor <= INT64_MAX && rescale_in_64_bits(arena, &result, (int64_t)factor))
        return result;
    result = vectors_widen(arena, &result);
    size_t count = stored_count(vector);
    const Int128 *units = result.data;
    Int128 *scaled = result.data = BUFFER(arena, Int128, count), limit = too_many / factor;
    for (size_t i = 0; i < count; i++) {
        Int128 value = vector->nulls && vector->nulls[i] ? 0 : units[i];
        scaled[i] = value >= limit ? too_many : value <= -limit ? -too_many : value * factor;
    }
    return result;
}

bool vectors_check_digits(const Vector *vector, Error *error) {
    for (size_t i = 0; vector->storage == STORAGE_I128 && i < stored_count(vector); i++) {
        if (decimal_fits(((const Int128 *)vector->data)[i]))
            continue;
        error_set(error, ERROR_VALUE, "a decimal does not fit in %d digits beside one with %d after the point",
                  DECIMAL_DIGITS, vector->scale);
        return error_hint(error, "round the values, or cast them to FLOAT");
    }
    return true;
}

void vectors_align(Arena *arena, Vector *a, Vector *b) {
    *a = vectors_flatten(arena, a);
    *b = vectors_flatten(arena, b);
    if (a->type != TYPE_DECIMAL)
        return;
    unsigned scale = MAX(a->scale, b->scale);
    *a = vectors_rescale(arena, a, scale);
    *b = vectors_rescale(arena, b, scale);
    if (a->storage != b->storage) {
        *a = vectors_widen(arena, a);
        *b = vectors_widen(arena, b);
    }
}

Vector vectors_keep(Arena *arena, const Vector *vector) {
    Vector copy = *vector;
    size_t count = stored_count(vector);
    copy.data = arena_copy(arena, vector->data, count * storage_width(vector->storage));
    copy.nulls = vector->nulls ? arena_copy(arena, vector->nulls, count) : NULL;
    Text *texts = copy.data;
    for (size_t i = 0; vector->storage == STORAGE_TEXT && i < count; i++)
        texts[i].bytes = arena_copy(arena, texts[i].bytes, texts[i].length);
    return copy;
}

static bool may_use_null_code(const Vector *vector) {
    const Dictionary *dictionary = vector->dictionary;
    return dictionary && dictionary->null_code != NO_CODE &&
           (!vector->has_bounds ||
            (vector->least <= dictionary->null_code && dictionary->null_code <= vector->greatest));
}

bool vectors_may_hold_null(const Vector *vector) {
    return vector->is_constant ? vectors_is_null_constant(vector) : vector->nulls || may_use_null_code(vector);
}

bool vectors_has_sorted_codes(const Vector *vector) {
    int64_t least, greatest;
    return vector->dictionary && vectors_bounds(vector, &least, &greatest) &&
           greatest < (int64_t)vector->dictionary->sorted_count;
}

bool vectors_bounds(const Vector *vector, int64_t *least, int64_t *greatest) {
    if (!storage_is_integer(vector->storage))
        return false;
    *least = vector->has_bounds ? vector->least : vector->base;
    if (vector->has_bounds)
        *greatest = vector->greatest;
    else if (vector->dictionary)
        *greatest = (int64_t)MAX(vector->dictionary->values.length, 1) - 1;
    else if (vector->type == TYPE_BOOL)
        *greatest = 1;
    else if (vector->storage == STORAGE_I64)
        return false;
    else if (__builtin_add_overflow(vector->base, (INT64_C(1) << 8 * storage_width(vector->storage)) - 1, greatest))
        *greatest = INT64_MAX;
    return true;
}

VECTORISED void vectors_measure(Vector *vector) {
    size_t count = stored_count(vector);
    if (!storage_is_integer(vector->storage) || !count)
        return;
    WITH_INTEGERS(vector->storage, {
        const Element *elements = vector->data;
        Element least = elements[0], greatest = least;
        for (size_t i = 0; i < count; i++) {
            least = MIN(least, elements[i]);
            greatest = MAX(greatest, elements[i]);
        }
        vector->least = vector->base + least;
        vector->greatest = vector->base + greatest;
    })
    vector->has_bounds = true;
}

int64_t vectors_element(const Vector *vector, size_t row) {
    int64_t element = 0;
    WITH_INTEGERS(vector->storage, element = ((const Element *)vector->data)[row])
    return vector->base + element;
}

VECTORISED const uint8_t *vectors_nulls(Arena *arena, const Vector *vector) {
    if (!may_use_null_code(vector))
        return vector->nulls;
    size_t count = vector->length;
    uint32_t null_code = vector->dictionary->null_code;
    uint8_t *nulls = arena_alloc(arena, count);
    WITH_INTEGERS(vector->storage, const Element *codes = vector->data;
                  for (size_t i = 0; i < count; i++) nulls[i] = (uint32_t)codes[i] == null_code)
    return mask_either(arena, nulls, vector->nulls, count);
}

VECTORISED const uint32_t *vectors_ordinals(Arena *arena, const Vector *vector, int64_t least) {
    uint32_t shift = (uint32_t)vector->base - (uint32_t)least;
    if (vector->storage == STORAGE_U32 && !shift)
        return vector->data;
    size_t count = vector->length;
    uint32_t *ordinals = BUFFER(arena, uint32_t, count);
    WITH_INTEGERS(vector->storage, const Element *elements = vector->data;
                  for (size_t i = 0; i < count; i++) ordinals[i] = (uint32_t)elements[i] + shift)
    return ordinals;
}

/* A negative double's bits count upwards as it falls. This turns them round, and undoes itself. */
ALWAYS_INLINE int64_t mirror_negatives(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

VECTORISED const int64_t *vectors_words(Arena *arena, const Vector *vector) {
    if (vector->storage == STORAGE_I64)
        return vector->data;
    size_t count = vector->length;
    int64_t *words = BUFFER(arena, int64_t, count), base = vector->base;
    if (vector->storage != STORAGE_F64) {
        WITH_INTEGERS(vector->storage, const Element *elements = vector->data;
                      for (size_t i = 0; i < count; i++) words[i] = base + elements[i])
        return words;
    }
    const double *reals = vector->data;
    for (size_t i = 0; i < count; i++) {
        double real = isnan(reals[i]) ? (double)NAN : reals[i] + 0.0; /* one NaN, and -0 + 0 is 0 */
        int64_t bits;
        memcpy(&bits, &real, sizeof bits);
        words[i] = mirror_negatives(bits);
    }
    return words;
}

double vectors_real_of_word(int64_t word) {
    int64_t bits = mirror_negatives(word);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

Vector vectors_of_words(Arena *arena, const Vector *like, int64_t *words, size_t length) {
    Vector vector = {.type = like->type, .storage = STORAGE_I64, .scale = like->scale, .length = length, .data = words};
    if (like->dictionary || like->type == TYPE_BOOL) {
        Vector form = {.type = like->type, .scale = like->scale, .dictionary = like->dictionary};
        vector = vectors_of_ordinals(arena, &form, vectors_ordinals(arena, &vector, 0), length);
    } else if (like->type == TYPE_FLOAT) {
        vector = vector_new(arena, TYPE_FLOAT, length);
        for (size_t i = 0; i < length; i++)
            ((double *)vector.data)[i] = vectors_real_of_word(words[i]);
    }
    vectors_measure(&vector);
    return vector;
}

int vectors_compare_rows(const Vector *vector, size_t a, size_t b) {
    if (vector->storage == STORAGE_TEXT)
        return text_compare(((const Text *)vector->data)[a], ((const Text *)vector->data)[b]);
    Vector values = *vector;
    values.nulls = NULL;
    Value first = vector_get(&values, a), second = vector_get(&values, b);
    return value_compare(&first, &second);
}

static int compare_listed_rows(const void *a, const void *b, void *vector) {
    return vectors_compare_rows(vector, *(const uint32_t *)a, *(const uint32_t *)b);
}

void vectors_sort_rows(const Vector *vector, uint32_t *rows, size_t count) {
    qsort_r(rows, count, sizeof *rows, compare_listed_rows, (void *)vector);
}
