/* Stacks for signal handlers. A stack overflow can only be handled on another stack. */
#include "internal.h"

#include <sys/mman.h>

/* The program's own handler runs there too, so none is smaller than LEAST_BYTES. */
enum { GUARD_BYTES = 64 << 10, LEAST_BYTES = 128 << 10 };

/* A thread's signal stack is an eighth of its own. Thousands of small threads
 * would so still multiply the address space, and only this many get one. */
enum { SHARE = 8, SMALL_THREADS = 64 };
static uint32_t small_threads;

static char *map_stack(size_t bytes) {
    char *memory = hl_map_private(GUARD_BYTES + bytes);
    if (memory)
        mprotect(memory, GUARD_BYTES, PROT_NONE);
    return memory ? memory + GUARD_BYTES : NULL;
}

static void unmap_stack(char *start, size_t bytes) { munmap(start - GUARD_BYTES, GUARD_BYTES + bytes); }

void hl_give_signal_stack(void **stack) {
    stack_t now;
    if (sigaltstack(NULL, &now) != 0 || !(now.ss_flags & SS_DISABLE))
        return;
    if (*stack || (*stack = map_stack(SIGNAL_STACK_BYTES)))
        sigaltstack(&(stack_t){.ss_sp = *stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

void hl_free_signal_stack(void *stack) { unmap_stack(stack, SIGNAL_STACK_BYTES); }

struct signal_stack hpclog_private_make_stack(size_t thread_bytes) {
    struct signal_stack s = {.bytes = least(thread_bytes / SHARE, SIGNAL_STACK_BYTES), .counted = thread_bytes / SHARE < LEAST_BYTES};
    s.bytes = s.counted ? LEAST_BYTES : s.bytes - s.bytes % GUARD_BYTES;
    if ((!s.counted || add(&small_threads, 1) <= SMALL_THREADS) && hl_catches_signals())
        s.start = map_stack(s.bytes);
    if (!s.start && s.counted)
        add(&small_threads, (uint32_t)-1);
    return s;
}

void hpclog_private_free_stack(struct signal_stack s) {
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && (now.ss_sp != s.start || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        unmap_stack(s.start, s.bytes);
    if (s.counted)
        add(&small_threads, (uint32_t)-1);
}
