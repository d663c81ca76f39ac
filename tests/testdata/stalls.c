/* Programs without MPI that stand still, and healthy ones that only seem to. Each ends once the file stop is there, if it can. */
#include "scenario.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

static int is_stopped(void) { return access("stop", F_OK) == 0; }

SCENARIO(opens_fifo) {
    mkfifo("input.fifo", 0600);
    REQUIRE(open("input.fifo", O_RDONLY) >= 0); /* the fifo */
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

static void *take_both(void *first) {
    pthread_mutex_lock(&locks[(intptr_t)first]);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&locks[1 - (intptr_t)first]); /* the second lock */
    return NULL;
}

SCENARIO(crosses_locks) {
    pthread_barrier_init(&both_hold_one, NULL, 2);
    in_threads(2, take_both);
}

/* The child holds the lock, and waits for its parent. */
SCENARIO(waits_for_file_lock) {
    int held[2], released[2];
    char byte = 0;
    REQUIRE(pipe(held) == 0 && pipe(released) == 0);
    if (fork() == 0)
        _exit(flock(creat("mesh.lock", 0600), LOCK_EX) || write(held[1], &byte, 1) != 1 || read(released[0], &byte, 1));
    REQUIRE(read(held[0], &byte, 1) == 1);
    flock(creat("mesh.lock", 0600), LOCK_EX); /* the file's lock */
}

SCENARIO(waits_for_child) {
    if (fork() == 0)
        scenario_opens_fifo(0);
    wait(NULL);
}

/* The parent keeps the end that its child should have written, and never asks how that ended. */
SCENARIO(loses_worker) {
    int results[2];
    char byte;
    REQUIRE(pipe(results) == 0);
    if (fork() == 0)
        raise(SIGKILL);
    REQUIRE(read(results[0], &byte, 1) == 1); /* the lost result */
}

/* A helper is killed, and the program then hangs on something else. */
SCENARIO(loses_helper) {
    if (fork() == 0)
        raise(SIGKILL);
    wait(NULL);
    scenario_opens_fifo(0);
}

SCENARIO(ignores_term) {
    signal(SIGTERM, SIG_IGN);
    scenario_waits_for_child(0);
}

SCENARIO(computes) {
    while (!is_stopped())
        for (volatile long turn = 0; turn < 30000000; turn++) { } /* the work */
}

SCENARIO(naps) {
    while (!is_stopped())
        usleep(50000);
}

static void on_alarm(int signal) { _exit(signal == 0); }

/* It waits as a stalled program does, until its timer ends it. */
SCENARIO(awaits_timer) {
    signal(SIGALRM, on_alarm);
    alarm((unsigned)n);
    scenario_opens_fifo(0);
}

SCENARIO(awaits_posix_timer) {
    timer_t timer;
    signal(SIGRTMIN, on_alarm);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = n}, NULL);
    scenario_opens_fifo(0);
}

SCENARIO(reads_input) {
    char byte;
    REQUIRE(read(STDIN_FILENO, &byte, 1) >= 0);
}
