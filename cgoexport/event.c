/* Statements without a printf format: events, streams, std::format, spans and limits. */
#include "internal.h"

void hpclog_site_text(hpclog_site *site, const char *text, size_t length) {
    const hpclog_field message = hpclog_strn(NULL, text, length);
    if (likely(hl_record_quickly(site, &message, NULL, 0)))
        return;
    int saved_errno = errno;
    struct statement s = hl_statement(site, "%s");
    s.arguments = &message;
    s.argument_count = 1;
    hl_record_or_print(site, &s);
    errno = saved_errno;
}

/* values has the arguments for types, which may be NULL, and then fields up to one of kind 0. */
static inline HPCLOG_INLINE_ void write_values(hpclog_site *site, const char *text, const char *types, const hpclog_field *values) {
    /* A statement can choose its fields at run time. Only its first choice gets the site's id. */
    const size_t arguments = types ? strlen(types) : 0;
    uint64_t shape = HPCLOG_LAYOUT_, *first_shape = &site->library_[SITE_SHAPE];
    bool constant = true, has_json = false;
    size_t count = 0;
    for (; values[count].kind && count < arguments + J_MAX_FIELDS; count++) {
        shape = hpclog_shape_(shape, &values[count]);
        constant = constant && (count < arguments || values[count].literal_key);
        has_json = has_json || values[count].kind >= J_KIND_JSON;
    }
    if (constant && !load(first_shape))
        replace(first_shape, 0, shape);
    const bool first = constant && load(first_shape) == shape;
    if (first && likely(hl_record_quickly(site, NULL, values, count)))
        return;
    int saved_errno = errno;
    struct statement s = hl_statement(site, text);
    s.literal = !types;
    s.types = types;
    s.arguments = values;
    s.argument_count = arguments;
    s.fields = values + arguments;
    s.field_count = count - arguments;
    hl_record_or_print(first ? site : NULL, &s);
    if (first && !has_json)
        hl_allow_inline(site, shape);
    errno = saved_errno;
}

void hpclog_site_event(hpclog_site *site, const char *message, const hpclog_field *fields) { write_values(site, message, NULL, fields); }

void hpclog_site_format(hpclog_site *site, const char *format, const char *types, const hpclog_field *values) { write_values(site, format, types, values); }

int64_t hpclog_site_begin(hpclog_site *site, const char *name, const hpclog_field *fields) {
    hpclog_site_event(site, name, fields);
    return hl_nanos(CLOCK_MONOTONIC);
}

void hpclog_site_end(hpclog_site *site, const char *name, int64_t began) {
    const hpclog_field fields[3] = {HPCLOG_STR(J_SPAN_KEY, "end"), HPCLOG_INT(J_DURATION_KEY, hl_nanos(CLOCK_MONOTONIC) - began)};
    hpclog_site_enabled_(site); /* a span that began also ends, but the rules may have changed its ring */
    hpclog_site_event(site, name, fields);
}

/* Stores the count of held-back calls in the site's definition, where the drain reads it once the process has ended. */
static void show_held(hpclog_site *site, uint64_t held) {
    struct journal *j = hl_current();
    uint64_t defined = load(&site->library_[SITE_DEFINED]);
    if (j && j->control && defined >> 32 == j->table->serial) {
        size_t offset = (size_t)((uint32_t)defined >> 3) * J_DEFINITION_ALIGN;
        store(&((struct j_definition *)((uint8_t *)j->control + offset))->held, held);
    }
}

/* Uses only integer arithmetic, since the host may trap inexact floating-point results. seconds is positive. */
static uint64_t nanos_of(double seconds) {
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    int shift = 1053 - (int)(bits >> 52);
    uint64_t scaled = (((bits & ((1ull << 52) - 1)) | 1ull << 52) >> 22) * 1000000000;
    return shift < 0 ? 1ull << 61 : shift > 63 ? 0 : scaled >> shift;
}

int hpclog_site_admit(hpclog_site *site, uint64_t every, double seconds, hpclog_field *held) {
    uint64_t *words = site->library_;
    bool pass = every == 0 || (add(&words[SITE_CALLS], 1) - 1) % every == 0;
    if (every == 0 && !load(&words[SITE_CALLS]))
        replace(&words[SITE_CALLS], 0, 1); /* shows that the statement is limited */
    if (pass && seconds > 0) {
        uint64_t now = (uint64_t)hl_nanos(CLOCK_MONOTONIC), next = load(&words[SITE_NEXT_TIME]);
        pass = now >= next && replace(&words[SITE_NEXT_TIME], next, now + nanos_of(seconds));
    }
    if (!pass) {
        /* Repeat until the count is stable, so that a slower thread cannot leave an older count in the journal. */
        for (uint64_t count = add(&words[SITE_HELD], 1), shown = 0; count != shown; count = load(&words[SITE_HELD]))
            show_held(site, shown = count);
        return 0;
    }
    uint64_t count = exchange(&words[SITE_HELD], 0);
    show_held(site, 0);
    *held = count ? hpclog_int(J_HELD_KEY, (int64_t)count) : hpclog_field_(NULL, 0);
    return 1;
}
