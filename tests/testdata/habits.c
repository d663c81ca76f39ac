/* What programs do with signals and threads. They know nothing of hpclog. */
#include "scenario.h"

#include <semaphore.h>
#include <setjmp.h>

static void say(const char *text) { REQUIRE(write(STDOUT_FILENO, text, strlen(text)) > 0); }
static void handle(int number) { say(number ? "handled\n" : ""); }
static void handle_in_child(int number) { say(number ? "the child's\n" : ""); }

SCENARIO(vfork) {
    signal(SIGTERM, handle);
    if (vfork() == 0) {
        REQUIRE(signal(SIGTERM, SIG_DFL) == handle && signal(SIGTERM, SIG_IGN) == SIG_DFL);
        _exit(0);
    }
    raise(SIGTERM);
}

SCENARIO(fork) {
    signal(SIGTERM, handle);
    if (fork() == 0) {
        REQUIRE(signal(SIGTERM, handle_in_child) == handle);
        raise(SIGTERM);
        _exit(0);
    }
    wait(NULL);
    raise(SIGTERM);
}

SCENARIO(once) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = (int)SA_RESETHAND}, NULL);
    raise(SIGUSR1);
    raise(SIGUSR1);
}

/* Each handler has to run with the mask that it was set with. */
static volatile int racing = 1;

static void wants(int blocked) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    REQUIRE(sigismember(&mask, SIGUSR2) == blocked);
}
static void wants_blocked(int number) { wants(number != 0); }
static void wants_open(int number) { wants(number == 0); }

static void *swap_handlers(void *unused) {
    struct sigaction actions[2] = {{.sa_handler = wants_open}, {.sa_handler = wants_blocked}};
    sigaddset(&actions[1].sa_mask, SIGUSR2);
    for (int i = 0; racing; i ^= 1)
        sigaction(SIGUSR1, &actions[i], NULL);
    return unused;
}

SCENARIO(race) {
    pthread_t thread;
    signal(SIGUSR1, wants_open);
    pthread_create(&thread, NULL, swap_handlers, NULL);
    for (int i = 0; i < n; i++)
        raise(SIGUSR1);
    racing = 0;
    pthread_join(thread, NULL);
    say("whole\n");
}

SCENARIO(abort_handled) {
    signal(SIGABRT, handle);
    abort(); /* the abort */
}

SCENARIO(raise_handled) {
    signal(SIGABRT, handle);
    raise(SIGABRT);
    say("goes on\n");
}

/* A crash in malloc, whose handler waits for other work. */
static void wait_for_checkpoint(int number) {
    sem_t written;
    sem_init(&written, 0, 0);
    sem_timedwait(&written, &(struct timespec){time(NULL) + 7, 0});
    say("checkpoint written\n");
    _exit(number);
}

SCENARIO(slow_handler) {
    void *volatile block = malloc(8);
    signal(SIGABRT, wait_for_checkpoint);
    for (;;)
        free(block);
}

static size_t stack_bytes = 64 << 10;

static pthread_t start_small(void *(*function)(void *)) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, stack_bytes);
    REQUIRE(pthread_create(&thread, &small, function, NULL) == 0);
    return thread;
}

static sigjmp_buf safety;

static void handle_with_large_frame(int number) {
    volatile char room[stack_bytes / 3];
    for (size_t i = sizeof room; i > 0; i--)
        room[i - 1] = 0;
    handle(number);
    siglongjmp(safety, 1);
}

static void *fault(void *nowhere) { return sigsetjmp(safety, 1) ? NULL : *(void *volatile *)nowhere; }

SCENARIO(small_thread) {
    stack_bytes = (size_t)n << 10;
    signal(SIGSEGV, handle_with_large_frame);
    pthread_join(start_small(fault), NULL);
}

__attribute__((noinline)) static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }
static void *overflow(void *unused) { return recurse(0) ? unused : NULL; }
static void *nothing(void *unused) { return unused; }

/* Threads that have ended leave their signal stacks to later ones. */
SCENARIO(small_overflow) {
    for (int i = 0; i < 500; i++)
        pthread_join(start_small(nothing), NULL);
    pthread_join(start_small(overflow), NULL);
}

static pthread_barrier_t all_run;

static void *stay(void *unused) {
    pthread_barrier_wait(&all_run);
    pause();
    return unused;
}

SCENARIO(threads) {
    pthread_barrier_init(&all_run, NULL, (unsigned)n + 1);
    for (int i = 0; i < n; i++)
        start_small(stay);
    pthread_barrier_wait(&all_run);
    printf("%ld\n", address_space_kib());
}
