/* Statements with a format. The caller copies the arguments, and the drain formats. */
#include "internal.h"

#include <stdio.h>
#include <sys/mman.h>

/* The most that a signature holds. A site's stays 0 if the types alone do not say how to copy the arguments. */
enum { MAX_ARGUMENTS = 31 };

struct conversion {
    bool star_width, star_precision, wide;
    long precision; /* -1 if there is none */
    char verb;      /* 0 if the drain does not know this conversion */
};

/* Reads what follows a percent sign. */
static const char *parse(const char *spec, struct conversion *c) {
    *c = (struct conversion){.precision = -1};
    const char *p = spec + strspn(spec, "-+ #0");
    bool alternative = memchr(spec, '#', (size_t)(p - spec));
    c->star_width = *p == '*';
    p += c->star_width ? 1 : strspn(p, "0123456789");
    if (*p == '.' && (c->star_precision = *++p == '*'))
        p++;
    else if (p[-1] == '.')
        for (c->precision = 0; *p >= '0' && *p <= '9'; p++)
            c->precision = least(c->precision * 10 + (*p - '0'), INT32_MAX);
    size_t length = strspn(p, "hljzt");
    c->wide = length > 0 && *p != 'h';
    const char *known = length == 0 ? "diouxXcspfFeEgGaAm" : length == 1 && *p == 'l' ? "diouxXfFeEgGaA" : "diouxX";
    p += length;
    if (*p && strchr(known, *p) && !(*p == 'm' && alternative))
        c->verb = *p++;
    return p;
}

static bool writes_count(const char *format) {
    for (const char *p = format; (p = strchr(p, '%')); p += *p != 0) {
        do
            p += 1 + strspn(p + 1, "-+ #0123456789.*$'IhlqLjzZtw");
        while (*p == 'f' && p[-1] == 'w');
        if (*p == 'n')
            return true;
    }
    return false;
}

struct captured {
    hpclog_field values[MAX_ARGUMENTS];
    size_t count;
    uint64_t signature;
    bool plain; /* the signature is enough to copy the arguments: no %m, and no %s with a precision */
    char error_text[96];
};

static void keep(struct captured *c, enum argument type, hpclog_field value) {
    c->signature |= (uint64_t)type << 2 * c->count;
    c->values[c->count++] = value;
}

static void keep_string(struct captured *c, const char *text, long precision) {
    if (!text)
        text = precision < 0 || precision >= 6 ? "(null)" : "";
    /* With a precision, the memory need not end in a zero. */
    keep(c, ARGUMENT_STRING, hpclog_strn(NULL, text, precision < 0 ? SIZE_MAX : strnlen(text, (size_t)precision)));
}

/* Returns false if the caller has to format by itself. */
static bool capture(struct captured *c, const char *format, va_list *list, int error) {
    c->count = c->signature = 0;
    c->plain = true;
    if (strlen(format) > J_MAX_TEXT_BYTES)
        return false;
    for (const char *p = format; (p = strchr(p, '%'));) {
        if (p[1] == '%') {
            p += 2;
            continue;
        }
        struct conversion v;
        p = parse(p + 1, &v);
        if (!v.verb || c->count + v.star_width + v.star_precision >= MAX_ARGUMENTS)
            return false;
        if (v.star_width)
            keep(c, ARGUMENT_INT, hpclog_int(NULL, va_arg(*list, int)));
        if (v.star_precision)
            keep(c, ARGUMENT_INT, hpclog_int(NULL, v.precision = va_arg(*list, int)));
        if (v.verb == 's' || v.verb == 'm') {
            c->plain = c->plain && v.verb == 's' && v.precision < 0 && !v.star_precision;
            keep_string(c, v.verb == 's' ? va_arg(*list, const char *) : strerror_r(error, c->error_text, sizeof c->error_text),
                        v.precision);
        } else if (strchr("fFeEgGaA", v.verb)) {
            keep(c, ARGUMENT_DOUBLE, hl_argument(ARGUMENT_DOUBLE, list));
        } else {
            enum argument type = v.wide || v.verb == 'p' ? ARGUMENT_LONG : ARGUMENT_INT;
            keep(c, type, hl_argument(type, list));
        }
    }
    c->signature |= 1ull << 2 * c->count;
    return true;
}

/* Formats in the caller: for long double, wide characters, numbered arguments and the like, and for printing to stderr. */
__attribute__((noinline)) static void format_here(struct statement s, va_list arguments, int error,
                                                  void (*use)(const struct statement *)) {
    char small[512], *large = NULL;
    const char *format = s.text;
    const size_t large_bytes = J_MAX_STRING_BYTES + 8;
    hpclog_field message = hpclog_str(NULL, format);
    s.text = "[%%n refused] %s";
    if (!writes_count(format)) {
        va_list again;
        va_copy(again, arguments);
        errno = error;
        int length = vsnprintf(small, sizeof small, format, arguments);
        s.text = length < 0 ? "[cannot format] %s" : "%s";
        if (length >= 0)
            message = hpclog_strn(NULL, small, least((size_t)length, sizeof small - 1));
        if (length >= (int)sizeof small && (large = hl_map_private(large_bytes))) {
            errno = error;
            vsnprintf(large, large_bytes, format, again);
            message = hpclog_strn(NULL, large, least((size_t)length, large_bytes - 1));
        }
        va_end(again);
    }
    s.arguments = &message;
    s.argument_count = 1;
    use(&s);
    if (large)
        munmap(large, large_bytes);
}

static void record_inline(const struct statement *s) { hl_record_or_print(NULL, s); }

/* Lets the later records of a site take the fast paths. */
static void learn(hpclog_site *site, const struct captured *c) {
    hl_allow_inline(site, hl_shape_of(c->values, c->count));
    if (load(&site->library_[SITE_INLINE]))
        store(&site->library_[SITE_PRINTF], (uintptr_t)hl_typed_printf(c->signature));
    store(&site->library_[SITE_SHAPE], c->signature);
}

/* extra is NULL for a plain statement. Any other may still have no field, and then passes one of kind 0. */
__attribute__((noinline)) static void write_any(hpclog_site *site, const hpclog_field *extra, const char *format, va_list arguments) {
    int saved_errno = errno;
    struct statement s = hl_statement(site, format);
    s.fields = extra;
    s.field_count = extra && extra->kind;
    struct captured captured;
    va_list list;
    va_copy(list, arguments);
    if (capture(&captured, format, &list, saved_errno)) {
        s.arguments = captured.values;
        s.argument_count = captured.count;
        if (!hl_record(s.field_count ? NULL : site, &s))
            format_here(s, arguments, saved_errno, hl_print);
        /* Warnings and above never take a fast path, since they may have to go to stderr. */
        if (!extra && captured.plain && s.level < J_LEVEL_WARN && !load(&site->library_[SITE_SHAPE]))
            learn(site, &captured);
    } else {
        format_here(s, arguments, saved_errno, record_inline);
    }
    va_end(list);
    errno = saved_errno;
}

/* The fast path for any signature: a known site, the thread's own ring, and room at hand. */
__attribute__((used)) void hl_printf(hpclog_site *site, const char *format, ...) {
    uint64_t defined = load(&site->library_[SITE_DEFINED]), signature = load(&site->library_[SITE_SHAPE]);
    struct writer *w = likely(signature && defined) ? (struct writer *)hpclog_take_ring_(site, defined) : NULL;
    va_list list;
    if (likely(w)) {
        const size_t room = HPCLOG_VALUE_ROOM_ * (size_t)(32 - __builtin_clzll(signature) / 2);
        uint8_t *record = w->view.cursor, *out = likely(hl_room_at_hand(w) >= room) ? record + J_HEADER_BYTES : NULL;
        /* The library cuts strings that are longer than this together. */
        const uint8_t *limit = out ? record + least(hl_room_at_hand(w), J_MAX_STRING_BYTES) - room : NULL;
        va_start(list, format);
        for (; signature > 1 && out; signature >>= 2) {
            const hpclog_field value = hl_argument(signature & 3, &list);
            out = hpclog_put_(out, limit, &value);
        }
        va_end(list);
        if (likely(hpclog_finish_(&w->view, record, out, defined, hl_tick(w->clock))))
            return;
    }
    va_start(list, format);
    write_any(site, NULL, format, list);
    va_end(list);
}

#ifndef HAS_TYPED_PRINTF
void hpclog_site_printf(hpclog_site *, const char *, ...) __attribute__((alias("hl_printf")));
#endif

void hpclog_site_printf_with(hpclog_site *site, hpclog_field extra, const char *format, ...) {
    va_list list;
    va_start(list, format);
    write_any(site, &extra, format, list);
    va_end(list);
}
