/* Gets the slices of one SliceRead, from memory or from the store. */
#pragma once

#include "tablecache/slice.h"

typedef struct {
    const TableSchema *schema;
    Version version;
} TableVersion;

typedef struct {
    TableCache *cache;
    Arena *arena;  /* keeps the slices that are used */
    void *session; /* with the read's store */
    const atomic_bool *cancelled;
    size_t listed_bytes;        /* added to: of the slices of lists of roots */
    Version version;            /* set: the one that was read */
    LIST(TableVersion) parents; /* set: the versions by which a `root via` table was split */
    size_t hit_count;           /* set */
} Fetch;

/* Sets the read's segments, all at one version. */
bool fetch_segments(Fetch *fetch, SliceRead *read, Error *error);
