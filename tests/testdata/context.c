/* A thread's context. Each message "record N" must have the field step=N/3. */
#include "scenario.h"

#include <hpclog.h>

static void count_in_steps(int from, int to) {
    for (int number = from; number < to; number++) {
        if (number % 3 == 0)
            hpclog_context_set(hpclog_int("step", number / 3));
        HPCLOG_INFO("test", "record %d", number);
    }
}

static void *log_in_thread(void *unused) {
    HPCLOG_INFO("test", "new thread");
    hpclog_context_set(hpclog_str("thread", "own"));
    HPCLOG_INFO("test", "in thread");
    return unused;
}

SCENARIO(fields) {
    char key[] = "phase", text[400] = "halo";
    errno = EDOM;
    REQUIRE(hpclog_context_set(hpclog_int("step", 7)) == 0 && hpclog_context_set(hpclog_str(key, text)) == 0 && errno == EDOM);
    memset(key, 'k', 5), memset(text, 't', sizeof text - 1);
    hpclog_configure("trace", "test,mem"); /* there was no journal so far */
    HPCLOG_INFO("test", "printf %d", 1);
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "own field", HPCLOG_INT("step", 1), HPCLOG_INT("n", 2), HPCLOG_INT("n", 3));
    in_threads(1, log_in_thread);
    hpclog_context_set(hpclog_double("step", 7.5));
    hpclog_context_set(hpclog_context_get("phase"));
    hpclog_write("test", HPCLOG_LEVEL_INFO, NULL, 0, "replaced");
    hpclog_context_clear("step"), hpclog_context_clear("none");
    hpclog_context_set(hpclog_bool("bytes", 1));
    HPCLOG_MEM_ALLOCATED("host", 16, 1);
    HPCLOG_MEM_FREED("host", 16);
    hpclog_context_set(hpclog_str("bytes", text));
    REQUIRE(!hpclog_context_get("step").key && strcmp(hpclog_context_get("bytes").value.text + 255, "t [cut]") == 0);
    hpclog_context_clear("bytes");
    hpclog_flush();
    if (fork() == 0) {
        HPCLOG_INFO("test", "child");
        exit(0);
    }
    wait(NULL);
    hpclog_context_clear(NULL);
    HPCLOG_INFO("test", "cleared");
    hpclog_context_set(hpclog_int("step", 8));
    execl("/proc/self/exe", arguments[0], "after_exec", NULL);
}

SCENARIO(after_exec) {
    hpclog_configure("trace", "test");
    HPCLOG_INFO("test", "after exec");
}

SCENARIO(too_many) {
    for (char key[] = "a"; key[0] <= 'r'; key[0]++)
        REQUIRE(hpclog_context_set(hpclog_int(key, 1)) == (key[0] <= 'p' ? 0 : -ENOSPC));
    REQUIRE(hpclog_context_set(hpclog_int(NULL, 1)) == -EINVAL && hpclog_context_set(hpclog_int("a", 2)) == 0);
}

static void *count_all(void *unused) {
    count_in_steps(0, atoi(arguments[2]));
    return unused;
}

static void *give_up(void *unused) {
    hpclog_context_set(hpclog_int("step", 99));
    exit(3);
    return unused;
}

SCENARIO(exit_in_thread) {
    hpclog_context_set(hpclog_int("step", 7));
    in_threads(1, give_up);
}

SCENARIO(spin) {
    for (int64_t round = 0;; round++)
        for (volatile int work = hpclog_context_set(hpclog_int("round", round)); work < 100000; work++)
            continue;
}

SCENARIO(threads) { in_threads(3, count_all); }

SCENARIO(paused) {
    hpclog_context_set(hpclog_str("job", "wing"));
    count_in_steps(0, 2);
    pause_for_test();
    count_in_steps(2, n);
    pause_for_test();
    raise(SIGKILL);
}
