#include "engine/join/join_range.h"

#include "engine/join/join_bounds.h"
#include "engine/ordering.h"

#include <math.h>

enum { LONG_CHAIN = 16, BLOCK_ROWS = 16, LEAST_SAMPLE = 64 };

/* By row, the first row of its chain; or NULL if no chain is long. */
static uint32_t *heads_by_row(Arena *arena, const JoinIndex *index, size_t row_count) {
    uint32_t *heads = BUFFER(arena, uint32_t, row_count);
    size_t longest = 0;
    memset(heads, 0xff, row_count * sizeof *heads);
    /* Chains ascend, so a row that none has reached yet starts one. */
    for (uint32_t first = 0; first < row_count; first++) {
        size_t length = 0;
        for (uint32_t row = first; row != NO_ROW && heads[row] == NO_ROW; row = index->next[row], length++)
            heads[row] = first;
        longest = MAX(longest, length);
    }
    return longest > LONG_CHAIN ? heads : NULL;
}

/* NULL is no row. */
static bool read_waived(Arena *arena, Pass *pass, const Expr *waiver, const uint8_t **waived) {
    Vector bound;
    if (!pass_read(pass, expr_when(arena, expr_is_not_true(arena, waiver), expr_integer(arena, TYPE_INT, 1)), &bound))
        return false;
    bound = vectors_expand(arena, &bound);
    *waived = vectors_nulls(arena, &bound);
    return true;
}

/* Adds to `nulls`, by side, the rows that can pass with no other. */
static bool read_test(Worker *worker, const Side *const sides[2], Inequality inequality, RangeTest *test,
                      const uint8_t *nulls[2]) {
    Arena *arena = worker->arena;
    Vector values[2];
    const int64_t *words[2];
    const uint8_t *waived[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        Pass pass = pass_new(worker, &sides[side]->part, sides[side]->columns);
        if (!pass_read(&pass, inequality.exprs[side], &values[side]) ||
            (inequality.waivers[side] && !read_waived(arena, &pass, inequality.waivers[side], &waived[side])))
            return false;
        values[side] = vectors_expand(arena, &values[side]);
    }
    if (!ordering_words_of_both(worker, values, words))
        return false;
    int64_t flip = inequality.built_is_less ? 0 : -1;
    *test = (RangeTest){BUFFER(arena, int64_t, values[BUILT].length), BUFFER(arena, int64_t, values[PROBE].length)};
    for (size_t i = 0; i < values[BUILT].length; i++)
        test->built[i] = words[BUILT][i] ^ flip;
    for (size_t i = 0; i < values[PROBE].length; i++) {
        int64_t word = words[PROBE][i] ^ flip;
        test->probe[i] = word - (inequality.is_strict && word > INT64_MIN);
    }
    for (size_t side = 0; side < 2; side++) {
        const uint8_t *own_nulls = vectors_nulls(arena, &values[side]);
        int64_t *own = side == BUILT ? test->built : test->probe, passing = side == BUILT ? INT64_MIN : INT64_MAX;
        if (!waived[BUILT] && !waived[PROBE]) {
            nulls[side] = mask_either(arena, nulls[side], own_nulls, values[side].length);
            continue;
        }
        for (size_t i = 0; i < values[side].length; i++)
            own[i] = waived[side] && waived[side][i] ? passing : own_nulls && own_nulls[i] ? ~passing : own[i];
    }
    return true;
}

/* One row from each of so many equal stretches, and not the same one of each, since rows may come in cycles. */
static size_t sampled_row(size_t number, size_t sample_size, size_t row_count) {
    size_t first = number * row_count / sample_size, end = (number + 1) * row_count / sample_size;
    return first + ((number + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 32) % (end - first);
}

/* For each two of the tests, the later first, how many of a sample of pairs with equal keys pass both. The sample has
 * about as many pairs as there are rows, so it shows any excess that would cost more than reading the rows does. */
static bool count_passes(Worker *worker, const JoinIndex *index, const Side *const sides[2], const uint32_t *heads,
                         const uint8_t *const nulls[2], const RangeTest *tests, size_t test_count,
                         size_t passes[][MOST_INEQUALITIES]) {
    const size_t counts[] = {sides[BUILT]->part.row_count, sides[PROBE]->part.row_count};
    size_t size = LEAST_SAMPLE + (size_t)sqrt((double)(counts[BUILT] + counts[PROBE]));
    const size_t sizes[] = {MIN(size, counts[BUILT]), MIN(size, counts[PROBE])};
    uint32_t *rows = BUFFER(worker->arena, uint32_t, sizes[BUILT]);
    for (size_t b = 0; b < sizes[BUILT]; b++)
        rows[b] = sampled_row(b, sizes[BUILT], counts[BUILT]);
    for (size_t p = 0; p < sizes[PROBE]; p++) {
        size_t probing = sampled_row(p, sizes[PROBE], counts[PROBE]);
        uint32_t head = NO_ROW;
        if (!worker_next_chunk(worker))
            return false;
        if (!nulls[PROBE] || !nulls[PROBE][probing])
            join_index_probe(worker->scratch, index, probing, 1, &head);
        for (size_t b = 0; b < sizes[BUILT]; b++) {
            if (heads[rows[b]] != head || (nulls[BUILT] && nulls[BUILT][rows[b]]))
                continue;
            bool passed[MOST_INEQUALITIES];
            for (size_t t = 0; t < test_count; t++) {
                passed[t] = tests[t].built[rows[b]] <= tests[t].probe[probing];
                for (size_t earlier = 0; passed[t] && earlier < t; earlier++)
                    passes[t][earlier] += passed[earlier];
            }
        }
    }
    return true;
}

/* The two that fewest pairs pass; of equals, the first. A lone test stands for both. */
static void choose_tests(const RangeTest *tests, size_t count, size_t passes[][MOST_INEQUALITIES],
                         RangeTest chosen[2]) {
    size_t fewest = SIZE_MAX;
    chosen[0] = chosen[1] = tests[0];
    for (size_t t = 1; t < count; t++) {
        for (size_t earlier = 0; earlier < t; earlier++) {
            if (passes[t][earlier] >= fewest)
                continue;
            fewest = passes[t][earlier];
            chosen[0] = tests[earlier];
            chosen[1] = tests[t];
        }
    }
}

/* Rows with a NULL match nothing, and are left out. Returns how many stay. */
static size_t lay_out_chains(Arena *arena, RangeIndex *range, const uint32_t *sorted, const uint32_t *heads,
                             const uint8_t *nulls, size_t row_count) {
    uint32_t *rows = BUFFER(arena, uint32_t, row_count);
    size_t count = 0;
    range->chains = arena_zeroed(arena, row_count * sizeof *range->chains);
    for (size_t i = 0; i < row_count; i++) {
        uint32_t *chain = range->chains[heads[sorted[i]]];
        if (nulls && nulls[sorted[i]])
            continue;
        chain[0] = chain[1] ? chain[0] : count;
        rows[count++] = sorted[i];
        chain[1] = count;
    }
    for (size_t t = 0; t < 2; t++) {
        int64_t *by_position = BUFFER(arena, int64_t, count);
        for (size_t i = 0; i < count; i++)
            by_position[i] = range->tests[t].built[rows[i]];
        range->tests[t].built = by_position;
    }
    range->rows = rows;
    return count;
}

static void build_minima(Arena *arena, RangeIndex *range, size_t count) {
    for (range->leaf_count = 1; range->leaf_count * BLOCK_ROWS < count;)
        range->leaf_count *= 2;
    int64_t *minima = range->minima = BUFFER(arena, int64_t, 2 * range->leaf_count),
            *leaves = minima + range->leaf_count;
    for (size_t i = 0; i < range->leaf_count; i++)
        leaves[i] = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        leaves[i / BLOCK_ROWS] = MIN(leaves[i / BLOCK_ROWS], range->tests[1].built[i]);
    for (size_t node = range->leaf_count - 1; node; node--)
        minima[node] = MIN(minima[2 * node], minima[2 * node + 1]);
}

bool range_index_build(Worker *worker, const JoinIndex *index, const Side *built, const Side *probing,
                       ExprList residual, RangeIndex **range) {
    Arena *arena = worker->arena;
    const Side *const sides[] = {built, probing};
    size_t count = built->part.row_count;
    Inequality inequalities[MOST_INEQUALITIES];
    size_t inequality_count = index->next ? join_find_inequalities(arena, residual, sides, inequalities) : 0;
    size_t test_count = 0;
    uint32_t *heads = inequality_count ? heads_by_row(arena, index, count) : NULL;
    RangeTest tests[MOST_INEQUALITIES];
    const uint8_t *nulls[2] = {0};
    for (size_t i = 0; heads && i < inequality_count; i++) {
        /* A value that fails may belong to a row that is in no pair. */
        if (read_test(worker, sides, inequalities[i], &tests[test_count], nulls))
            test_count++;
        else if (worker->error->code != ERROR_VALUE)
            return false;
    }
    if (!test_count)
        return true;
    size_t passes[MOST_INEQUALITIES][MOST_INEQUALITIES] = {0};
    if (test_count > 2 && !count_passes(worker, index, sides, heads, nulls, tests, test_count, passes))
        return false;
    RangeIndex made = {0};
    choose_tests(tests, test_count, passes, made.tests);
    Vector keys[] = {{.type = TYPE_INT, .storage = STORAGE_U32, .length = count, .data = heads},
                     {.type = TYPE_INT, .storage = STORAGE_I64, .length = count, .data = made.tests[0].built}};
    Ordering ordering = {.arena = arena, .row_count = count};
    bool has_keys = ordering_add_key(worker, &ordering, (SortKey){0}, &keys[0]) &&
                    ordering_add_key(worker, &ordering, (SortKey){0}, &keys[1]);
    const uint32_t *sorted = has_keys ? ordering_sort(worker, &ordering, count, NULL) : NULL;
    if (!sorted || !worker_may_use(worker, count * 4 * sizeof(int64_t)))
        return false;
    made.probe_nulls = nulls[PROBE];
    build_minima(arena, &made, lay_out_chains(arena, &made, sorted, heads, nulls[BUILT], count));
    *range = arena_copy(arena, &made, sizeof made);
    return true;
}

RangeCursor range_first(const RangeIndex *range, size_t probing_row, uint32_t head) {
    if (head == NO_ROW || (range->probe_nulls && range->probe_nulls[probing_row]))
        return (RangeCursor){0};
    size_t first = range->chains[head][0], end = range->chains[head][1];
    for (int64_t most = range->tests[0].probe[probing_row]; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (range->tests[0].built[middle] <= most)
            first = middle + 1;
        else
            end = middle;
    }
    return (RangeCursor){range->chains[head][0], end, range->tests[1].probe[probing_row]};
}

/* The first position of the first block, from this one on, that holds a word of at most `most`. */
static size_t next_block(const RangeIndex *range, size_t block, int64_t most) {
    size_t node = range->leaf_count + block;
    while (range->minima[node] > most) {
        while (node % 2)
            node /= 2;
        if (!node++)
            return SIZE_MAX;
    }
    while (node < range->leaf_count)
        node = 2 * node + (range->minima[2 * node] > most);
    return (node - range->leaf_count) * BLOCK_ROWS;
}

uint32_t range_next(const RangeIndex *range, RangeCursor *cursor) {
    while (cursor->next < cursor->end) {
        size_t position = cursor->next++;
        if (range->tests[1].built[position] <= cursor->most)
            return range->rows[position];
        if (cursor->next % BLOCK_ROWS == 0 && cursor->next < cursor->end)
            cursor->next = next_block(range, cursor->next / BLOCK_ROWS, cursor->most);
    }
    return NO_ROW;
}
