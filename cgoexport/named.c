/* Statements whose names are known only at run time. Each gets a site
 * at its first call, so that its records need not carry the names. */
#include "internal.h"

struct names {
    const char *channel, *file, *function;
    uint32_t line;
    uint8_t level;
    const hpclog_field *fields;
    size_t count;
};

struct named {
    hpclog_site site;
    struct named *next;
    uint64_t hash;
    size_t count;
    hpclog_field fields[]; /* the names follow */
};

/* Names that are made up anew for each record must not fill the journal, hence the limit. */
static _Alignas(struct named) char memory[2 << 20];
static size_t memory_taken;
static struct named *buckets[2048], *recent[1024];

/* The file is left out since it is long, and the line tells most sites apart. */
static uint64_t hash_of(const struct names *s) {
    uint64_t hash = (uint64_t)s->line << 3 | s->level;
    for (size_t i = 0; i <= s->count; i++) {
        const char *name = i < s->count ? s->fields[i].key : s->channel;
        for (hash = hash * 33 + (i < s->count ? s->fields[i].kind : 0); name && *name; name++)
            hash = hash * 33 + (uint8_t)*name;
    }
    return hash * 0x9e3779b97f4a7c15;
}

static bool is_same(const char *kept, const char *given) { return given ? strcmp(kept, given) == 0 : !*kept; }

static inline bool matches(const struct named *n, const struct names *s) {
    bool same = n->site.line == s->line && n->site.level == s->level && n->count == s->count && is_same(n->site.channel, s->channel) &&
                is_same(n->site.file, s->file) && is_same(n->site.function, s->function);
    for (size_t i = 0; same && i < n->count; i++)
        same = n->fields[i].kind == s->fields[i].kind && is_same(n->fields[i].key, s->fields[i].key);
    return same;
}

static const char *keep(struct buffer *b, const char *name) {
    size_t at = b->size;
    hl_put(b, name ? name : "", (name ? strlen(name) : 0) + 1);
    return b->size <= b->limit ? (char *)b->start + at : NULL;
}

/* Fills in n, or with NULL only measures it. */
static size_t copy_names(struct named *n, size_t bytes, const struct names *s) {
    struct buffer b = {(uint8_t *)n, sizeof *n + s->count * sizeof *s->fields, bytes};
    const char *channel = keep(&b, s->channel), *file = keep(&b, s->file), *function = keep(&b, s->function);
    if (n) /* as HPCLOG_SITE_VALUE_, but here the line may be 0, like the state */
        n->site = (hpclog_site){&n->site.line, s->line + 2, s->line, channel, file, function, s->level, {0}};
    for (size_t i = 0; i < s->count; i++) {
        const char *key = keep(&b, s->fields[i].key);
        if (n)
            n->fields[i] = hpclog_field_(key, s->fields[i].kind);
    }
    return b.size + -b.size % _Alignof(struct named);
}

static struct named *make(const struct names *s, uint64_t hash) {
    size_t bytes = copy_names(NULL, 0, s), end;
    if (load(&memory_taken) + bytes > sizeof memory || (end = add(&memory_taken, bytes)) > sizeof memory)
        return NULL;
    struct named *n = (struct named *)(memory + end - bytes);
    copy_names(n, bytes, s);
    n->hash = hash;
    n->count = s->count;
    return n;
}

/* It takes no lock. Of two threads that make the same site at once, one wastes its memory. */
__attribute__((noinline)) static struct named *find_by_text(const struct names *s) {
    const uint64_t hash = hash_of(s);
    struct named **bucket = &buckets[(hash >> 40) % count_of(buckets)], *made = NULL;
    for (;;) {
        struct named *first = load(bucket);
        for (struct named *n = first; n; n = n->next)
            if (n->hash == hash && matches(n, s))
                return n;
        if (!made && !(made = make(s, hash)))
            return NULL;
        made->next = first;
        if (replace(bucket, first, made))
            return made;
    }
}

/* A repeated call mostly has its names at the same addresses, which are quicker to hash than their text. */
static struct named *find(const struct names *s) {
    uint64_t hash = (uintptr_t)s->channel + (uintptr_t)s->file * 31 + ((uint64_t)s->line << 3 | s->level) * 1021;
    for (size_t i = 0; i < s->count; i++)
        hash = hash * 31 + (uintptr_t)s->fields[i].key;
    struct named **slot = &recent[(hash * 0x9e3779b97f4a7c15 >> 40) % count_of(recent)], *n = load(slot);
    if (unlikely(!n || !matches(n, s)) && (n = find_by_text(s)))
        store(slot, n);
    return n;
}

static uint8_t valid_level(int level) { return level < J_LEVEL_TRACE ? J_LEVEL_TRACE : (uint8_t)least(level, J_LEVEL_FATAL); }

hpclog_site *hpclog_define(const char *channel, int level, const char *file, int line, const char *function, const hpclog_field *fields, size_t count) {
    const struct names names = {channel, file, function, (uint32_t)line, valid_level(level), fields, fields ? count : 0};
    return count <= J_MAX_FIELDS ? (hpclog_site *)find(&names) : NULL;
}

void hpclog_write_defined(hpclog_site *site, const char *message, size_t length, const hpclog_field *fields) {
    if (!site || !hpclog_site_enabled_(site))
        return;
    const struct named *n = (struct named *)site;
    const hpclog_field text = hpclog_strn(NULL, message, length);
    bool same_kinds = true;
    for (size_t i = 0; i < n->count; i++)
        same_kinds &= fields[i].kind == n->fields[i].kind;
    if (likely(same_kinds && hl_record_quickly(site, &text, fields, n->count)))
        return;
    int saved_errno = errno;
    struct statement s = hl_statement(site, "%s");
    s.arguments = &text;
    s.argument_count = 1;
    s.field_count = n->count;
    s.fields = fields;
    hl_record_or_print(same_kinds ? site : NULL, &s);
    errno = saved_errno;
}

void hpclog_write_event(const char *channel, int level, const char *file, int line, const char *message, const hpclog_field *fields, size_t count) {
    hpclog_site *site = hpclog_define(channel, level, file, line, NULL, fields, count);
    if (likely(site)) {
        hpclog_write_defined(site, message, SIZE_MAX, fields);
        return;
    }
    int saved_errno = errno;
    struct statement s = {.channel = channel, .file = file, .line = (uint32_t)line, .level = valid_level(level),
                          .fields = fields, .field_count = fields ? least(count, J_MAX_FIELDS) : 0};
    struct journal *j = hl_journal(s.level >= J_LEVEL_WARN);
    if (hl_decide(j, channel ? channel : "", s.level)) {
        const hpclog_field text = hpclog_str(NULL, message);
        s.text = count > J_MAX_FIELDS ? "%s [fields cut]" : "%s";
        s.arguments = &text;
        s.argument_count = 1;
        hl_record_or_print(NULL, &s);
    } else if (j && !j->control && hl_tracing_asked()) {
        add(&j->unwritten, 1);
    }
    errno = saved_errno;
}

void hpclog_write(const char *channel, int level, const char *file, int line, const char *message) {
    hpclog_write_event(channel, level, file, line, message, NULL, 0);
}
