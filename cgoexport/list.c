/* The statements of hpclog.fh, which take a list of items as Fortran's write does.
 *
 * Fortran's preprocessor has no variable arguments, so a statement is two calls with the
 * program's own list after the second: if (begin(channel, place)) call end(items).
 * It learns its items' types and keys anew at each call, which is about half of its time. */
#include "internal.h"

#include <sys/mman.h>

enum { MOST_ITEMS = 20 };

/* A site of one record, for when hpclog_define has no room left. */
struct spare {
    hpclog_site site;
    char channel[J_MAX_NAME_BYTES + 1], file[J_MAX_NAME_BYTES + 1];
};

/* The statements that the thread has begun. There are several if an item calls a function that logs. */
static __thread struct {
    struct begun {
        hpclog_site *site;
        int64_t held : 63;
        bool is_spare : 1;
    } statements[8];
    unsigned depth;
} thread __attribute__((tls_model("initial-exec")));

struct name {
    const char *text;
    size_t length;
};

/* Fortran pads its strings with blanks. */
static struct name trimmed(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return (struct name){text, length};
}

static char *copy_name(char to[J_MAX_NAME_BYTES + 1], struct name name) {
    *(char *)mempcpy(to, name.text, least(name.length, J_MAX_NAME_BYTES)) = 0;
    return to;
}

static bool is_same(const char *kept, struct name name) {
    size_t i = 0;
    while (i < name.length && kept[i] && kept[i] == name.text[i])
        i++;
    return i == name.length && !kept[i];
}

__attribute__((noinline)) static hpclog_site *define(struct name channel, int level, struct name file, int line, bool *is_spare) {
    struct spare names, *spare;
    const char *slash = memrchr(file.text, '/', file.length);
    copy_name(names.channel, channel);
    copy_name(names.file, slash ? (struct name){slash + 1, (size_t)(file.text + file.length - slash - 1)} : file);
    /* The field sets this site apart from one of hpclog_write on the same line. */
    hpclog_site *site = hpclog_define(names.channel, level, names.file, line, NULL, &(hpclog_field){0}, 1);
    if (site || !hl_decide(hl_journal(level >= J_LEVEL_WARN), names.channel, level) || !(spare = hl_map_private(sizeof *spare)))
        return site;
    *spare = names;
    spare->site = (hpclog_site){.channel = spare->channel, .file = spare->file, .line = (uint32_t)line, .level = level};
    *is_spare = true;
    return &spare->site;
}

static bool is_file(const char *kept, struct name file) {
    size_t length = strlen(kept), folder = file.length - length;
    return length <= file.length && (folder == 0 || file.text[folder - 1] == '/') && memcmp(kept, file.text + folder, length) == 0;
}

static int leave_out(int level) {
    if (level >= J_LEVEL_FATAL)
        abort();
    return 0;
}

int hpclog_list_begin(const char *channel_text, size_t channel_length, int level, const char *file_text, size_t file_length, int line,
                      uint64_t every, double seconds) {
    static hpclog_site *recent[2048];
    const struct name channel = trimmed(channel_text, channel_length), file = trimmed(file_text, file_length);
    hpclog_site **slot = &recent[(((uintptr_t)file.text + (uint32_t)line) * 0x9e3779b97f4a7c15 >> 40) % count_of(recent)], *site = load(slot);
    bool is_spare = false;
    if (unlikely(!site || site->line != (uint32_t)line || site->level != level || !is_same(site->channel, channel) || !is_file(site->file, file))) {
        int saved_errno = errno;
        site = define(channel, level, file, line, &is_spare);
        errno = saved_errno;
        if (!site)
            return leave_out(level);
        if (!is_spare)
            store(slot, site);
    }
    hpclog_field held = {0};
    if (!is_spare && (!hpclog_site_enabled_(site) || ((every != 1 || seconds > 0) && !hpclog_site_admit(site, every, seconds, &held))))
        return 0;
    if (thread.depth == count_of(thread.statements)) {
        hl_say("a record is left out at %s:%d, since its statement is within the lists of %u others", site->file, line, thread.depth);
        if (is_spare)
            munmap(site, sizeof(struct spare));
        return leave_out(level);
    }
    const unsigned depth = thread.depth++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* a signal handler that logs must take the next place */
    thread.statements[depth] = (struct begun){site, held.value.integer, is_spare};
    return 1;
}

static uint64_t hash_of(struct name name) {
    uint64_t hash = 1;
    for (size_t i = 0; i < name.length; i++)
        hash = hash * 257 + (uint8_t)name.text[i];
    return hash;
}

/* One word such as "dt=" or ", dt =" names the next item, but not ">=" or "n /=". Returns that name, or none. */
static struct name key_in(const hpclog_field *item) {
    const struct name none = {0};
    if (item->kind != J_KIND_STRING || item->length == 0 || item->value.text[item->length - 1] != '=')
        return none;
    struct name key = trimmed(item->value.text, item->length - 1);
    while (key.length > 0 && (*key.text == ' ' || *key.text == ','))
        key.text++, key.length--;
    for (size_t i = 0; i < key.length; i++)
        if (key.text[i] == ' ' || key.text[i] == ',')
            return none;
    const char last = key.length > 0 ? key.text[key.length - 1] : '=';
    return last == '=' || last == '<' || last == '>' || last == '/' || last == '!' ? none : key;
}

struct sorted {
    hpclog_field values[MOST_ITEMS + 1]; /* the words of the message, and then the fields */
    struct name keys[MOST_ITEMS];        /* of the fields. They need not end with a zero */
    size_t words, fields;
    uint64_t shape; /* a hash of the kinds and the keys' text */
};

static void sort_items(struct sorted *s, hpclog_field *items, size_t count) {
    const hpclog_field *fields[MOST_ITEMS];
    size_t word_count = 0, field_count = 0;
    uint64_t shape = 1;
    struct name key = {0};
    for (hpclog_field *item = items; item < items + count; item++) {
        if (item->kind == J_KIND_STRING)
            item->length = trimmed(item->value.text, item->length).length;
        if (item->key)
            key = (struct name){item->key, strlen(item->key)};
        else if (!key.text && item + 1 < items + count && !item[1].key && (key = key_in(item)).text)
            continue;
        shape = (shape ^ shape >> 32 ^ item->kind) * 0x9e3779b97f4a7c15 + (key.text ? hash_of(key) : 0);
        if (key.text) {
            s->keys[field_count] = key;
            fields[field_count++] = item;
        } else {
            while (word_count > 0 && item->kind == J_KIND_STRING && item->length > 0 && *item->value.text == ' ')
                item->value.text++, item->length--;
            s->values[word_count++] = *item;
        }
        key.text = NULL;
    }
    for (size_t i = 0; i < field_count; i++)
        s->values[word_count + i] = *fields[i];
    s->words = word_count, s->fields = field_count, s->shape = shape | 1ull << 63;
}

__attribute__((noinline)) static void write_slowly(const struct begun *begun, hpclog_site *site, struct sorted *sorted) {
    static const char letters[] = {[J_KIND_INT] = 'i', [J_KIND_FLOAT] = 'd', [J_KIND_BOOL] = 'b', [J_KIND_STRING] = 's', [J_KIND_FLOAT32] = 'f', [J_KIND_NUMBERS] = 'n'};
    static const char braces[] = "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}";
    _Static_assert(sizeof braces == 3 * MOST_ITEMS, "one field for each item");
    int saved_errno = errno;
    char types[MOST_ITEMS + 1] = "", keys[MOST_ITEMS][J_MAX_NAME_BYTES + 1];
    hpclog_field *fields = sorted->values + sorted->words;
    for (size_t i = 0; i < sorted->words; i++)
        types[i] = letters[sorted->values[i].kind];
    for (size_t i = 0; i < sorted->fields; i++)
        fields[i].key = copy_name(keys[i], sorted->keys[i]);
    if (begun->held)
        fields[sorted->fields++] = hpclog_int(J_HELD_KEY, begun->held);

    struct statement s = hl_statement(begun->site, sorted->words ? braces + 3 * (MOST_ITEMS - sorted->words) : "");
    s.types = types;
    s.arguments = sorted->values;
    s.argument_count = sorted->words;
    s.fields = fields;
    s.field_count = sorted->fields;
    hl_record_or_print(site, &s);
    if (s.level == J_LEVEL_FATAL)
        abort();
    if (begun->is_spare)
        munmap(begun->site, sizeof(struct spare));
    errno = saved_errno;
}

void hpclog_list_end(hpclog_field *items, size_t count) {
    const struct begun begun = thread.statements[thread.depth - 1];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.depth--;
    struct sorted sorted;
    sort_items(&sorted, items, least(count, MOST_ITEMS));

    /* Only the first shape of a statement gets the site's id. */
    uint64_t *first_shape = &begun.site->library_[SITE_SHAPE];
    const bool is_plain = !begun.is_spare && !begun.held;
    if (is_plain && !load(first_shape))
        replace(first_shape, 0, sorted.shape);
    hpclog_site *site = is_plain && load(first_shape) == sorted.shape ? begun.site : NULL;
    if (unlikely(!site || !hl_record_quickly(site, NULL, sorted.values, sorted.words + sorted.fields)))
        write_slowly(&begun, site, &sorted);
}
