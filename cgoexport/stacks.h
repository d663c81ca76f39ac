/* Stacks for signal handlers. A stack overflow can only be handled on another stack. */
#ifndef HPCLOG_STACKS_H
#define HPCLOG_STACKS_H

#include "internal.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SIGNAL_STACK_BYTES = 1 << 20 };

/* Maps a stack with a guard page below it. Returns NULL if there is no memory. */
static inline char *hl_map_stack(size_t bytes) {
    size_t guard = (size_t)getpagesize();
    char *memory = mmap(NULL, guard + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    mprotect(memory, guard, PROT_NONE);
    return memory + guard;
}

static inline void hl_unmap_stack(char *start, size_t bytes) { munmap(start - getpagesize(), (size_t)getpagesize() + bytes); }

/* Gives the calling thread *stack as its signal stack, unless it already has one. *stack is mapped first if it is NULL. */
static inline void hl_give_signal_stack(char **stack, size_t bytes) {
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && (now.ss_flags & SS_DISABLE) && (*stack || (*stack = hl_map_stack(bytes))))
        sigaltstack(&(stack_t){.ss_sp = *stack, .ss_size = bytes}, NULL);
}

#endif
