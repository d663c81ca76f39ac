/* Writing any record: the way that every statement can take. */
#include "internal.h"

#include <unistd.h>

const char *hl_fit_text(const hpclog_field *f, size_t allowed, size_t *fitting, bool *is_cut) {
    const char *text = f->value.text ? f->value.text : f->length ? "(null)" : "";
    size_t length = f->length == SIZE_MAX || !f->value.text ? strnlen(text, allowed + 1) : f->length;
    *is_cut = length > allowed;
    if (*is_cut) {
        length = allowed;
        for (int back = 0; back < 3 && (text[length] & 0xc0) == 0x80; back++)
            length--; /* to a whole UTF-8 character */
    }
    *fitting = length;
    return text;
}

static void put_string(struct buffer *b, const hpclog_field *f, size_t *budget) {
    size_t length;
    bool is_cut;
    const char *text = hl_fit_text(f, *budget > J_SHORT_STRING_BYTES ? *budget : J_SHORT_STRING_BYTES, &length, &is_cut);
    size_t mark = is_cut ? strlen(J_CUT_MARK) : 0;
    uint32_t total = (uint32_t)(length + mark);
    hl_put(b, &total, sizeof total);
    hl_put(b, text, length);
    if (mark)
        hl_put(b, J_CUT_MARK, mark);
    *budget -= least(*budget, length);
}

void hl_put_values(struct buffer *b, const hpclog_field *values, size_t count, size_t *budget) {
    for (size_t i = 0; i < count; i++) {
        if (hl_is_text(values[i].kind))
            put_string(b, &values[i], budget);
        else
            hl_put(b, &values[i].value, 8);
    }
}

enum outcome { WRITTEN, FULL, NO_RING, RETIRED };

/* Writes without measuring first, since the room at hand is nearly always enough. */
static enum outcome try_ring(struct writer *w, uint32_t id, const struct statement *s) {
    for (;;) {
        struct buffer b = {w->view.cursor, J_HEADER_BYTES, hl_room_at_hand(w)};
        size_t budget = J_MAX_STRING_BYTES;
        if (id == J_SITE_INLINE)
            hl_put_definition(&b, s);
        hl_put_values(&b, s->arguments, s->argument_count, &budget);
        if (s->raw)
            hl_put(&b, s->raw, s->raw_bytes);
        if (s->field_count)
            hl_put_values(&b, s->fields + s->raw_fields, s->field_count - s->raw_fields, &budget);
        size_t bytes = (b.size + 7) & ~(size_t)7;
        if (likely(bytes <= b.limit)) {
            hl_commit(w, bytes, id << 3 | s->level);
            return WRITTEN;
        }
        if (bytes > w->size / 2)
            return NO_RING;
        if (!hl_make_room(w, bytes))
            return FULL;
    }
}

static void touch_strings(const hpclog_field *values, size_t count) {
    enum { SMALLEST_PAGE = 4096 };
    for (const hpclog_field *f = values; f < values + count; f++) {
        const volatile char *text = hl_is_text(f->kind) ? f->value.text : NULL;
        size_t length = !text ? 0 : f->length == SIZE_MAX ? strnlen(f->value.text, J_MAX_STRING_BYTES) : least(f->length, J_MAX_STRING_BYTES);
        for (size_t at = 0; at < length; at += SMALLEST_PAGE)
            (void)text[at], (void)text[least(at + SMALLEST_PAGE, length) - 1];
    }
}

/* A fault while signals are blocked kills at once, with no report and no handler
 * of the program's. So read each pointer that may be bad before signals are blocked. */
static void touch(uint32_t id, const struct statement *s) {
    if (id == J_SITE_INLINE)
        (void)*(volatile size_t *)&(size_t){hl_definition_bytes(s)};
    if (s->argument_count)
        touch_strings(s->arguments, s->argument_count);
    if (s->field_count)
        touch_strings(s->fields + s->raw_fields, s->field_count - s->raw_fields);
}

/* If a ring's file was removed before the drain found it, the ring will never be emptied. */
static bool is_unseen_ring(struct journal *j, const struct j_ring *ring) {
    return load(&ring->tail) == 0 && access(j->path, F_OK) != 0 && errno == ENOENT && hl_sync(j, false) && load(&ring->tail) == 0;
}

struct position {
    const struct writer *writer;
    uint64_t head;
};

static enum outcome try_own_ring(struct writer *w, uint32_t id, const struct statement *s, struct position *end) {
    if (unlikely(!w || load(&w->view.busy)))
        return NO_RING;
    store(&w->view.busy, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    enum outcome outcome = try_ring(w, id, s);
    *end = (struct position){w, w->view.head};
    store(&w->view.busy, 0);
    return outcome;
}

static enum outcome try_rings(struct journal *j, uint32_t id, const struct statement *s, struct position *end) {
    struct writer *w = hl_own_writer(j);
    enum outcome outcome = try_own_ring(w, id, s, end);
    if (likely(outcome != NO_RING))
        return outcome;

    touch(id, s);
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&j->common_lock);
    if ((w = hl_common_writer(j))) {
        outcome = try_ring(w, id, s);
        *end = (struct position){w, w->view.head};
    }
    hl_unlock(&j->common_lock);
    hl_allow_interruptions(&held);
    return outcome;
}

/* Does what the drain asks of a record. Returns false if the record came
 * too late for a retired journal, and must be written again. */
static bool see_written(struct journal *j, struct position end, int level) {
    if (end.writer->overwrites)
        return !load(&j->table->retired);
    uint32_t attention = load(&j->control->attention);
    if (attention == J_ATTENTION_ALWAYS || level >= (int)j->table->sync_level || load(&hl_finalized)) {
        hl_sync(j, level == J_LEVEL_FATAL);
    } else if (attention || level >= J_LEVEL_ERROR) {
        replace(&j->control->attention, J_ATTENTION_ONCE, 0);
        hl_ring_doorbell(j);
    }
    if (likely(!load(&j->table->retired)))
        return true;
    hl_await_retirement(j);
    return (int64_t)(load(&end.writer->shared->tail) - end.head) >= 0;
}

int hpclog_ring_written(hpclog_ring_ *ring, uint64_t head, int level) {
    int saved_errno = errno;
    const struct writer *w = (struct writer *)ring;
    bool written = see_written(w->journal, (struct position){w, head}, level);
    errno = saved_errno;
    return written;
}

/* Observers in the drain read the other kinds. */
static bool may_fly(const struct statement *s) { return s->kind == J_RECORD_PLAIN || s->kind == J_RECORD_CALL; }

enum { INFINITE = 1, NOT_A_NUMBER = 2 };

static uint8_t oddness(const hpclog_field *values, size_t count) {
    uint8_t found = 0;
    for (const hpclog_field *f = values; f < values + count; f++)
        if (unlikely(hpclog_is_odd_(f)))
            found |= f->value.natural << (f->kind == J_KIND_FLOAT ? 12 : 41) ? NOT_A_NUMBER : INFINITE;
    return found;
}

/* The drain must see a statement's first infinity and first NaN, which a flight ring would overwrite. */
static bool is_first_odd(uint32_t id, const struct statement *s) {
    static uint8_t seen[1021];
    const uint8_t odd = oddness(s->arguments, s->argument_count) | (s->field_count ? oddness(s->fields + s->raw_fields, s->field_count - s->raw_fields) : 0);
    uint8_t *known = &seen[id % sizeof seen];
    return odd & ~load(known) && (store(known, load(known) | odd), true);
}

static enum outcome write_to(struct journal *j, hpclog_site *site, const struct statement *s) {
    uint32_t id = site ? hl_site_id(j, site, s) : J_SITE_INLINE;
    struct position end;
    bool flies = site && may_fly(s) && hl_choose_ring(j, site, s->channel, s->level) == FLIGHT && !is_first_odd(id, s);
    enum outcome outcome = flies && try_own_ring(hl_flight_writer(j), id, s, &end) == WRITTEN ? WRITTEN : try_rings(j, id, s, &end);
    if (unlikely(outcome == FULL) && (j->table->block || s->level >= j->table->sync_level) && !is_unseen_ring(j, end.writer->shared)) {
        struct patience patience = hl_begin_wait(j);
        if (load(&j->control->stalled) != (1ull << 32 | patience.progress))
            hl_ring_doorbell(j);
        while ((outcome = try_rings(j, id, s, &end)) == FULL && hl_await(j, &patience))
            continue;
    }
    if (outcome == WRITTEN && s->level >= J_LEVEL_ERROR)
        add(&j->control->sync_asked, 1); /* stops the flight rings, even if this thread does not wait */
    if (likely(outcome == WRITTEN))
        return see_written(j, end, s->level) ? WRITTEN : RETIRED;
    if (load(&j->table->retired))
        return RETIRED;
    if (s->kind == J_RECORD_CONTEXT)
        hl_note_dropped_context(j);
    else
        add(&j->control->dropped, 1);
    return outcome;
}

/* Returns false if the record is a warning or worse that no drain will show. */
bool hl_record(hpclog_site *site, const struct statement *s) {
    for (;;) {
        struct journal *j = hl_journal(s->level >= J_LEVEL_WARN);
        if (unlikely(!j || !j->control)) {
            if (j && s->level < J_LEVEL_WARN)
                add(&j->unwritten, 1);
            return s->level < J_LEVEL_WARN;
        }
        if (s->kind != J_RECORD_CONTEXT)
            hl_show_context(j);
        enum outcome outcome = write_to(j, site, s);
        if (likely(outcome != RETIRED))
            return s->level < J_LEVEL_WARN || (outcome != NO_RING && !load(&j->drain_is_gone));
    }
}

void hl_record_or_print(hpclog_site *site, const struct statement *s) {
    if (!hl_record(site, s))
        hl_print(s);
}

bool hl_record_quickly(hpclog_site *site, const hpclog_field *message, const hpclog_field *fields, size_t count) {
    const uint64_t defined = load(&site->library_[SITE_DEFINED]);
    const size_t room = HPCLOG_VALUE_ROOM_ * (count + 2);
    /* Warnings and above may have to go to stderr. */
    bool usual = defined && (defined & 7) < J_LEVEL_WARN && count < J_MAX_STRING_BYTES / HPCLOG_LONG_TEXT_;
    struct writer *w = usual ? (struct writer *)hpclog_take_ring_(site, defined) : NULL;
    if (unlikely(!w))
        return false;
    uint8_t *record = w->view.cursor, *limit = w->view.limit, *out = likely(hl_room_at_hand(w) >= room) ? record + J_HEADER_BYTES : NULL;
    if (message && out)
        out = hpclog_put_(out, limit - room, message);
    for (size_t i = 0; i < count && out; i++)
        out = likely(fields[i].kind < J_KIND_JSON) ? hpclog_put_(out, limit - room, &fields[i]) : NULL;
    return hpclog_finish_(&w->view, record, out, defined, hl_tick(w->clock));
}

uint64_t hl_shape_of(const hpclog_field *values, size_t count) {
    uint64_t shape = HPCLOG_LAYOUT_;
    for (size_t i = 0; i < count; i++)
        shape = hpclog_shape_(shape, &values[i]);
    return shape;
}

/* Call it once a record of that shape has defined the site. */
void hl_allow_inline(hpclog_site *site, uint64_t shape) {
    const struct journal *j = hl_current();
    const bool is_free = !load(&site->library_[SITE_INLINE]) && !load(&site->library_[SITE_CALLS]); /* a limited statement needs that word */
    if (j && j->table && j->table->clock == J_CLOCK_COUNTER && site->level < J_LEVEL_WARN && is_free)
        store(&site->library_[SITE_INLINE], shape);
}

struct statement hl_statement(const hpclog_site *site, const char *text) {
    uint8_t level = site->level < J_LEVEL_TRACE ? J_LEVEL_TRACE : (uint8_t)least(site->level, J_LEVEL_FATAL);
    return (struct statement){
        .channel = site->channel, .file = site->file, .function = site->function, .line = site->line, .level = level, .text = text};
}
