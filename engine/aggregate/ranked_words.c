/* Each round cuts the words' range into equal buckets, and keeps just the bucket that holds the rank. */
#include "engine/aggregate/ranked_words.h"

enum { MOST_BUCKET_BITS = 10 };

typedef struct {
    int64_t least, greatest;
} Bounds;

VECTORISED static Bounds bounds_of(const int64_t *words, size_t count) {
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, words[i]);
        greatest = MAX(greatest, words[i]);
    }
    return (Bounds){least, greatest};
}

/* `otherwise` must be no less than any word. */
VECTORISED static int64_t least_above(const int64_t *words, size_t count, int64_t limit, int64_t otherwise) {
    int64_t least = otherwise;
    for (size_t i = 0; i < count; i++) {
        int64_t word = words[i] > limit ? words[i] : otherwise;
        least = MIN(least, word);
    }
    return least;
}

void ranked_words_around(Arena *scratch, RankedWords ranked, int64_t rank, int64_t around[2]) {
    RankedWords left = ranked;
    Bounds all = bounds_of(left.words, left.count), bounds = all;
    int64_t *words = NULL, *weights = NULL, totals[1 << MOST_BUCKET_BITS], weight = INT64_MAX;
    while (bounds.least < bounds.greatest) {
        uint64_t least = bounds.least;
        unsigned range_bits = bits_to_hold(bounds.greatest - least);
        unsigned most_bits = MIN(bits_to_hold(left.count), MOST_BUCKET_BITS);
        unsigned shift = range_bits > most_bits ? range_bits - most_bits : 0;
        memset(totals, 0, sizeof *totals << most_bits);
        for (size_t i = 0; i < left.count; i++)
            totals[(left.words[i] - least) >> shift] += left.weights[i];
        size_t bucket = 0, kept = 0;
        for (; rank >= totals[bucket]; bucket++)
            rank -= totals[bucket];
        weight = totals[bucket];
        if (!words) {
            /* The loop writes one past those that it keeps. */
            size_t room = MIN(left.count, (size_t)weight) + 1;
            words = BUFFER(scratch, int64_t, room);
            weights = BUFFER(scratch, int64_t, room);
        }
        for (size_t i = 0; i < left.count; i++) {
            words[kept] = left.words[i];
            weights[kept] = left.weights[i];
            kept += (words[kept] - least) >> shift == bucket;
        }
        left = (RankedWords){words, weights, kept};
        bounds = bounds_of(words, kept);
    }
    around[0] = bounds.least;
    around[1] = rank + 1 < weight ? around[0] : least_above(ranked.words, ranked.count, around[0], all.greatest);
}
