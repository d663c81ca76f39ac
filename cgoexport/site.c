/* Call sites: whether they are enabled, and their definitions in the journal. */
#include "internal.h"

#include <fcntl.h>
#include <unistd.h>

static void put_text(struct buffer *b, const char *text, size_t limit) {
    uint32_t length = text ? (uint32_t)strnlen(text, limit) : 0;
    hl_put(b, &length, sizeof length);
    hl_put(b, text ? text : "", length);
}

void hl_put_definition(struct buffer *b, const struct statement *s) {
    size_t start = b->size;
    struct j_definition header = {
        .line = s->line, .fields = (uint16_t)s->field_count, .kind = s->kind, .level = s->level, .caller = s->at_caller,
        .syntax = s->types ? J_SYNTAX_BRACES : s->literal ? J_SYNTAX_LITERAL : J_SYNTAX_PRINTF};
    b->size += sizeof header;
    const char *slash = s->file ? strrchr(s->file, '/') : NULL;
    put_text(b, s->channel, J_MAX_NAME_BYTES);
    put_text(b, slash ? slash + 1 : s->file, J_MAX_NAME_BYTES);
    put_text(b, s->function, J_MAX_NAME_BYTES);
    put_text(b, s->text, J_MAX_TEXT_BYTES);
    if (s->types)
        put_text(b, s->types, J_MAX_NAME_BYTES);
    for (size_t i = 0; i < s->field_count; i++) {
        uint8_t kind = (uint8_t)s->fields[i].kind;
        hl_put(b, &kind, 1);
        put_text(b, s->fields[i].key, J_MAX_NAME_BYTES);
    }
    static const uint8_t zeros[J_DEFINITION_ALIGN];
    hl_put(b, zeros, (start - b->size) % J_DEFINITION_ALIGN);
    header.bytes = (uint32_t)(b->size - start);
    if (b->size <= b->limit)
        memcpy(b->start + start, &header, sizeof header);
}

size_t hl_definition_bytes(const struct statement *s) {
    struct buffer measured = {0};
    hl_put_definition(&measured, s);
    return measured.size;
}

static bool grow(struct journal *j, size_t end) {
    if (end <= j->allocated)
        return true;
    end += -end % J_CONTROL_GROWTH;
    int folder = end <= J_CONTROL_LIMIT ? hl_open_folder(j) : -1;
    if (folder < 0)
        return false;
    int file = hl_open(folder, "control", O_RDWR);
    bool grown = file >= 0 && (end == J_CONTROL_GROWTH || hl_room(folder) >= J_CONTROL_GROWTH) && hl_allocate(file, end) == 0;
    if (grown)
        j->allocated = (uint32_t)end;
    if (file >= 0)
        close(file);
    close(folder);
    return grown;
}

/* Call it under the setup lock. Other copies of the library have locks of their
 * own, so each place is still claimed with an atomic swap. */
static uint32_t define(struct journal *j, const struct statement *s, size_t bytes) {
    while (grow(j, j->next_definition + bytes)) {
        uint32_t at = j->next_definition;
        struct j_definition *place = (struct j_definition *)((uint8_t *)j->control + at);
        if (replace(&place->bytes, 0, (uint32_t)bytes)) {
            hl_put_definition(&(struct buffer){(uint8_t *)place, 0, bytes}, s);
            j->next_definition += (uint32_t)bytes;
            return at / J_DEFINITION_ALIGN;
        }
        uint32_t taken = load(&place->bytes);
        if (taken == 0 || taken % J_DEFINITION_ALIGN || taken > J_CONTROL_LIMIT)
            break; /* a stray write */
        j->next_definition += taken;
    }
    return J_SITE_INLINE;
}

uint32_t hl_site_id(struct journal *j, hpclog_site *site, const struct statement *s) {
    /* The site remembers the serial number of the journal that it is defined in, and
     * those numbers are odd. If the journal had no room, the site stores the serial
     * minus 1. The fast path then sees no match, and this function does not try again. */
    uint64_t *word = &site->library_[SITE_DEFINED], serial = j->table->serial;
    if (unlikely((load(word) >> 32 | 1) != serial || !load(word))) {
        size_t bytes = hl_definition_bytes(s); /* a bad pointer must fault while signals can still be handled */
        struct interruptions held;
        hl_hold_interruptions(&held);
        hl_lock(&hl_setup_lock);
        uint64_t defined = load(word);
        if ((defined >> 32 | 1) != serial || !defined) {
            uint32_t id = define(j, s, bytes);
            if (defined && j->table->clock != J_CLOCK_COUNTER && load(&site->library_[SITE_SHAPE]))
                store(&site->library_[SITE_INLINE], 0); /* an earlier journal may have had the counter */
            store(word, defined = (serial - (id == J_SITE_INLINE)) << 32 | id << 3 | s->level);
        }
        hl_unlock(&hl_setup_lock);
        hl_allow_interruptions(&held);
        return (uint32_t)defined >> 3;
    }
    uint64_t defined = load(word);
    return defined >> 32 == serial ? (uint32_t)defined >> 3 : J_SITE_INLINE;
}

/* Lets the drain know of a channel that is off, in case the user misspelled it. */
static void announce(struct journal *j, const char *channel) {
    uint64_t hash = 1;
    for (const char *c = channel; *c; c++)
        hash = (hash ^ (uint8_t)*c) * 0x100000001b3;
    for (size_t probe = 0; probe < 8; probe++) {
        uint64_t *slot = &j->announced[(hash + probe) % count_of(j->announced)];
        if (load(slot) == hash)
            return;
        if (!load(slot) && replace(slot, 0, hash)) {
            hpclog_site site = {0};
            hl_site_id(j, &site, &(struct statement){.channel = channel, .kind = J_RECORD_CHANNEL, .literal = true});
            return;
        }
    }
}

bool hl_decide(struct journal *j, const char *channel, int64_t level) {
    bool enabled = level >= hl_kept_level(j, channel);
    if (!enabled && j && j->control)
        announce(j, channel);
    return enabled;
}

bool hl_tracing_asked(void) {
    char text[1];
    return hl_setting(J_TRACE_VAR, text, sizeof text) || hl_setting(J_ARRAY_FIRE_VAR, text, sizeof text) || hl_is_configured();
}

int hpclog_site_resolve(hpclog_site *site) {
    int saved_errno = errno;
    /* Each epoch is read before what it stands for, so a change in between is noticed next time. */
    const uint32_t *watched = &hl_quiet_epoch;
    uint32_t epoch = load(watched);
    struct journal *j = hl_journal(site->level >= J_LEVEL_WARN);
    if (j && j->table) {
        watched = &j->table->epoch;
        epoch = load(watched);
        if (load(&j->table->retired))
            epoch += 2; /* never matches */
    }
    bool enabled = hl_decide(j, site->channel, site->level);
    if (enabled && j && j->table)
        hl_choose_ring(j, site, site->channel, (int)site->level);
    if (!enabled && site->level == J_LEVEL_DEBUG && strcmp(site->channel, J_MEMORY_CHANNEL) == 0)
        store(&hl_memory_missed, 1);
    if (!enabled && j && !j->control && (load(&j->unwritten) || hl_tracing_asked())) {
        add(&j->unwritten, 1); /* without a drain to read the rules, the record may have been wanted */
    } else {
        store(&site->epoch, watched);
        store(&site->state, epoch + enabled);
    }
    errno = saved_errno;
    return enabled;
}

int hpclog_enabled(const char *channel, int level) {
    int saved_errno = errno;
    bool enabled = hl_decide(hl_journal(false), channel ? channel : "", level);
    errno = saved_errno;
    return enabled;
}
