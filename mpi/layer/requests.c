/* What each request is for, so that a wait can say whom it waits for. */
#include "calls.h"

struct request {
    word handle, variable;
    const struct function *of; /* NULL once it is finished */
    const struct group *group;
    uint64_t group_id, seq;
    int peer, tag, source, source_tag;
    bool awaited, shared;
};

/* The requests of one entry that no call has completed. The count holds whatever becomes of the entry. */
struct unfinished {
    int count, peer, tag;
    bool mixed; /* they are from more than one place, and the rest describes the newest */
    const struct function *of;
    uintptr_t address;
};

/* A request keeps its entry until it is finished or another request hashes there.
 * Threads can race for an entry, which at worst gives a wrong peer in a record. */
enum { REQUESTS = 4096 };
static struct request requests[REQUESTS];
static struct unfinished unfinished[REQUESTS];

static struct request *place_for(word handle) { return &requests[(handle * 0x9e3779b97f4a7c15 >> 40) % REQUESTS]; }

static int count_in(const struct call *c) { return c->f->request ? 1 : c->arguments[c->f->requests] ? hl_mpi_integer(c, c->f->request_count) : 0; }

static word variable_of(const struct call *c, int index) {
    return c->arguments[c->f->request ?: c->f->requests] + (size_t)index * (c->fortran ? sizeof(int) : sizeof(MPI_Request));
}

static word handle_of(const struct call *c, int index) {
    word variable = variable_of(c, index);
    if (c->fortran)
        return hl_mpi_handle_at(c, REQUEST, variable);
    return c->f->request_by_value ? (word)(MPI_Request)variable : variable ? (word)*(MPI_Request *)variable : 0;
}

/* made is the group of a persistent collective, or NULL. */
void hl_mpi_note_request(const struct call *c, const struct group *made) {
    const struct function *f = c->f;
    const struct group *group = made ?: c->group;
    word variable = c->arguments[f->new_request], handle = hl_mpi_handle_at(c, REQUEST, variable);
    struct request *r = place_for(handle);
    *r = (struct request){
        .handle = handle, .variable = variable, .of = f, .group = group, .group_id = group ? group->id : 0, .seq = c->seq,
        .peer = f->peer ? hl_mpi_world_rank(group, hl_mpi_integer(c, f->peer)) : NOBODY, .tag = f->tag ? tag_of(c, f->tag) : 0,
        .source = f->source ? hl_mpi_world_rank(group, hl_mpi_integer(c, f->source)) : NOBODY,
        .source_tag = f->source ? tag_of(c, f->source_tag) : 0,
        .shared = r->of && r->handle == handle && !r->awaited, /* MPI gives one handle to all sends that complete immediately */
    };
    if (c->traced && handle != (word)MPI_REQUEST_NULL)
        hl_mpi_handle_made(REQUEST_HANDLES, handle, f->name.text, c->address);
    if (c->traced && !f->persistent && handle != (word)MPI_REQUEST_NULL) {
        struct unfinished *u = &unfinished[r - requests];
        u->mixed = add(&u->count, 1) > 1 && (u->mixed || u->address != c->address);
        u->of = f, u->address = c->address, u->peer = r->peer, u->tag = r->tag;
    }
}

void hl_mpi_tell_open_requests(void) {
    if (hl_mpi_missed_calls)
        hl_record(NULL, &(struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .kind = J_RECORD_CALLS_MISSED, .level = J_LEVEL_DEBUG,
                                            .text = "some calls for messages were not logged", .literal = true});
    for (const struct unfinished *u = unfinished; u < unfinished + REQUESTS && !hl_mpi_missed_calls; u++) {
        if (u->count <= 0)
            continue;
        const hpclog_field fields[] = {hpclog_str(J_OF_KEY, u->of->name.text), hpclog_int(J_PEER_KEY, u->peer), hpclog_int(J_TAG_KEY, u->tag),
                                       hpclog_int(J_REQUESTS_KEY, u->count), hpclog_bool(J_MIXED_KEY, u->mixed)};
        hl_log_at(unfinished, hl_place(u->address),
                  (struct statement){.channel = J_MPI_CHANNEL, .kind = J_RECORD_OPEN_REQUEST, .level = J_LEVEL_DEBUG,
                                     .text = "request never completed", .literal = true, .fields = fields, .field_count = count_of(fields)});
    }
}

static struct request find(const struct call *c, int index) {
    word handle = c->requests ? c->requests[index] : handle_of(c, index);
    struct request *place = place_for(handle), r = *place;
    if (!r.of || r.handle != handle || (r.shared && r.variable != variable_of(c, index)))
        return (struct request){.peer = handle == (word)MPI_REQUEST_NULL ? NOBODY : UNKNOWN, .source = NOBODY};
    place->awaited = true;
    r.group = r.group && r.group->id == r.group_id ? r.group : NULL;
    if (r.group && r.group->kind == REQUEST)
        r.seq = r.group->collectives;
    return r;
}

/* Saves the handles before the call, since MPI overwrites the handle of a request that it finishes. */
void hl_mpi_hold_requests(struct call *c) {
    int count = count_in(c);
    word *handles = count <= (int)count_of(c->few_requests) ? c->few_requests : malloc(sizeof *handles * (size_t)count);
    for (int i = 0; handles && i < count; i++)
        handles[i] = handle_of(c, i);
    c->requests = handles;
    if (c->f->request) {
        const struct request *r = place_for(handles[0]);
        const struct function *of = r->of;
        c->exchange = of && r->handle == handles[0] && of->source;
    }
}

/* MPI reuses a finished request's handle, perhaps in a call without
 * a wrapper. The old entry would then describe the wrong request. */
void hl_mpi_forget_finished(struct call *c) {
    for (int i = 0, count = c->f->request_by_value ? 0 : count_in(c); i < count; i++) {
        struct request *r = place_for(c->requests[i]);
        if (handle_of(c, i) == c->requests[i])
            continue;
        add(&unfinished[r - requests].count, -1);
        hl_mpi_handle_freed(REQUEST_HANDLES, c->requests[i]);
        if (r->handle == c->requests[i] && r->awaited)
            r->of = NULL;
    }
    if (c->requests != c->few_requests)
        free(c->requests);
}

/* Ranks may start persistent collectives in any order, so each collective counts its own starts, and each start gets a record. */
void hl_mpi_count_starts(const struct call *c) {
    for (int i = 0, count = count_in(c); i < count; i++) {
        struct group *g = hl_mpi_find_group(REQUEST, handle_of(c, i));
        if (!g)
            continue;
        g->collectives++;
        struct journal *j = traced() ? hl_journal(false) : NULL;
        if (!j || !j->control)
            continue;
        if (g->told != j->table->serial)
            hl_mpi_tell_group(g, j->table->serial);
        const hpclog_field fields[] = {hpclog_str(J_OF_KEY, g->made_by->name.text), hpclog_str(J_COMM_KEY, g->name.text), hpclog_int(J_SIZE_KEY, g->size),
                                       hpclog_int(J_SEQ_KEY, (int64_t)g->collectives)};
        hl_log_at(requests, hl_place(c->address),
                  (struct statement){.channel = J_MPI_CHANNEL, .kind = J_RECORD_COLLECTIVE_START, .level = J_LEVEL_DEBUG,
                                     .text = "collective started", .literal = true, .fields = fields, .field_count = count_of(fields)});
    }
}

void hl_mpi_describe_request(struct call *c, struct values *v) {
    struct request r = find(c, 0);
    label(v, J_OF_KEY, r.of ? &r.of->name : &unknown);
    label(v, J_COMM_KEY, r.group ? &r.group->name : &unknown);
    number(v, J_SEQ_KEY, (int64_t)r.seq);
    uint8_t *peer = number(v, J_PEER_KEY, r.peer), *tag = number(v, J_TAG_KEY, r.tag);
    if (c->exchange) { /* wildcards stay, since not every MPI fills the status of an Isendrecv */
        number(v, J_SOURCE_KEY, r.source);
        number(v, J_SOURCE_TAG_KEY, r.source_tag);
    } else if (r.peer == ANY || r.tag == ANY) {
        c->peer = peer, c->tag = tag, c->peer_group = r.group;
    }
}

enum { LISTED = 16 };

static int list_peer(int *peers, int listed, int peer) {
    int at = 0;
    while (at < listed && peers[at] != peer)
        at++;
    if (at == listed && listed < LISTED && peer >= ANY)
        peers[listed++] = peer;
    else if (at == LISTED && peer >= ANY)
        peers[LISTED - 1] = ANY; /* there are more */
    return listed;
}

void hl_mpi_describe_requests(const struct call *c, struct values *v) {
    int peers[LISTED], listed = 0;
    char list[12 * LISTED], *end = list + sizeof list, *start = end;
    struct request collective = {0};
    for (int i = 0, count = count_in(c); i < count; i++) {
        struct request r = find(c, i);
        collective = r.seq && !collective.seq ? r : collective;
        listed = list_peer(peers, listed, r.peer);
        if (unlikely(r.source != NOBODY))
            listed = list_peer(peers, listed, r.source);
    }
    while (listed-- > 0) { /* written from the end */
        for (int peer = abs(peers[listed]), digits = 0; peer > 0 || digits == 0; peer /= 10, digits++)
            *--start = (char)('0' + peer % 10);
        if (peers[listed] < 0)
            *--start = '-';
        if (listed > 0)
            *--start = ',';
    }
    number(v, J_REQUESTS_KEY, hl_mpi_integer(c, c->f->request_count));
    text(v, J_PEERS_KEY, start, (uint32_t)(end - start));
    label(v, J_COMM_KEY, collective.group ? &collective.group->name : &(struct label){0});
    number(v, J_SEQ_KEY, (int64_t)collective.seq);
}
