/* Threads that log to the flight recorder. */
#include "scenario.h"

#include <hpclog.h>

static int next_thread, stop;
static pthread_barrier_t all_have_logged;

static void *log_once(void *unused) {
    HPCLOG_INFO("test", "thread %d", __atomic_fetch_add(&next_thread, 1, __ATOMIC_RELAXED));
    return unused;
}

SCENARIO(dead_threads) {
    for (int i = 0; i < n; i++)
        in_threads(1, log_once);
    COUNT("record", 0, 200000);
    raise(SIGKILL);
}

static void *log_and_stay(void *unused) {
    log_once(unused);
    pthread_barrier_wait(&all_have_logged);
    return unused;
}

SCENARIO(live_threads) {
    pthread_barrier_init(&all_have_logged, NULL, (unsigned)n);
    in_threads(n, log_and_stay);
    HPCLOG_ERROR("test", "error");
}

/* The test stops the drain at the pause. */
SCENARIO(flood_after_error) {
    COUNT("record", 0, 100);
    pause_for_test();
    HPCLOG_ERROR("test", "error");
    COUNT("later", 0, n);
    pause_for_test();
}

SCENARIO(flood) {
    COUNT("first", 0, 1);
    pause_for_test();
    COUNT("record", 0, n);
    pause_for_test();
    raise(SIGKILL);
}

static void *flood_until_stopped(void *unused) {
    for (int number = 0; !__atomic_load_n(&stop, __ATOMIC_RELAXED); number++)
        HPCLOG_INFO("test", "record %d %d %s", number, ~number, &"some text of any length"[number % 23]);
    return unused;
}

SCENARIO(endless) {
    pthread_t thread;
    COUNT("first", 0, 1);
    REQUIRE(pthread_create(&thread, NULL, flood_until_stopped, NULL) == 0);
    pause_for_test();
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

/* Some records are too large for a part of the ring, and some carry their own definition. */
SCENARIO(mixed) {
    static char large[100 << 10];
    memset(large, 'x', sizeof large - 1);
    for (int number = 0; number < n; number++) {
        if (number % 50 == 7)
            HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "large", HPCLOG_INT("n", number), HPCLOG_STR("text", large));
        else if (number % 3)
            HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "small", HPCLOG_INT("n", number));
        else
            HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "made key", hpclog_int("n", number));
    }
    HPCLOG_ERROR("test", "error");
}

SCENARIO(spans) {
    for (int round = 0; round < 6; round++) {
        if (round == 3)
            pause_for_test();
        HPCLOG_SPAN_BEGIN(span, "test", HPCLOG_LEVEL_INFO, "solve");
        HPCLOG_SPAN_END(span);
    }
}

SCENARIO(thrice) {
    for (int number = 0; number < 3; number++) {
        HPCLOG_INFO("test", "record %d", number);
        HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "event", HPCLOG_INT("n", number));
        HPCLOG_AT_MOST_EVERY(100, "test", HPCLOG_LEVEL_INFO, "limited");
    }
}
