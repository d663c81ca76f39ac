/* Where a ring's next record goes. */
#include "internal.h"

bool hl_is_possible(const struct writer *w, uint64_t tail, uint64_t head) {
    uint32_t bytes = (uint32_t)(head - tail);
    return bytes <= w->size && (head | tail) % 8 == 0 && (head - tail) / J_RECORD_UNIT <= bytes / J_HEADER_BYTES;
}

static uint8_t *place_of_head(const struct writer *w) { return (uint8_t *)(w->shared + 1) + (w->view.head & (w->size - 1)); }

static void pad(struct writer *w, size_t bytes) {
    memcpy(place_of_head(w), &(uint64_t){(uint64_t)J_SITE_PADDING << J_SITE_SHIFT}, 8);
    w->view.head += bytes;
}

static bool give_room(struct writer *w, size_t room, size_t bytes) {
    w->view.cursor = place_of_head(w);
    w->view.limit = w->view.cursor + room;
    return room >= bytes;
}

/* A flight ring overwrites its oldest part. It stands still while the drain owes an
 * answer, since that may be to an error, which needs the records that led to it. */
static bool overwrite(struct writer *w, size_t bytes) {
    const struct j_control *c = w->journal->control;
    const size_t part = w->size / J_FLIGHT_PARTS > J_MIN_FLIGHT_PART_BYTES ? w->size / J_FLIGHT_PARTS : J_MIN_FLIGHT_PART_BYTES;
    size_t to_end = part - (w->view.head & (part - 1));
    if (to_end < bytes || to_end == part) {
        if (bytes > part || load(&c->sync_asked) != load(&c->sync_done))
            return false;
        if (to_end < bytes)
            pad(w, to_end);
        /* Pairs with the drain's second load of head, which tells it what was overwritten as it copied. */
        store(&w->shared->head, w->view.head);
        __sync_fetch_and_or(&w->shared->head, 0); /* a full fence that ThreadSanitizer accepts */
        to_end = part;
    }
    return give_room(w, to_end, bytes);
}

bool hl_make_room(struct writer *w, size_t bytes) {
    if (w->overwrites)
        return overwrite(w, bytes);
    /* Pairs with the drain's store of tail: only what it has written out is overwritten. */
    uint64_t tail = load(&w->shared->tail);
    if (!hl_is_possible(w, tail, w->view.head)) {
        store(&w->shared->head, w->view.head); /* after a stray write, each side restores its own cursor */
        return false;
    }
    size_t used = (uint32_t)(w->view.head - tail), to_end = w->size - (w->view.head & (w->size - 1));
    if (to_end < bytes && used + to_end + bytes <= w->size) {
        pad(w, to_end);
        used += to_end;
        to_end = w->size;
    }
    /* Coming back after a quarter of the ring wakes the drain before it is full. */
    bool enough = give_room(w, least(least(to_end, w->size - used), bytes > w->size / 4 ? bytes : w->size / 4), bytes);
    w->was_crowded |= used > w->size / 4 || !enough;
    if (used > w->size / 4 && enough)
        hl_ring_doorbell(w->journal);
    return enough;
}

/* For a quick writer whose room at hand is used up. The general way is cold by then, and would take microseconds. */
bool hl_renew_room(const hpclog_site *site, size_t bytes) {
    const uint64_t defined = load(&site->library_[SITE_DEFINED]);
    struct writer *w = defined ? (struct writer *)hpclog_take_ring_(site, defined) : NULL;
    if (!w)
        return false;
    const bool renewed = !w->may_grow && hl_room_at_hand(w) < bytes && hl_make_room(w, bytes);
    store(&w->view.busy, 0);
    return renewed;
}
