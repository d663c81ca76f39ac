/* A program can print faster than the agent looks. So a relay marks what may be a NaN or
 * an infinity, and does not overwrite that before the agent has decided: see internal/cause. */
#include "waiter.h"

/* It has no branch, so that compilers test many places at once. */
static inline uint8_t is_suspect(const uint8_t *at) {
    const uint8_t a = at[0] | 0x20, b = at[1] | 0x20, c = at[2] | 0x20, next = at[3] | 0x20;
    return (((a == 'n') & (b == 'a') & (c == 'n')) | ((a == 'i') & (b == 'n') & (c == 'f'))) & (((uint8_t)(next - 'a') >= 26) | (next == 'i'));
}

/* Takes the stream's chunks in order, each of at most PIPE_BUF bytes. */
bool may_have_odd_number(const char *bytes, size_t count) {
    enum { CARRIED = 3, STEP = 256 };
    static uint8_t text[CARRIED + PIPE_BUF + STEP + 3];
    uint8_t found = 0;
    memcpy(text + CARRIED, bytes, count);
    memset(text + CARRIED + count, 0, STEP + 3);
    for (const uint8_t *block = text; block <= text + count; block += STEP)
        for (int i = 0; i < STEP; i++)
            found |= is_suspect(block + i);
    memmove(text, text + count, CARRIED);
    return found;
}

/* The program may be waiting for the relay meanwhile. So all waits together take at most a second and 1% of the time. */
void await_scan(struct j_capture *c, uint64_t end) {
    static int64_t first, waited;
    const struct journal *j = program_journal();
    for (;;) {
        const uint32_t progress = load(&j->control->progress);
        const uint64_t scanned = load(&c->scanned);
        if (load(&c->suspect) <= scanned || end - scanned <= J_CAPTURE_BYTES || !load(&c->watched) || load(&j->table->finished))
            return;
        const int64_t began = hl_nanos(CLOCK_MONOTONIC);
        first = first ? first : began;
        if (waited > 1000000000 + (began - first) / 100)
            return;
        hl_ring_doorbell(j);
        hl_futex_wait(&j->control->progress, progress, 20);
        waited += hl_nanos(CLOCK_MONOTONIC) - began;
    }
}
