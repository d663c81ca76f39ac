/* A thread's context. Each change logs the whole of it, and the drain adds that to the thread's
 * other records, also to those of the layers. Changing it allocates, so that is not for signal handlers. */
#include "internal.h"

#include <pthread.h>

enum { MOST_FIELDS = 16, TEXT_BYTES = 256 };

struct context {
    hpclog_field fields[MOST_FIELDS];
    size_t count;
    hpclog_site *site;              /* for these keys and kinds, or NULL */
    const struct journal *shown_in; /* the journal that has the last change */
    bool is_changing;               /* a signal handler that logs must leave it alone */
    struct {
        char key[J_MAX_NAME_BYTES + 1], text[TEXT_BYTES + sizeof J_CUT_MARK];
    } memory[MOST_FIELDS];
};

static pthread_key_t context_key;
static uint32_t has_key;

static struct context *own_context(void) { return load(&has_key) ? pthread_getspecific(context_key) : NULL; }

static void show(struct context *c) {
    const struct journal *j = hl_journal(false);
    if (!j || !j->control)
        return;
    if (!c->site)
        c->site = hpclog_define(J_OWN_CHANNEL, J_LEVEL_TRACE, NULL, 0, "a change of context", c->fields, c->count);
    c->shown_in = j;
    if (!c->site || !hl_record_quickly(c->site, NULL, c->fields, c->count))
        hl_record(c->site, &(struct statement){.channel = J_OWN_CHANNEL, .kind = J_RECORD_CONTEXT, .literal = true, .fields = c->fields, .field_count = c->count});
}

void hl_show_context(const struct journal *j) {
    struct context *c = own_context();
    if (c && c->shown_in != j && !load(&c->is_changing))
        show(c);
}

void hl_note_dropped_context(const struct journal *j) {
    struct context *c = own_context();
    store(&j->control->context_dropped, 1);
    if (c)
        c->shown_in = NULL;
}

size_t hl_context(const hpclog_field **fields) {
    const struct context *c = own_context();
    *fields = c ? c->fields : NULL;
    return c && !load(&c->is_changing) ? c->count : 0;
}

/* A later thread may get the same id. */
static void end_with_thread(void *memory) {
    struct context *c = memory;
    if (c->count > 0 && c->shown_in) {
        c->count = 0, c->site = NULL;
        show(c);
    }
    free(c);
}

static void make_key(void) { store(&has_key, pthread_key_create(&context_key, end_with_thread) == 0); }

/* Threads that end later must not call code that is gone. So none can clear its context any more, and the drain has to forget all. */
void hl_release_contexts(void) {
    struct journal *j = hl_current();
    if (!load(&has_key))
        return;
    if (j && j->control) {
        hl_sync(j, false);
        hl_note_dropped_context(j);
    }
    struct context *c = own_context();
    store(&has_key, 0);
    free(c);
    pthread_key_delete(context_key);
}

static struct context *make_context(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    struct context *c = load(&has_key) ? calloc(1, sizeof *c) : NULL;
    if (c && pthread_setspecific(context_key, c) != 0) {
        free(c);
        return NULL;
    }
    return c;
}

/* Returns count if the key is not there. */
static size_t position_of(const struct context *c, const char *key) {
    size_t at = 0;
    while (at < c->count && strncmp(c->fields[at].key, key, J_MAX_NAME_BYTES) != 0)
        at++;
    return at;
}

/* The field may point into the context itself. */
static void keep(struct context *c, size_t at, bool is_new, hpclog_field field) {
    char *key = c->memory[at].key, *text = c->memory[at].text;
    if (is_new)
        *(char *)mempcpy(key, field.key, strnlen(field.key, J_MAX_NAME_BYTES)) = 0;
    if (hl_is_text(field.kind)) {
        bool is_cut;
        const size_t mark = strlen(J_CUT_MARK); /* a value that is being restored may have one */
        const bool was_cut = field.value.text && field.length - mark <= TEXT_BYTES && memcmp(field.value.text + field.length - mark, J_CUT_MARK, mark) == 0;
        const char *given = hl_fit_text(&field, TEXT_BYTES + (was_cut ? mark : 0), &field.length, &is_cut);
        field.value.text = memmove(text, given, field.length);
        if (is_cut) {
            field.length = (size_t)(stpcpy(text + field.length, J_CUT_MARK) - text);
            field.kind = J_KIND_STRING; /* cut JSON is no longer JSON */
        }
        text[field.length] = 0;
    }
    if (is_new || field.kind != c->fields[at].kind)
        c->site = NULL;
    field.key = key;
    c->fields[at] = field;
}

static void begin_change(struct context *c) {
    store(&c->is_changing, true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void end_change(struct context *c) {
    show(c);
    store(&c->is_changing, false);
}

static int refuse(int error, const char *key, const char *reason) {
    static uint32_t has_said;
    if (!exchange(&has_said, 1))
        hl_say("\"%.128s\" is left out of a thread's context: %s", key ? key : "", reason);
    return -error;
}

static int set(hpclog_field field) {
    _Static_assert(MOST_FIELDS == 16, "the message has this number");
    if (!field.key || !*field.key || field.kind < J_KIND_INT || field.kind > J_KIND_NUMBERS)
        return refuse(EINVAL, field.key, "a field needs a key and a value");
    struct context *c = own_context();
    if (!c && !(c = make_context()))
        return refuse(ENOMEM, field.key, "there is no memory for it");
    const size_t at = position_of(c, field.key);
    if (at == MOST_FIELDS)
        return refuse(ENOSPC, field.key, "it has 16 keys already");
    begin_change(c);
    keep(c, at, at == c->count, field);
    c->count += at == c->count;
    end_change(c);
    return 0;
}

int hpclog_context_set(hpclog_field field) {
    int saved_errno = errno, result = set(field);
    errno = saved_errno;
    return result;
}

hpclog_field hpclog_context_get(const char *key) {
    const struct context *c = own_context();
    const size_t at = c && key ? position_of(c, key) : SIZE_MAX;
    return c && at < c->count ? c->fields[at] : hpclog_field_(NULL, 0);
}

void hpclog_context_clear(const char *key) {
    struct context *c = own_context();
    size_t at = c && key ? position_of(c, key) : 0;
    if (!c || at == c->count)
        return;
    int saved_errno = errno;
    begin_change(c);
    for (; key && at + 1 < c->count; at++) {
        memcpy(&c->memory[at], &c->memory[at + 1], sizeof c->memory[at]);
        c->fields[at] = c->fields[at + 1];
        c->fields[at].key = c->memory[at].key;
        if (hl_is_text(c->fields[at].kind))
            c->fields[at].value.text = c->memory[at].text;
    }
    c->count = at, c->site = NULL;
    end_change(c);
    errno = saved_errno;
}
