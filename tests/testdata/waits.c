/* Threads in all sorts of waits. Each checks that it ends as it would have if nobody had looked. */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int ends[2], events, ready;
static volatile int over;
static char block[1 << 20];

__attribute__((noinline)) static int wait_for_events(void) {
    return epoll_wait(events, &(struct epoll_event){0}, 1, -1); /* the long wait */
}

static void *awaits(void *unused) {
    REQUIRE(wait_for_events() == 1);
    return unused;
}

/* It is often between running and waiting. */
static void *naps(void *unused) {
    for (int none = epoll_create(1); !over;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        REQUIRE(epoll_wait(none, &(struct epoll_event){0}, 1, 1) == 0);
    }
    return unused;
}

static void *writes(void *unused) {
    REQUIRE(write(ends[1], block, sizeof block) == sizeof block); /* the write */
    return unused;
}

/* It never sleeps, and a stop would end the read early. */
static void *draws(void *unused) {
    static char numbers[32 << 20];
    for (int source = open("/dev/urandom", O_RDONLY); !over;)
        REQUIRE(read(source, numbers, sizeof numbers) == sizeof numbers);
    return unused;
}

SCENARIO(draws) {
    pthread_t thread;
    pthread_create(&thread, NULL, draws, NULL);
    pause_for_test();
    over = 1;
    pthread_join(thread, NULL);
}

static void *sleeps(void *unused) {
    REQUIRE(nanosleep(&(struct timespec){3600, 0}, NULL) == 0);
    return unused;
}

static void spin_in_handler(int signal) {
    for (__atomic_store_n(&ready, signal, __ATOMIC_RELEASE); !over;) continue; /* the loop */
}

static void *is_interrupted(void *unused) {
    signal(SIGUSR1, spin_in_handler);
    raise(SIGUSR1);
    return unused;
}

SCENARIO(waits) {
    void *(*functions[])(void *) = {awaits, naps, writes, is_interrupted, sleeps, sleeps, sleeps};
    pthread_t threads[7];
    int bell[2];
    REQUIRE(pipe(ends) == 0 && pipe(bell) == 0);
    epoll_ctl(events = epoll_create(1), EPOLL_CTL_ADD, bell[0], &(struct epoll_event){.events = EPOLLIN});
    for (int i = 0; i < 7; i++)
        pthread_create(&threads[i], NULL, functions[i], NULL);
    do
        usleep(100000);
    while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE));
    pause_for_test();
    over = 1;
    REQUIRE(write(bell[1], "", 1) == 1);
    for (size_t left = sizeof block; left > 0;)
        left -= (size_t)read(ends[0], (char[4096]){0}, 4096);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* Runs the command that follows as a container does that forbids ptrace. */
SCENARIO(without_ptrace) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    REQUIRE(execv(arguments[3], arguments + 3) == 0);
}
