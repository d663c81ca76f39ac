/* The steps that only some MPI calls take. calls.h has the common ones. */
#include "calls.h"

#include <pthread.h>

__thread struct thread hl_thread __attribute__((tls_model("initial-exec")));

hpclog_site hl_mpi_calls = {.epoch = &hl_mpi_calls.line, .line = __LINE__, .channel = J_MPI_CHANNEL, .level = J_LEVEL_DEBUG};

static struct statement in_full(struct call *c, uint8_t level, const char *message, struct values *v, char *text) {
    hl_mpi_describe(c, v, hl_thread.polls);
    struct statement s = {.channel = J_MPI_CHANNEL, .kind = J_RECORD_CALL, .level = level, .text = message, .literal = true,
                          .fields = v->keys, .field_count = v->key_count};
    hl_locate(&s, hl_place_of_call(c->address), text);
    return s;
}

void hl_mpi_log_in_full(struct call *c, uint8_t level, const char *message, const hpclog_field *more, size_t count) {
    char text[CALLER_TEXT_BYTES];
    uint8_t values[sizeof c->slot->values];
    hpclog_field keys[MAX_KEYS + 4];
    struct values v = {values, keys, 0};
    struct statement s = in_full(c, level, message, &v, text);
    /* What was described before the call is right even if a handle has changed since. */
    s.raw = c->traced ? c->slot->values : values;
    s.raw_bytes = c->traced ? c->bytes : (size_t)(v.at - values);
    s.raw_fields = s.field_count;
    for (size_t i = 0; i < count; i++)
        keys[s.field_count++] = more[i];
    if (!hl_record(NULL, &s))
        hl_print(&(struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .level = level, .text = message, .literal = true});
}

static void define(struct call *c, struct journal *j) {
    char text[CALLER_TEXT_BYTES];
    uint8_t values[sizeof c->slot->values];
    hpclog_field keys[MAX_KEYS + 1];
    struct statement s = in_full(c, J_LEVEL_DEBUG, c->f->name.text, &(struct values){values, keys, 0}, text);
    keys[s.field_count++] = hpclog_field_(J_BEGAN_TICK_KEY, J_KIND_INT); /* the drain turns it into a duration */
    hl_site_id(j, &c->caller->site, &s);
}

static pthread_key_t room_key;

static void free_room(void *room) {
    hl_thread.room = NULL, hl_thread.polls = 0;
    free(room);
}

static void make_room_key(void) { pthread_key_create(&room_key, free_room); }

static bool has_room(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!hl_thread.room && pthread_once(&once, make_room_key) == 0 && (hl_thread.room = calloc(1, sizeof *hl_thread.room)))
        pthread_setspecific(room_key, hl_thread.room);
    return hl_thread.room;
}

/* The slow path of begin. Returns false if the call cannot be logged: the journal is gone, or has no room for the call's site. */
bool hl_mpi_prepare(struct call *c) {
    int saved_errno = errno;
    struct journal *j = hl_journal(false);
    bool ready = j && j->control && has_room();
    if (ready) {
        store(&hl_keeps_rings, true);
        struct writer *w = hl_own_writer(j);
        c->calls = w ? &w->shared->calls : &hl_thread.room->spare;
        if (!c->caller) /* the table of callers is full, so log the call without its location */
            c->caller = hl_caller(kind_of(c->f, c), c->address = 0);
        if (c->caller && !hl_is_defined(c->caller, j->table->serial))
            define(c, j);
        if (c->group && c->group->told != j->table->serial)
            hl_mpi_tell_group(c->group, j->table->serial);
        if (!(ready = hl_is_defined(c->caller, j->table->serial)))
            add(&j->control->dropped, 1);
        c->began = hl_tick(j->table->clock);
    }
    errno = saved_errno;
    return ready;
}

void hl_mpi_write_slowly(struct call *c) {
    int saved_errno = errno;
    struct journal *j = hl_journal(false);
    memcpy(c->slot->values + c->bytes, &c->began, 8);
    if (j && j->control && hl_is_defined(c->caller, j->table->serial)) {
        hl_record(&c->caller->site, &(struct statement){.channel = J_MPI_CHANNEL, .level = J_LEVEL_DEBUG, .raw = c->slot->values, .raw_bytes = c->bytes + 8});
        note_end(c, hl_tick(j->table->clock));
    }
    errno = saved_errno;
}

/* Unsuccessful polls in a row are one record, with the arguments of the last. */
void hl_mpi_end_polling(void) {
    struct call *c = &hl_thread.room->last_poll;
    if (c->calls == &hl_thread.room->spare || (hl_writer(DRAINED)->shared && c->calls == &hl_writer(DRAINED)->shared->calls)) {
        write_record(c);
        store(&c->calls->polling_since, 0);
    }
    hl_thread.polls = 0;
}

static bool ignores_status(const struct call *c, const void *status) {
    static void *names[2];
    if (!c->fortran)
        return false; /* we passed our own */
    void **classic = names[0] ?: hl_mpi_find(&names[0], "MPI_F_STATUS_IGNORE", OPTIONAL);
#ifndef OPEN_MPI
    if (status == (names[1] ?: hl_mpi_find(&names[1], "MPIR_F08_MPI_STATUS_IGNORE_OBJ", OPTIONAL)))
        return true;
#endif
    return !classic || status == *classic;
}

/* Replaces a wildcard source or tag in the record by the one that matched.
 * A Fortran status has the layout of C's in both Open MPI and MPICH. */
void hl_mpi_resolve_wildcards(const struct call *c) {
    const MPI_Status *status = c->f->status ? (const MPI_Status *)c->arguments[c->f->status] : NULL;
    if (status && !ignores_status(c, status)) {
        memcpy(c->peer, &(int64_t){hl_mpi_world_rank(c->peer_group, status->MPI_SOURCE)}, 8);
        memcpy(c->tag, &(int64_t){status->MPI_TAG == MPI_ANY_TAG ? ANY : status->MPI_TAG}, 8);
    }
}

/* Returns whether the poll found something. */
bool hl_mpi_end_poll(struct call *c) {
    bool done = *(const int *)c->arguments[c->f->flag ?: c->f->completed] != 0;
    uint64_t now = c->began;
    hl_thread.polling_since = c->began = hl_thread.polls ? hl_thread.polling_since : now;
    hl_thread.polls = done ? 0 : hl_thread.polls + 1;
    store(&c->calls->polling_since, done ? 0 : c->began);
    if (done) {
        *c->done = 1;
    } else {
        memcpy(c->done + 8, &hl_thread.polls, 8);
        store(&c->calls->ended, now);
        hl_thread.room->last_poll = *c;
    }
    return done;
}

void hl_mpi_follow_objects(struct call *c) {
    const struct function *f = c->f;
    int saved_errno = errno;
    word made = f->made ? hl_mpi_handle_at(c, f->made_kind, c->arguments[f->made]) : 0;
    struct group *group = NULL;
    if (made && made != (word)MPI_COMM_NULL) {
        group = hl_mpi_add_group(c, made);
        if (f->made_kind == WINDOW || f->special == PARENT)
            hl_mpi_watch_errors(f->made_kind, made);
    }
    if (f->new_request)
        hl_mpi_note_request(c, f->made_kind == REQUEST ? group : NULL);
    if (f->frees && c->group)
        hl_mpi_remove_group(c->group);
    if (f->special == NAME && c->group)
        hl_mpi_name_group(c->group, c, f->string_tag);
    if (f->special == CANCEL)
        hl_mpi_lost_count = true;
    if (f->special == INIT && c->traced && !c->calls->started)
        c->calls->waited = 0, c->calls->world_size = (uint64_t)hl_world.size, store(&c->calls->started, c->calls->ended);
    if (f->special == FINALIZE && add(&hl_mpi_users, (uint32_t)-1) == 0 && c->traced) {
        hl_mpi_tell_open_requests(); /* only now, since callbacks in MPI_Finalize may complete some */
        store(&c->calls->finalized, J_MARKER);
    }
    errno = saved_errno;
}

/* Calls the real function with 14 words. The caller removes arguments from the stack, so extra ones do no harm. */
int hl_mpi_pass_on(const struct function *f, void *real, word *a, bool fortran) {
    int (*function)(word, word, word, word, word, word, word, word, word, word, word, word, word, word) = real;
    int own_code = MPI_SUCCESS; /* in mpi_f08 the error argument is optional */
    word given = a[f->fortran_error];
    if (fortran && !given)
        a[f->fortran_error] = (word)&own_code;
    int result = function(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14]);
    a[f->fortran_error] = given;
    return !fortran ? result : given ? *(int *)given : own_code;
}

int hl_mpi_call(const struct function *f, void *real, word *arguments, bool fortran, uintptr_t address) {
    struct call c;
    begin(f, &c, arguments, fortran, address);
    hl_thread.in_fortran = fortran ? f : NULL;
    int result = end(f, &c, hl_mpi_pass_on(f, real, arguments, fortran));
    hl_thread.in_fortran = NULL;
    return result;
}
