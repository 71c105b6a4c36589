/* Rows on their way up to a PLAN_COLLECT, with what tells their home rows apart. */
#pragma once

#include "compiler/compilation.h"

/* A sum or a weight. Rows that agree on `identity`, and where `column` is not NULL, stand for the same home rows. */
typedef struct {
    const Column *column;
    ColumnList identity;
} Share;

typedef struct {
    Plan *plan; /* NULL after a failure; its columns include every identity */
    LIST(Share) shares;
    bool is_raw; /* each row is one row of an input, so there is no identity yet */
} Stream;

static inline Carry carry_of(const Column *column) {
    return column->lineage->carry;
}

/* The share of this column, or NULL. */
const Share *stream_share(const Stream *stream, const Column *column);
/* Whether no home row of a sum is in two rows that agree on `known`. */
bool state_is_once(Compilation *compilation, const Plan *plan, const Column *state, ColumnList known);
/* The same, of rows that also agree on the share's identity. */
bool stream_counts_once(Compilation *compilation, const Stream *stream, const Share *share, ColumnList known);
/* Merges the rows that agree on the uncarried ones of `columns`, as far as that loses no identity. */
Stream stream_reduce(Compilation *compilation, Stream stream, ColumnList columns);
