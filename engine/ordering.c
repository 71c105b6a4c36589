#include "engine/ordering.h"

#include "base/cancellation.h"
#include "engine/concatenate.h"

enum { FEW_ROWS = 32, RADIX_BITS = 8, RADIX_ROWS = 256, ROWS_SORTED_AT_ONCE = 1 << 14 };

#define SIGN_BIT (UINT64_C(1) << 63)

static bool is_wide(const Vector *vector) {
    return vector->storage == STORAGE_TEXT || vector->storage == STORAGE_I128;
}

Vector ordering_comparable(Arena *arena, const Vector *key) {
    Vector vector = vectors_expand(arena, key);
    return vectors_has_sorted_codes(&vector) ? vector : vectors_decode(arena, &vector);
}

const int64_t *ordering_rough_words(Arena *arena, const Vector *vector) {
    if (!is_wide(vector))
        return vectors_words(arena, vector);
    int64_t *words = BUFFER(arena, int64_t, vector->length);
    for (size_t i = 0; i < vector->length; i++) {
        if (vector->storage == STORAGE_I128) {
            words[i] = (int64_t)CLAMP(((const Int128 *)vector->data)[i], INT64_MIN, INT64_MAX);
            continue;
        }
        Text text = ((const Text *)vector->data)[i];
        uint64_t prefix = 0;
        if (text.length)
            memcpy(&prefix, text.bytes, MIN(text.length, sizeof prefix));
        words[i] = (int64_t)(GUINT64_FROM_BE(prefix) ^ SIGN_BIT);
    }
    return words;
}

/* A merge sort, since qsort cannot be stopped. Once the flag is set, `rows` may repeat some and lack others. */
static void merge_sort(const Vector *vector, uint32_t *rows, uint32_t *spare, size_t count,
                       const atomic_bool *cancelled) {
    if (is_cancelled(cancelled))
        return;
    if (count <= ROWS_SORTED_AT_ONCE) {
        vectors_sort_rows(vector, rows, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(vector, rows, spare, half, cancelled);
    merge_sort(vector, rows + half, spare, count - half, cancelled);
    memcpy(spare, rows, half * sizeof *rows);
    for (size_t left = 0, right = half; left < half && !is_cancelled(cancelled);) {
        uint32_t *next = &rows[left + right - half];
        *next =
            right < count && vectors_compare_rows(vector, rows[right], spare[left]) < 0 ? rows[right++] : spare[left++];
    }
}

/* Each row's place among the distinct values of a flat vector. */
static uint32_t *ranks(Arena *arena, const Vector *vector, const atomic_bool *cancelled) {
    uint32_t *order = rows_ascending(arena, 0, vector->length), *rank = BUFFER(arena, uint32_t, vector->length);
    merge_sort(vector, order, rank, vector->length, cancelled);
    for (size_t i = 0; i < vector->length; i++) {
        if (is_cancelled(cancelled))
            return memset(rank, 0, vector->length * sizeof *rank);
        rank[order[i]] = i ? rank[order[i - 1]] + (vectors_compare_rows(vector, order[i - 1], order[i]) != 0) : 0;
    }
    return rank;
}

const int64_t *ordering_words(Arena *arena, const Vector *key, const atomic_bool *cancelled) {
    Vector ranked = {.type = TYPE_INT, .storage = STORAGE_U32, .length = key->length};
    const Dictionary *dictionary = key->dictionary;
    if (dictionary && !vectors_has_sorted_codes(key) && dictionary->values.length < key->length) {
        ranked.data = (void *)rows_pick(arena, ranks(arena, &dictionary->values, cancelled),
                                        vectors_ordinals(arena, key, 0), key->length);
        return vectors_words(arena, &ranked);
    }
    Vector vector = ordering_comparable(arena, key);
    if (!is_wide(&vector))
        return vectors_words(arena, &vector);
    ranked.data = ranks(arena, &vector, cancelled);
    return vectors_words(arena, &ranked);
}

typedef struct {
    uint64_t word;
    uint32_t row;
} Entry;

/* Makes room for a field below those so far. */
static uint64_t *word_with_room(Ordering *ordering, unsigned bits) {
    if (!ordering->words.count || ordering->used_bits + bits > 64) {
        LIST_PUSH(ordering->arena, ordering->words, ARENA_ARRAY(ordering->arena, uint64_t, ordering->row_count));
        ordering->used_bits = 0;
    }
    ordering->used_bits += bits;
    ordering->bits_after_prefix += ordering->words.count == ordering->prefix_words ? bits : 0;
    return ordering->words.items[ordering->words.count - 1];
}

VECTORISED static void pack_key(Arena *arena, Ordering *ordering, const SortKey *key, const Vector *values,
                                const atomic_bool *cancelled) {
    size_t count = ordering->row_count;
    if (values->is_constant)
        return;
    const uint8_t *nulls = vectors_nulls(arena, values);
    if (nulls) {
        uint64_t *words = word_with_room(ordering, 1), flip = key->nulls_first;
        for (size_t i = 0; i < count; i++)
            words[i] = words[i] << 1 | (nulls[i] ^ flip);
    }
    const int64_t *exact = ordering_words(arena, values, cancelled);
    Vector measured = {.storage = STORAGE_I64, .length = count, .data = (void *)exact};
    vectors_measure(&measured);
    uint64_t least = measured.least, greatest = measured.greatest;
    unsigned bits = bits_to_hold(greatest - least);
    if (!bits)
        return;
    uint64_t *words = word_with_room(ordering, bits);
    bool descends = key->descending;
    for (size_t i = 0; i < count; i++) {
        uint64_t field = descends ? greatest - (uint64_t)exact[i] : (uint64_t)exact[i] - least;
        words[i] = words[i] << bits % 64 | (nulls && nulls[i] ? 0 : field);
    }
}

static void insertion_sort(Entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Entry entry = entries[i];
        size_t place = i;
        for (; place && entries[place - 1].word > entry.word; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
}

/* Stable, from the highest bits that differ down. */
static void radix_sort(Entry *entries, Entry *spare, size_t count, const atomic_bool *cancelled) {
    if (count <= FEW_ROWS) {
        insertion_sort(entries, count);
        return;
    }
    if (is_cancelled(cancelled))
        return;
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= entries[i].word ^ entries[0].word;
        is_sorted &= entries[i - 1].word <= entries[i].word;
    }
    if (is_sorted)
        return;
    unsigned digit_bits = count < RADIX_ROWS ? RADIX_BITS - 2 : RADIX_BITS, digit_count = 1U << digit_bits;
    unsigned shift = MAX(bits_to_hold(differing), digit_bits) - digit_bits;
    uint32_t ends[1 << RADIX_BITS] = {0};
    for (size_t i = 0; i < count; i++)
        ends[entries[i].word >> shift & (digit_count - 1)]++;
    for (uint32_t digit = 0, start = 0; digit < digit_count; digit++) {
        start += ends[digit];
        ends[digit] = start - ends[digit];
    }
    for (size_t i = 0; i < count; i++)
        spare[ends[entries[i].word >> shift & (digit_count - 1)]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (uint32_t digit = 0, start = 0; shift && digit < digit_count; start = ends[digit++])
        if (ends[digit] - start > 1)
            radix_sort(entries + start, spare, ends[digit] - start, cancelled);
}

/* What two rows differ in, given how they differ in the first word that is not the same. */
static uint8_t break_for(const Ordering *ordering, size_t word, uint64_t differing) {
    bool is_in_prefix = word + 1 < ordering->prefix_words ||
                        (word + 1 == ordering->prefix_words && differing >> ordering->bits_after_prefix);
    return is_in_prefix ? BREAK_IN_PREFIX : BREAK_IN_REST;
}

/* `breaks` lies beside `entries`, or is NULL. */
static void sort_entries(const Ordering *ordering, Entry *entries, Entry *spare, uint8_t *breaks, size_t count,
                         size_t word, const atomic_bool *cancelled) {
    if (is_cancelled(cancelled))
        return;
    const uint64_t *words = ordering->words.items[word];
    bool is_last = word + 1 == ordering->words.count;
    for (size_t i = 0; i < count; i++)
        entries[i].word = words[entries[i].row];
    radix_sort(entries, spare, count, cancelled);
    for (size_t first = 0, end = 0; (breaks || !is_last) && first < count && !is_cancelled(cancelled); first = end) {
        while (end < count && entries[end].word == entries[first].word)
            end++;
        if (breaks && end < count)
            breaks[end] = break_for(ordering, word, entries[first].word ^ entries[end].word);
        if (end - first > 1 && !is_last)
            sort_entries(ordering, entries + first, spare, breaks ? breaks + first : NULL, end - first, word + 1,
                         cancelled);
    }
}

bool ordering_add_key(Worker *worker, Ordering *ordering, SortKey key, const Vector *values) {
    if (!worker_may_use(worker, ordering->row_count * 2 * sizeof(int64_t)))
        return false;
    pack_key(worker->interim, ordering, &key, values, worker->run->job->cancelled);
    worker_clear_interim(worker);
    return worker_may_use(worker, 0);
}

void ordering_end_prefix(Ordering *ordering) {
    ordering->prefix_words = ordering->words.count;
}

const uint32_t *ordering_sort(Worker *worker, const Ordering *ordering, size_t wanted, uint8_t *breaks) {
    size_t count = ordering->row_count;
    uint32_t *sorted = rows_ascending(ordering->arena, 0, count);
    if (!ordering->words.count)
        return sorted;
    if (!worker_may_use(worker, count * 2 * sizeof(Entry)))
        return NULL;
    Entry *entries = BUFFER(worker->interim, Entry, count);
    for (size_t i = 0; i < count; i++)
        entries[i].row = i;
    sort_entries(ordering, entries, BUFFER(worker->interim, Entry, count), breaks, count, 0,
                 worker->run->job->cancelled);
    if (!worker_may_use(worker, 0))
        return NULL;
    for (size_t i = 0; i < wanted; i++)
        sorted[i] = entries[i].row;
    worker_clear_interim(worker);
    return sorted;
}

bool ordering_words_of_both(Worker *worker, const Vector sides[2], const int64_t *words[2]) {
    Vector both;
    if (!worker_may_use(worker, (sides[0].length + sides[1].length) * 3 * sizeof(int64_t)) ||
        !vectors_concatenate(worker->arena, sides[0].type, sides, 2, &both, worker->error))
        return false;
    words[0] = ordering_words(worker->arena, &both, worker->run->job->cancelled);
    words[1] = words[0] + sides[0].length;
    return worker_may_use(worker, 0);
}
