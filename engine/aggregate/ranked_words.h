/* The integer at a given place in the order of many, in linear time whatever they are. */
#pragma once

#include "engine/kernel.h"

/* In no order. Each word counts as many times as its weight, which is positive. */
typedef struct {
    const int64_t *words, *weights;
    size_t count;
} RankedWords;

/* Writes the word at `rank`, counted from 0, and the one after it; for the last, that is itself. */
void ranked_words_around(Arena *scratch, RankedWords ranked, int64_t rank, int64_t around[2]);
