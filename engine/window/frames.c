#include "engine/window/frames.h"

#include "engine/ordering.h"

/* `by` is within a relation's size. */
static size_t moved_within(size_t place, int64_t by, const size_t limits[2]) {
    return (size_t)CLAMP((int64_t)place + by, (int64_t)limits[0], (int64_t)limits[1]);
}

/* A NULL is at no distance from its peers, and out of reach of all else. */
static bool find_range_edges(Sorted *sorted, const Window *window, bool is_end, uint32_t *edges) {
    SortKey key = window->order.items[0];
    Worker *worker = sorted->pass->binder.worker;
    Vector sides[2];
    const int64_t *words[2];
    if (!sorted_read(sorted, key.expr, &sides[0]) ||
        !sorted_read(sorted, window_reach(worker->arena, window, window->edges[is_end]), &sides[1]) ||
        !ordering_words_of_both(worker, sides, words))
        return false;
    const uint8_t *nulls = sides[0].nulls;
    int64_t flip = key.descending ? -1 : 0;
    EACH_POSITION(at, sorted) {
        if (at.position % ZONE_ROWS == 0 && !worker_may_use(worker, 0))
            return false;
        size_t first = at.partition[0], end = at.partition[1];
        if (nulls && nulls[at.position])
            first = end = at.peers[is_end];
        else if (nulls && nulls[first])
            first = sorted->group_starts[at.groups[0] + 1];
        else if (nulls && nulls[end - 1])
            end = sorted->group_starts[at.groups[1] - 1];
        for (int64_t reach = words[1][at.position] ^ flip; first < end;) {
            size_t middle = first + (end - first) / 2;
            int64_t word = words[0][middle] ^ flip;
            if (word < reach || (is_end && word == reach))
                first = middle + 1;
            else
                end = middle;
        }
        /* A month before noon on 30 March is later than a month before dawn on the 31st. As in PostgreSQL, an edge
         * never moves back. */
        edges[at.position] = MAX(first, at.position ? edges[at.position - 1] : 0);
    }
    return true;
}

static bool find_edges(Sorted *sorted, const Window *window, bool is_end, uint32_t *edges) {
    Edge edge = window->edges[is_end];
    if (window->unit == FRAME_RANGE && edge.distance.count)
        return find_range_edges(sorted, window, is_end, edges);
    int64_t distance = edge.kind == EDGE_CURRENT_ROW ? 0 : INT64_MAX;
    if (edge.distance.count && !pass_read_count(sorted->pass, edge.distance.items[0], &distance))
        return false;
    distance = MIN(distance, NO_ROW) * (edge.kind < EDGE_CURRENT_ROW ? -1 : 1);
    EACH_POSITION(at, sorted) {
        edges[at.position] = window->unit == FRAME_ROWS
                                 ? moved_within(at.position + is_end, distance, at.partition)
                                 : sorted->group_starts[moved_within(at.group + is_end, distance, at.groups)];
    }
    return true;
}

bool frames_find(Sorted *sorted, const Window *window, Frames *frames) {
    Worker *worker = sorted->pass->binder.worker;
    for (size_t i = 0; i < 2; i++) {
        if (!worker_may_use(worker, sorted->count * sizeof(uint32_t)))
            return false;
        frames->edges[i] = BUFFER(worker->arena, uint32_t, sorted->count);
        if (!find_edges(sorted, window, i, frames->edges[i]))
            return false;
    }
    for (size_t i = 0; i < sorted->count; i++)
        frames->edges[1][i] = MAX(frames->edges[0][i], frames->edges[1][i]);
    return true;
}
