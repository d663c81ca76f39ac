/* Allocations, with addresses that are made up. */
#include "scenario.h"

#include <hpclog.h>

static void allocate(const char *space, uintptr_t address, size_t bytes) { HPCLOG_MEM_ALLOCATED(space, address, bytes); }
static void release(const char *space, uintptr_t address) { HPCLOG_MEM_FREED(space, address); }

SCENARIO(bad_frees) {
    allocate("host", 0x10, 100);
    allocate("device 0", 0x20, 1000);
    release("host", 0x10);
    release("host", 0x10);
    release("host", 0x20);
    release("host", 0x30);
    release("host", 0);
    release("device 0", 0x20);
}

SCENARIO(failure) {
    allocate("device 0", 0x10, 3ull << 30);
    allocate("device 0", 0, 5ull << 30);
    release("device 0", 0x10);
}

SCENARIO(crash) {
    allocate("host", 0x10, 100);
    abort();
}

SCENARIO(late) {
    allocate("host", 0x10, 100);
    pause_for_test();
    allocate("host", 0x20, 200);
    release("host", 0x10);
}

SCENARIO(fork) {
    allocate("host", 0x10, 100);
    if (fork() > 0)
        wait(NULL);
    release("host", 0x10);
}

static int rounds;
static void *churn(void *unused) {
    for (int i = 0; i < rounds; i++) {
        void *block = malloc(64);
        HPCLOG_MEM_ALLOCATED("host", block, 64);
        HPCLOG_MEM_FREED("host", block);
        free(block);
    }
    return unused;
}

SCENARIO(churn) {
    rounds = n;
    in_threads(4, churn);
    hpclog_flush();
    pause_for_test();
}
