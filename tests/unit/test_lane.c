#include "views/lane.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <glib.h>
#include <pthread.h>

static const char TENANTS[4];
static const atomic_bool gives_up = true;

static bool has_room(Lane *lane, size_t tenant) {
    Error error;
    return lane_enter(lane, &TENANTS[tenant], &gives_up, &error);
}

static void the_last_turns_are_for_tenants_with_none(void **state) {
    (void)state;
    Lane *lane = lane_new((LaneWidth){.each = 2, .shared = 3, .most = 4});
    assert_true(has_room(lane, 0) && has_room(lane, 0));
    assert_false(has_room(lane, 0));
    assert_true(has_room(lane, 1));
    assert_false(has_room(lane, 1));
    assert_true(has_room(lane, 2));
    assert_false(has_room(lane, 3));
    lane_leave(lane, &TENANTS[0]);
    assert_false(has_room(lane, 0));
    assert_true(has_room(lane, 3));
    lane_free(lane);
}

enum { THREADS = 12, ROUNDS = 300, EACH = 2, MOST = 3 };

static struct {
    Lane *lane;
    atomic_int next_thread, inside[G_N_ELEMENTS(TENANTS)], all_inside, excesses;
} crowd;

static void *take_turns(void *unused) {
    size_t tenant = crowd.next_thread++ % G_N_ELEMENTS(TENANTS);
    Error error;
    for (int round = 0; round < ROUNDS && lane_enter(crowd.lane, &TENANTS[tenant], NULL, &error); round++) {
        crowd.excesses += (++crowd.inside[tenant] > EACH) + (++crowd.all_inside > MOST);
        g_usleep(1);
        crowd.inside[tenant]--;
        crowd.all_inside--;
        lane_leave(crowd.lane, &TENANTS[tenant]);
    }
    return unused;
}

static void every_waiter_gets_its_turn_within_the_width(void **state) {
    (void)state;
    crowd.lane = lane_new((LaneWidth){EACH, MOST, MOST});
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, take_turns, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd.excesses, 0);
    lane_free(crowd.lane);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_turns_are_for_tenants_with_none),
        cmocka_unit_test(every_waiter_gets_its_turn_within_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
