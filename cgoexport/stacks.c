/* Stacks for signal handlers. A stack overflow can only be handled on another stack. */
#include "internal.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t guard_bytes(void) { return (size_t)getpagesize(); }

static char *map_stack(size_t bytes) {
    char *memory = hl_map_private(guard_bytes() + bytes);
    if (memory)
        mprotect(memory, guard_bytes(), PROT_NONE);
    return memory ? memory + guard_bytes() : NULL;
}

static void unmap_stack(char *start, size_t bytes) { munmap(start - guard_bytes(), guard_bytes() + bytes); }

void hl_give_signal_stack(void **stack) {
    stack_t now;
    if (sigaltstack(NULL, &now) != 0 || !(now.ss_flags & SS_DISABLE))
        return;
    if (*stack || (*stack = map_stack(SIGNAL_STACK_BYTES)))
        sigaltstack(&(stack_t){.ss_sp = *stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

void hl_free_signal_stack(void *stack) { unmap_stack(stack, SIGNAL_STACK_BYTES); }

/* The program's own handler runs there too, so a thread's signal stack is as large
 * as its own, within these bounds. Thousands of small threads would so double the
 * address space. What exceeds an eighth of a thread's own stack therefore comes
 * from one budget, and once that is spent such threads get none. */
enum { LEAST_BYTES = 64 << 10, FREE_SHARE = 8, BUDGET_BYTES = 16 << 20 };
static size_t spent;

struct signal_stack hpclog_private_make_stack(size_t thread_bytes) {
    struct signal_stack s = {.bytes = least(thread_bytes + -thread_bytes % LEAST_BYTES, SIGNAL_STACK_BYTES)};
    s.charge = s.bytes - least(s.bytes, thread_bytes / FREE_SHARE);
    if ((add(&spent, s.charge) <= BUDGET_BYTES || !s.charge) && s.bytes && hl_catches_signals())
        s.start = map_stack(s.bytes);
    if (!s.start)
        add(&spent, -s.charge);
    return s;
}

void hpclog_private_free_stack(struct signal_stack s) {
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && (now.ss_sp != s.start || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        unmap_stack(s.start, s.bytes);
    add(&spent, -s.charge);
}
