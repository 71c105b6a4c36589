/* Compresses a text that comes in pieces. */
#pragma once

#include "base/arena.h"
#include "views/output/buffer.h"

typedef struct isal_zstream Gzip;

Gzip *gzip_new(Arena *arena);
/* Adds to `zipped` whatever is ready, which may be nothing before the last piece. */
void gzip_add(Gzip *gzip, Text piece, bool is_last, Buffer *zipped);
