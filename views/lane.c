#include "views/lane.h"

#include "base/cancellation.h"

/* Longer than other waits', since hundreds may be waiting here and each glance wakes a thread. */
enum { GLANCE_MICROS = 200000 };

typedef struct {
    GList link;
    const void *tenant;
    pthread_cond_t woken;
    bool has_turn;
} Waiter;

struct Lane {
    LaneWidth width;
    pthread_mutex_t lock;
    GQueue waiters; /* oldest first; none of them could have a turn now */
    _Atomic size_t holder_count;
    const void *holders[];
};

Lane *lane_new(LaneWidth width) {
    Lane *lane = g_malloc0(sizeof *lane + width.most * sizeof *lane->holders);
    lane->width = width;
    pthread_mutex_init(&lane->lock, NULL);
    return lane;
}

void lane_free(Lane *lane) {
    pthread_mutex_destroy(&lane->lock);
    g_free(lane);
}

static size_t turns_of(const Lane *lane, const void *tenant) {
    size_t count = 0;
    for (size_t i = 0; i < lane->holder_count; i++)
        count += lane->holders[i] == tenant;
    return count;
}

static bool has_room(const Lane *lane, size_t held) {
    return held < lane->width.each && lane->holder_count < (held ? lane->width.shared : lane->width.most);
}

bool lane_enter(Lane *lane, const void *tenant, const atomic_bool *cancelled, Error *error) {
    LOCKED(&lane->lock);
    if (has_room(lane, turns_of(lane, tenant))) {
        lane->holders[lane->holder_count++] = tenant;
        return true;
    }
    Waiter waiter = {.link.data = &waiter, .tenant = tenant, .woken = PTHREAD_COND_INITIALIZER};
    g_queue_push_tail_link(&lane->waiters, &waiter.link);
    while (!waiter.has_turn && !is_cancelled(cancelled))
        wait_until(&waiter.woken, &lane->lock, g_get_monotonic_time() + GLANCE_MICROS);
    if (!waiter.has_turn)
        g_queue_unlink(&lane->waiters, &waiter.link);
    pthread_cond_destroy(&waiter.woken);
    return waiter.has_turn || may_go_on(cancelled, error);
}

static Waiter *neediest_waiter(const Lane *lane) {
    Waiter *neediest = NULL;
    size_t fewest = SIZE_MAX;
    for (GList *link = lane->waiters.head; link && fewest; link = link->next) {
        Waiter *waiter = link->data;
        size_t held = turns_of(lane, waiter->tenant);
        if (held < fewest && has_room(lane, held)) {
            neediest = waiter;
            fewest = held;
        }
    }
    return neediest;
}

void lane_leave(Lane *lane, const void *tenant) {
    LOCKED(&lane->lock);
    size_t place = 0;
    while (lane->holders[place] != tenant)
        place++;
    lane->holders[place] = lane->holders[--lane->holder_count];
    for (Waiter *next; (next = neediest_waiter(lane));) {
        g_queue_unlink(&lane->waiters, &next->link);
        lane->holders[lane->holder_count++] = next->tenant;
        next->has_turn = true;
        pthread_cond_signal(&next->woken);
    }
}

bool lane_is_crowded(const Lane *lane) {
    return lane->holder_count >= lane->width.each;
}
