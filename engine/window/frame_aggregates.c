/* A frame that only grows from the one before is added to. Any other is put together from a tree of partial results, so
 * nothing is ever subtracted, and no frame costs more than the logarithm of its width. */
#include "engine/window/frame_aggregates.h"

#include "engine/ordering.h"

enum { POSITION_BITS = 32 };

typedef union {
    Int128 exact; /* for the least and the greatest, a word above its position */
    double real;
} Partial;

typedef enum { ADD_EXACTLY, ADD_FLOATS, KEEP_LEAST } Combining;

typedef struct {
    Combining combining;
    const Vector *values;
    const int64_t *words; /* of the values, to keep the least of */
    int64_t flip;
    Partial nothing;
    Partial *tree; /* once it is needed; node i combines 2i and 2i + 1, and the leaves are the last half */
    bool has_overflowed;
} Partials;

ALWAYS_INLINE Partial leaf(const Partials *partials, size_t i) {
    const Vector *values = partials->values;
    if (values->nulls && values->nulls[i])
        return partials->nothing;
    if (partials->combining == KEEP_LEAST)
        return (Partial){(partials->words[i] ^ partials->flip) * ((Int128)1 << POSITION_BITS) + (Int128)i};
    if (partials->combining == ADD_FLOATS)
        return (Partial){.real = ((const double *)values->data)[i]};
    return (Partial){values->storage == STORAGE_I128 ? ((const Int128 *)values->data)[i]
                                                     : ((const int64_t *)values->data)[i]};
}

ALWAYS_INLINE Partial combine(Partials *partials, Partial a, Partial b) {
    if (partials->combining == ADD_FLOATS)
        a.real += b.real;
    else if (partials->combining == KEEP_LEAST)
        a.exact = MIN(a.exact, b.exact);
    else
        partials->has_overflowed |= __builtin_add_overflow(a.exact, b.exact, &a.exact);
    return a;
}

static void build_tree(Arena *arena, Partials *partials) {
    size_t count = partials->values->length;
    Partial *tree = partials->tree = BUFFER(arena, Partial, 2 * count);
    for (size_t i = 0; i < count; i++)
        tree[count + i] = leaf(partials, i);
    for (size_t node = count - 1; node; node--)
        tree[node] = combine(partials, tree[2 * node], tree[2 * node + 1]);
}

static Partial from_tree(Arena *arena, Partials *partials, size_t first, size_t end) {
    if (!partials->tree)
        build_tree(arena, partials);
    Partial *tree = partials->tree, total = partials->nothing;
    for (first += partials->values->length, end += partials->values->length; first < end; first /= 2, end /= 2) {
        if (first % 2)
            total = combine(partials, total, tree[first++]);
        if (end % 2)
            total = combine(partials, total, tree[--end]);
    }
    return total;
}

static bool total_frames(Worker *worker, Partials *partials, const Frames *frames, Partial *totals) {
    Partial total = partials->nothing;
    size_t first = 0, end = 0;
    for (size_t i = 0; i < partials->values->length; i++) {
        if (i % ZONE_ROWS == 0 && !worker_may_use(worker, 0))
            return false;
        size_t new_first = frames->edges[0][i], new_end = frames->edges[1][i];
        if (new_first >= end) {
            total = partials->nothing;
            end = new_first;
        } else if (new_first != first || new_end < end) {
            total = from_tree(worker->arena, partials, new_first, new_end);
            end = new_end;
        }
        for (first = new_first; end < new_end; end++)
            total = combine(partials, total, leaf(partials, end));
        totals[i] = total;
    }
    return true;
}

static Partials partials_of(Arena *arena, WindowFunction function, const Vector *values, const atomic_bool *cancelled) {
    if (function == WINDOW_SUM)
        return (Partials){values->type == TYPE_FLOAT ? ADD_FLOATS : ADD_EXACTLY, .values = values};
    return (Partials){KEEP_LEAST, values, ordering_words(arena, values, cancelled), function == WINDOW_MAX ? -1 : 0,
                      .nothing.exact = ((Int128)INT64_MAX + 1) * ((Int128)1 << POSITION_BITS)};
}

static Vector count_frames(Arena *arena, const Frames *frames, const uint8_t *nulls, size_t count) {
    Vector counts = vector_new(arena, TYPE_INT, count);
    uint32_t *nulls_before = nulls ? BUFFER(arena, uint32_t, count + 1) : NULL;
    for (size_t i = 0; nulls && i <= count; i++)
        nulls_before[i] = i ? nulls_before[i - 1] + nulls[i - 1] : 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = frames->edges[0][i], end = frames->edges[1][i];
        ((int64_t *)counts.data)[i] = (int64_t)(end - first - (nulls ? nulls_before[end] - nulls_before[first] : 0));
    }
    vectors_measure(&counts);
    return counts;
}

static Vector extremes(Arena *arena, const Vector *values, const Partial *totals, const int64_t *counts) {
    uint32_t *picks = BUFFER(arena, uint32_t, values->length);
    for (size_t i = 0; i < values->length; i++)
        picks[i] = counts[i] ? (uint32_t)totals[i].exact : NO_ROW;
    return vectors_gather(arena, values, picks, values->length, true);
}

static Vector sums(Arena *arena, const Vector *values, Partial *totals, const int64_t *counts) {
    Vector result = vector_new(arena, values->type, values->length);
    result.scale = values->scale;
    uint8_t *nulls = BUFFER(arena, uint8_t, result.length);
    for (size_t i = 0; i < result.length; i++)
        nulls[i] = !counts[i];
    result.nulls = memchr(nulls, 1, result.length) ? nulls : NULL;
    for (size_t i = 0; result.type == TYPE_FLOAT && i < result.length; i++)
        ((double *)result.data)[i] = totals[i].real;
    if (result.type == TYPE_DECIMAL)
        vector_set_units(&result, &totals->exact);
    return result;
}

bool frames_aggregate(Sorted *sorted, const Window *window, const Frames *frames, Vector *result) {
    Worker *worker = sorted->pass->binder.worker;
    Arena *arena = worker->arena;
    Vector values = {0};
    if ((window->arguments.count && !sorted_read(sorted, window->arguments.items[0], &values)) ||
        !worker_may_use(worker, sorted->count * (window->function == WINDOW_COUNT ? 1 : 5) * sizeof(Partial)))
        return false;
    *result = count_frames(arena, frames, values.nulls, sorted->count);
    if (window->function == WINDOW_COUNT)
        return true;
    Partials partials = partials_of(arena, window->function, &values, worker->run->job->cancelled);
    Partial *totals = BUFFER(arena, Partial, sorted->count);
    if (!total_frames(worker, &partials, frames, totals))
        return false;
    if (partials.has_overflowed)
        return error_set(worker->error, ERROR_VALUE, "a window's sum does not fit in %d digits", DECIMAL_DIGITS);
    *result = window->function == WINDOW_SUM ? sums(arena, &values, totals, result->data)
                                             : extremes(arena, &values, totals, result->data);
    return window->function != WINDOW_SUM || result->type != TYPE_DECIMAL ||
           vectors_check_digits(result, worker->error);
}
