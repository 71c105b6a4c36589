#include "views/output/gzip.h"

#include <isa-l/igzip_lib.h>

enum { ROOM_BYTES = 32 << 10 };

Gzip *gzip_new(Arena *arena) {
    Gzip *gzip = arena_alloc(arena, sizeof *gzip);
    isal_deflate_init(gzip);
    gzip->gzip_flag = IGZIP_GZIP;
    gzip->level = 1;
    gzip->level_buf_size = ISAL_DEF_LVL1_MEDIUM;
    gzip->level_buf = arena_alloc(arena, gzip->level_buf_size);
    return gzip;
}

void gzip_add(Gzip *gzip, Text piece, bool is_last, Buffer *zipped) {
    gzip->next_in = (uint8_t *)piece.bytes;
    gzip->avail_in = piece.length;
    gzip->end_of_stream = is_last;
    while (is_last ? gzip->internal_state.state != ZSTATE_END : gzip->avail_in > 0) {
        gzip->next_out = (uint8_t *)buffer_room(zipped, ROOM_BYTES);
        gzip->avail_out = ROOM_BYTES;
        int outcome = isal_deflate(gzip);
        g_assert(outcome == COMP_OK);
        zipped->length += ROOM_BYTES - gzip->avail_out;
    }
}
