/* Shows the drain which call a thread is in, as the MPI layer does on a faster path of its own. See Calls in internal/journal/layout.go. */
#include "layer.h"

struct j_calls *hl_show_call(hpclog_site *site, const struct statement *s) {
    struct journal *j = hl_journal(false);
    if (!j || !j->control)
        return NULL;
    store(&hl_keeps_rings, true);
    const uint32_t id = hl_site_id(j, site, s);
    const struct writer *w = hl_own_writer(j);
    if (!w || id == J_SITE_INLINE)
        return NULL;
    struct j_calls *calls = &w->shared->calls;
    struct j_call *slot = hl_begin_change(calls);
    struct buffer values = {slot->values, 0, sizeof slot->values};
    hl_put_values(&values, s->fields, s->field_count - 1, &(size_t){J_MAX_STRING_BYTES});
    slot->bytes = values.size <= values.limit ? (uint32_t)values.size : 0;
    slot->site = id;
    slot->began = hl_tick(w->clock);
    hl_end_change(calls);
    return calls;
}

void hl_leave_call(struct j_calls *calls) {
    const struct journal *j = hl_current();
    struct j_call *slot = &calls->copies[calls->changes / 2 % 2];
    if (j && j->table && slot->began) {
        store(&calls->ended, hl_tick(j->table->clock));
        calls->waited += calls->ended - slot->began;
        store(&slot->began, 0);
    }
}
