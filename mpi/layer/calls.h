/* The steps that every logged MPI call takes. The call's values go into the thread's slot in
 * the journal before the call starts, so that the drain can report a call that never returns.
 * The call is timed at both ends, and the two reads of the clock are nearly half of what it adds. */
#ifndef HPCLOG_MPI_CALLS_H
#define HPCLOG_MPI_CALLS_H

#include "arguments.h"

#pragma GCC visibility push(hidden)

bool hl_mpi_prepare(struct call *);
void hl_mpi_write_slowly(struct call *);
void hl_mpi_end_polling(void);
bool hl_mpi_end_poll(struct call *);
void hl_mpi_resolve_wildcards(const struct call *);
void hl_mpi_follow_objects(struct call *);

/* All calls are on or off together, and go to the same ring. */
extern hpclog_site hl_mpi_calls;

INLINE bool traced(void) { return hpclog_site_enabled_(&hl_mpi_calls); }

INLINE void note_end(const struct call *c, uint64_t ended) {
    *(c->done ? &c->calls->polled : &c->calls->waited) += ended - c->began;
    store(&c->calls->ended, ended);
}

INLINE void write_record(struct call *c) {
    enum { BLOCK = 32 }; /* a slot's values fill a whole number of blocks */
    const size_t bytes = c->bytes;
    const uint64_t defined = load(&c->caller->site.library_[SITE_DEFINED]);
    struct writer *w = (struct writer *)hpclog_take_ring_(&hl_mpi_calls, defined);
    if (likely(w)) {
        const uint8_t *values = c->slot->values;
        uint8_t *record = w->view.cursor, *out = likely(hl_room_at_hand(w) >= J_HEADER_BYTES + bytes + BLOCK) ? record + J_HEADER_BYTES : NULL;
        if (likely(out)) {
            for (size_t at = 0; at < bytes; at += BLOCK)
                memcpy(out + at, values + at, BLOCK);
            out = mempcpy(out + bytes, &c->began, 8);
        }
        const uint64_t ended = hl_tick(w->clock);
        if (likely(hpclog_finish_(&w->view, record, out, defined, ended))) {
            note_end(c, ended);
            return;
        }
    }
    hl_mpi_write_slowly(c);
}

INLINE bool is_poll(const struct function *f) { return f->flag | f->completed; }

INLINE bool has_requests(const struct function *f) { return f->request | f->requests; }

/* The kind for hl_caller. A wait for an Isendrecv has more fields than
 * other waits from the same place, so it needs a kind of its own. */
INLINE const void *kind_of(const struct function *f, const struct call *c) { return (const char *)f + (f->request && c->exchange); }

INLINE void find_group(const struct function *f, struct call *c) {
    word argument = c->arguments[f->object];
    /* Where a handle is an int, the upper half of its word is garbage, which the cast drops. */
    word handle = c->fortran || f->frees ? hl_mpi_handle_at(c, f->kind, argument) : f->kind == FILE_HANDLE ? argument : (word)(MPI_Comm)argument;
    c->group = likely(handle == hl_world.handle && f->kind == COMMUNICATOR) ? &hl_world : hl_mpi_find_group(f->kind, handle);
}

/* Fills the copy of the slot that the drain is not reading. See Calls in internal/journal/layout.go. */
INLINE void open_slot(const struct function *f, struct call *c) {
    struct j_call *slot = c->slot = hl_begin_change(c->calls);
    struct values v = {slot->values, NULL, 0};
    describe(f, c, &v, NULL, hl_thread.polls);
    slot->bytes = (uint32_t)(c->bytes = (size_t)(v.at - slot->values));
    slot->site = (uint32_t)load(&c->caller->site.library_[SITE_DEFINED]) >> 3;
    slot->began = c->began;
    hl_end_change(c->calls);
    if (unlikely(c->peer) && f->status && !c->fortran && (MPI_Status *)c->arguments[f->status] == MPI_STATUS_IGNORE)
        c->arguments[f->status] = (word)&c->own_status;
}

INLINE void begin(const struct function *f, struct call *c, word *arguments, bool fortran, uintptr_t address) {
    c->f = f, c->arguments = arguments, c->fortran = fortran, c->address = address;
    c->exchange = c->failed = c->traced = false;
    hl_thread.call = c;
    c->group = f->special == FINALIZE && !f->session ? &hl_world : NULL;
    if (f->object)
        find_group(f, c);
    /* MPI lets only one thread at a time make a collective call on a group. */
    c->seq = f->collective && c->group ? ++c->group->collectives : 0;
    if (unlikely(hl_thread.polls) && !is_poll(f))
        hl_mpi_end_polling();
    if (f->special == START)
        hl_mpi_count_starts(c);
    c->requests = NULL;
    if (traced()) {
        struct writer *w = hl_writer(DRAINED);
        if (has_requests(f))
            hl_mpi_hold_requests(c);
        c->caller = hl_caller(kind_of(f, c), unlikely(hl_is_in_go()) ? hl_key_of(hl_place_of_call(c->address)) : c->address);
        if (likely(hl_thread.room && hl_is_defined(c->caller, w->view.serial) && (!c->group || c->group->told == w->view.serial) && !load(&w->journal->table->retired))) {
            c->calls = &w->shared->calls;
            c->began = hl_tick(w->clock);
            c->traced = true;
        } else {
            c->traced = hl_mpi_prepare(c);
        }
    }
    if (c->traced)
        open_slot(f, c);
    else if (f->sends | f->receives | has_requests(f))
        hl_mpi_missed_calls = true;
    if (f->send_counts | f->receive_counts && c->traced)
        hl_mpi_check_layout(c);
    if (unlikely(f->special == INIT))
        hl_mpi_admit_agent();
    if (unlikely(f->special == ABORT)) {
        hl_report_leaving(J_ABORT, address);
        hl_mpi_log_in_full(c, J_LEVEL_ERROR, "MPI_Abort", NULL, 0);
    }
    if (unlikely(f->special == FINALIZE))
        hl_mpi_user_ends(c);
}

/* Checks c->failed as well as the result: from MPICH 4.3 on, a call whose error handler has run returns MPI_SUCCESS. */
INLINE int end(const struct function *f, struct call *c, int result) {
    if (unlikely(result != MPI_SUCCESS || c->failed)) {
        if (!c->failed)
            hl_mpi_log_error(c, NULL, result, false);
        if (f->sends | f->receives)
            hl_mpi_lost_count = true;
        hl_mpi_end_if_doomed();
    } else {
        if (unlikely(f->special == INIT))
            hl_mpi_user_began(c); /* first, so that the record has the right rank */
        if (c->traced && (!is_poll(f) || hl_mpi_end_poll(c))) {
            if (unlikely(c->peer))
                hl_mpi_resolve_wildcards(c);
            if (f->sends | f->receives)
                hl_mpi_count_messages(c);
            write_record(c);
        }
        if (unlikely(f->new_request | f->made | f->frees | f->special))
            hl_mpi_follow_objects(c);
        if (c->traced)
            store(&c->slot->began, 0);
    }
    if (has_requests(f) && c->requests)
        hl_mpi_forget_finished(c);
    hl_thread.call = NULL;
    return result;
}

#pragma GCC visibility pop

#endif
