/* Waiting for the drain. A wait gives up if the drain makes no progress for too long. */
#include "internal.h"

enum { SLICE_MILLIS = 100 };

void hl_ring_doorbell(const struct journal *j) {
    add(&j->control->doorbell, 1);
    hl_futex_wake(&j->control->doorbell);
}

/* Call this before checking the awaited condition, so that no progress is missed. */
struct patience hl_begin_wait(const struct journal *j) { return (struct patience){.progress = load(&j->control->progress)}; }

/* Returns false if the drain is dead and no other starts. */
static bool revive(struct journal *j) {
    char detail[256] = "";
    struct interruptions held;
    hl_hold_interruptions(&held);
    const char *failure = hl_ensure_drain(j, -1, true, detail, sizeof detail);
    hl_allow_interruptions(&held);
    if (failure == hl_removed && load(&j->table->ended))
        return true; /* the drain has removed it, and is about to say that it has finished */
    if (failure && !load(&j->table->retired) && !exchange(&j->drain_is_gone, 1))
        hl_say("the drain has died, and no other starts: %s%s; warnings and above go to stderr", failure, detail);
    return !failure;
}

/* Sleeps a little, and returns whether to go on waiting. After one wait has
 * timed out, others give up at once, in any copy of the library and in hpclog run, until the drain makes progress again. */
bool hl_await(struct journal *j, struct patience *p) {
    uint64_t stalled = 1ull << 32 | p->progress;
    if (load(&j->control->stalled) == stalled || load(&j->table->finished))
        return false;
    int64_t began = hl_nanos(CLOCK_MONOTONIC);
    hl_futex_wait(&j->control->progress, p->progress, SLICE_MILLIS);
    uint32_t progress = load(&j->control->progress);
    if (progress != p->progress) {
        *p = (struct patience){.progress = progress};
        return true;
    }
    /* Time during which the whole job was stopped does not count. */
    const int64_t slice = SLICE_MILLIS * 1000000ll, before = p->idle_nanos, took = hl_nanos(CLOCK_MONOTONIC) - began;
    p->idle_nanos += least(took, 2 * slice);
    if (p->idle_nanos / slice == before / slice)
        return true;
    if (p->idle_nanos < j->table->wait_millis * 1000000ll && revive(j)) {
        hl_ring_doorbell(j);
        return true;
    }
    store(&j->control->stalled, stalled);
    return false;
}

/* Returns whether every record logged so far has been written. */
bool hl_sync(struct journal *j, bool flush) {
    struct j_control *c = j->control;
    uint32_t *asked = flush ? &c->flush_asked : &c->sync_asked, *done = flush ? &c->flush_done : &c->sync_done;
    struct patience patience = hl_begin_wait(j);
    uint32_t ticket = add(asked, 1);
    hl_ring_doorbell(j);
    /* Done once the ticket is no longer among those outstanding, which also
     * ends the wait if a stray write has changed the counters. */
    for (;;) {
        uint32_t served = load(done);
        if (ticket - served - 1 >= load(asked) - served)
            return true;
        if (!hl_await(j, &patience))
            return load(&j->table->finished);
    }
}

void hl_await_retirement(struct journal *j) {
    for (struct patience patience = hl_begin_wait(j); hl_await(j, &patience);)
        continue;
}
