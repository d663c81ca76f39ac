/* Which level the rules keep on a channel. Package settings decides the same in Go. */
#include "internal.h"

enum { NO_CHARACTER = 0xfffd };

/* Decodes one character of UTF-8. A byte that starts none is NO_CHARACTER. */
static uint32_t decode(const uint8_t *text, size_t length, size_t *bytes) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t count = *text < 0xc0 ? 1 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4, at = 1;
    uint32_t c = *text & (0xffu >> count);
    for (; at < least(count, length) && (text[at] & 0xc0) == 0x80; at++)
        c = c << 6 | (text[at] & 0x3f);
    bool valid = (*text & 0xc0) != 0x80 && at == count && c >= smallest[count] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff);
    *bytes = valid ? count : 1;
    return valid ? c : NO_CHARACTER;
}

static bool is_replaced(uint32_t c) {
    static const uint32_t ranges[][2] = {J_REPLACED_IN_CHANNELS};
    for (size_t i = 0; i < count_of(ranges) && ranges[i][0] <= c; i++)
        if (c <= ranges[i][1])
            return true;
    return false;
}

/* Users name a channel as records show it. This is record.CleanChannel, in lower case. */
static void clean(const char *channel, uint8_t *out) {
    const uint8_t *text = (const uint8_t *)(*channel ? channel : "_");
    for (size_t left = strnlen((const char *)text, J_MAX_NAME_BYTES), bytes; left > 0; text += bytes, left -= bytes) {
        uint32_t c = decode(text, left, &bytes);
        if (is_replaced(c))
            *out++ = '_';
        else if (c >= 'A' && c <= 'Z')
            *out++ = (uint8_t)(c + ('a' - 'A'));
        else
            out = mempcpy(out, text, bytes);
    }
    *out = 0;
}

/* The longest rule that is the channel or a dotted prefix of it decides. The first rule has no name. */
static uint32_t find_rule(const struct j_table *t, const char *channel) {
    uint32_t count = load(&t->rule_count), found = 0;
    uint8_t name[J_MAX_NAME_BYTES + 1] = "";
    int longest = 0;
    if (count > 1)
        clean(channel, name);
    for (uint32_t i = 1; i < count; i++) {
        const struct j_rule *rule = &t->rules[i];
        int length = 0;
        while (length < J_RULE_NAME_BYTES - 1 && rule->name[length] && rule->name[length] == name[length])
            length++;
        if (length > longest && !rule->name[length] && (name[length] == 0 || name[length] == '.')) {
            longest = length;
            found = i;
        }
    }
    return found;
}

int hl_kept_level(struct journal *j, const char *channel) { return j && j->table ? j->table->rules[find_rule(j->table, channel)].level : J_LEVEL_WARN; }

/* Returns FLIGHT if no output wants the records of an enabled site, and leaves the answer in the site. */
unsigned hl_choose_ring(const struct journal *j, hpclog_site *site, const char *channel, int level) {
    const struct j_table *t = j->table;
    for (;;) {
        /* Reading in this order keeps a slow thread from storing an older answer over a newer one. */
        uint64_t earlier = load(&site->library_[SITE_RING]), epoch = load(&t->epoch);
        if (likely(earlier >> 32 == epoch))
            return earlier & 1;
        bool flight = level < J_LEVEL_WARN && level < t->write_levels[find_rule(t, channel)];
        replace(&site->library_[SITE_RING], earlier, epoch << 32 | (flight ? FLIGHT : DRAINED));
    }
}
