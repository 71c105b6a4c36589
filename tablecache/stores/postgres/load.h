/* Loads rows in a snapshot that can be joined to the stream. */
#pragma once

#include "tablecache/stores/postgres/verdicts.h"

/* A load that failed is tried again after this many times as long as it took. */
enum { PAUSE_PER_LOAD = 50 };

/* Lands the flight with the root's slice, or with no `root` the whole table's, kept up to date from now on. `parent` is
 * as for replica_start_track, and `verdict` the one in the chain with the latest barrier.
 *
 * The load has a thread of its own and borrows nothing. If all desert it before it has its locks, it gives up. After
 * that it goes on, or rows that take longer than a request may wait would never be cached.
 *
 * Rows that cannot be cached give a marker. Fails with ERROR_GONE where another try may do, and with
 * ERROR_NOT_CACHED where the store should answer this time. */
void load_slice(Feed *feed, const MirrorSpec *spec, const Verdict *verdict, const Value *root, const Slice *parent,
                IndexList columns, Flight *flight);
/* Makes one search that the replica wants, if there is one. False if it failed. */
bool load_strays(Feed *feed);
