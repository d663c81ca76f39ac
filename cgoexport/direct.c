/* Lines for stderr, in the drain's text format, for when there is no drain. */
#include "internal.h"

#include <stdio.h>
#include <unistd.h>

/* Small, for a signal handler's stack. A longer line takes several writes. */
struct line {
    char text[1024];
    size_t size;
};

/* A closed pipe or a file at its size limit must not kill the host. */
static void flush_line(struct line *l) {
    struct interruptions held;
    sigset_t ours, pending;
    hl_hold_interruptions(&held);
    sigpending(&pending);
    if (write(STDERR_FILENO, l->text, l->size) < 0 && (errno == EPIPE || errno == EFBIG)) {
        int signal = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&ours);
        sigaddset(&ours, signal);
        if (!sigismember(&pending, signal))
            sigtimedwait(&ours, NULL, &(struct timespec){0, 0});
    }
    hl_allow_interruptions(&held);
    l->size = 0;
}

HPCLOG_PRINTF_(2) static void put(struct line *l, const char *short_format, ...) {
    if (l->size > sizeof l->text - 128)
        flush_line(l);
    va_list list;
    va_start(list, short_format);
    l->size += (size_t)vsnprintf(l->text + l->size, sizeof l->text - l->size, short_format, list);
    va_end(list);
}

static void put_escaped(struct line *l, const char *text, size_t length, bool quoted) {
    text = text ? text : "";
    length = length == SIZE_MAX ? strlen(text) : length;
    while (!quoted && length > 0 && text[length - 1] == '\n')
        length--;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c == '\n')
            put(l, quoted ? "\\n" : "\n\t");
        else
            put(l, c < ' ' || c == 0x7f ? "\\u%04x" : quoted && (c == '"' || c == '\\') ? "\\%c" : "%c", c);
    }
}

static void put_time(struct line *l) {
    int64_t now = hl_nanos(CLOCK_REALTIME), seconds = now / 1000000000;
    /* Counted by hand, since gmtime_r takes a lock. */
    int day = (int)(seconds / 86400), second = (int)(seconds % 86400), year = 1970, month = 0;
    for (;; month++) {
        year += month / 12, month %= 12;
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        int days = "\37\34\37\36\37\36\37\37\36\37\36\37"[month] + (month == 1 && leap);
        if (day < days)
            break;
        day -= days;
    }
    put(l, "%04d-%02d-%02dT%02d:%02d:%02d.%06dZ", year, month + 1, day + 1, second / 3600, second / 60 % 60, second % 60,
        (int)(now % 1000000000 / 1000));
}

static void put_value(struct line *l, const hpclog_field *f, bool quoted) {
    float single;
    if (f->kind == J_KIND_NUMBERS) {
        put(l, "?"); /* only the drain decodes these */
    } else if (hl_is_text(f->kind)) {
        put(l, "%s", quoted ? "\"" : "");
        put_escaped(l, f->value.text, f->value.text ? f->length : 0, quoted);
        put(l, "%s", quoted ? "\"" : "");
    } else if (f->kind == J_KIND_FLOAT) {
        put(l, "%.17g", f->value.real);
    } else if (f->kind == J_KIND_FLOAT32) {
        put(l, "%.9g", (double)*(float *)memcpy(&single, &f->value, sizeof single));
    } else if (f->kind == J_KIND_BOOL) {
        put(l, f->value.integer ? "true" : "false");
    } else {
        put(l, f->kind == J_KIND_POINTER ? "0x%llx" : f->kind == J_KIND_UINT ? "%llu" : "%lld", (long long)f->value.integer);
    }
}

static void put_argument(struct line *l, char type, const hpclog_field *f) {
    long double wide = 0;
    if (type == 'R')
        put(l, "[needs a drain]");
    else if (type == 'c')
        put_escaped(l, &(char){(char)f->value.integer}, 1, false);
    else if (type == 'L' || type == 'Q')
        put(l, "%.21Lg", *(long double *)memcpy(&wide, f->value.text, least(f->length, sizeof wide)));
    else
        put_value(l, f, false);
}

/* Puts the arguments of a std::format in their places, whatever widths and precisions it asks for. */
static void put_braces(struct line *l, const struct statement *s) {
    size_t next = 0;
    for (const char *p = s->text; *p; p++) {
        if (*p != '{' || p[1] == '{') {
            put_escaped(l, p, 1, *p == '\n' && p[1]);
            p += *p == '{' || *p == '}';
            continue;
        }
        size_t index = p[1] >= '0' && p[1] <= '9' ? strtoul(p + 1, NULL, 10) : next;
        next++;
        for (int depth = 1; depth > 0 && p[1]; next += *p == '{')
            depth += *++p == '{' ? 1 : *p == '}' ? -1 : 0;
        if (index < s->argument_count)
            put_argument(l, s->types[index], &s->arguments[index]);
    }
}

static bool has_key(const hpclog_field *fields, size_t from, size_t count, const char *key) {
    while (from < count && strcmp(fields[from].key ? fields[from].key : "", key ? key : "") != 0)
        from++;
    return from < count;
}

/* As in the drain, the statement's last field of each key stays, and wins over the context's. */
static void put_fields(struct line *l, const struct statement *s) {
    const hpclog_field *context;
    const size_t own = s->field_count, count = own + hl_context(&context);
    for (size_t i = 0, shown = 0; i < count; i++) {
        const hpclog_field *f = i < own ? &s->fields[i] : &context[i - own];
        if (has_key(s->fields, i < own ? i + 1 : 0, own, f->key))
            continue;
        put(l, shown++ ? " " : "\t");
        put_escaped(l, f->key, SIZE_MAX, true);
        put(l, "=");
        put_value(l, f, true);
    }
}

void hl_print(const struct statement *s) {
    static const char *const levels[] = {J_LEVEL_NAMES};
    const char *slash = s->file ? strrchr(s->file, '/') : NULL;
    struct line l = {"[", 1};
    put_escaped(&l, s->channel, SIZE_MAX, true);
    put(&l, "][");
    put_time(&l);
    put(&l, "][r%d t%d][%s] [ ", load(&hl_rank) ? (int32_t)load(&hl_rank) : hl_launched_rank(), hl_thread_id(), levels[s->level]);
    put_escaped(&l, slash ? slash + 1 : s->file, SIZE_MAX, true);
    put(&l, s->line || (s->file && *s->file) ? ":%u ] " : "- ] ", s->line);
    if (s->types)
        put_braces(&l, s);
    else if (s->literal)
        put_escaped(&l, s->text, SIZE_MAX, false);
    else
        put_escaped(&l, s->arguments->value.text, s->arguments->length, false);
    put_fields(&l, s);
    put(&l, "\n");
    flush_line(&l);
}

void hl_say(const char *format, ...) {
    char message[512];
    va_list list;
    va_start(list, format);
    vsnprintf(message, sizeof message, format, list);
    va_end(list);
    hl_print(&(struct statement){.channel = J_OWN_CHANNEL, .file = J_OWN_FILE, .level = J_LEVEL_WARN, .text = message, .literal = true});
}
