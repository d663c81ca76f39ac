/* Arguments that are rarer, or take more work: requests, paths, and types not seen before. */
#include "arguments.h"

struct known hl_mpi_types[KNOWN], hl_mpi_ops[KNOWN];

static void text(struct values *v, const char *name, const char *value, uint32_t length) {
    key(v, name, J_KIND_STRING);
    memcpy(v->at, &length, 4);
    memcpy(v->at + 4, value, length);
    v->at += 4 + length;
}

word hl_mpi_handle_at(const struct call *c, enum kind kind, word pointer) {
    if (!pointer)
        return 0;
    if (kind == FILE_HANDLE)
        return (word)(c->fortran ? PMPI(File_f2c)(*(MPI_Fint *)pointer) : *(MPI_File *)pointer);
    if (kind == WINDOW)
        return (word)(c->fortran ? FROM_FORTRAN(Win, *(MPI_Fint *)pointer) : *(MPI_Win *)pointer);
    return (word)(c->fortran ? FROM_FORTRAN(Comm, *(MPI_Fint *)pointer) : *(MPI_Comm *)pointer);
}

static void remember(struct known *place, struct known found) {
    if (replace(&place->handle, 0, BEING_FILLED)) {
        place->name = found.name, place->size = found.size;
        store(&place->handle, found.handle);
    }
}

struct known hl_mpi_ask_type(struct known *place, MPI_Datatype type) {
    struct known found = {(word)type, LABEL("derived"), -1};
    int integers, addresses, types, combiner, length;
    MPI_Count size;
    char name[MPI_MAX_OBJECT_NAME];
    if (!type || type == MPI_DATATYPE_NULL || PMPI(Type_size_x)(type, &size) != MPI_SUCCESS)
        return (struct known){0, unknown, -1};
    found.size = size;
    if (PMPI(Type_get_name)(type, name, &length) != MPI_SUCCESS || length == 0)
        return found;
    memcpy(found.name.text, name, found.name.length = (uint32_t)least((size_t)length, sizeof found.name.text));
    if (strncmp(name, "MPI_", 4) == 0 && PMPI(Type_get_envelope)(type, &integers, &addresses, &types, &combiner) == MPI_SUCCESS &&
        combiner == MPI_COMBINER_NAMED)
        remember(place, found);
    return found;
}

struct known hl_mpi_name_op(struct known *place, MPI_Op op) {
#define OP(name) {(word)name, LABEL(#name), 0}
    const struct known all[] = {OP(MPI_SUM), OP(MPI_MAX),  OP(MPI_MIN),  OP(MPI_PROD),   OP(MPI_LAND),   OP(MPI_BAND),    OP(MPI_LOR),
                                OP(MPI_BOR), OP(MPI_LXOR), OP(MPI_BXOR), OP(MPI_MINLOC), OP(MPI_MAXLOC), OP(MPI_REPLACE), OP(MPI_NO_OP)};
    for (size_t i = 0; i < count_of(all); i++)
        if (all[i].handle == (word)op)
            return remember(place, all[i]), all[i];
    return (struct known){0, LABEL("user"), 0};
}

/* A request keeps its place until another takes it. Threads can race for one,
 * which at worst gives a wrong peer in a record. */
enum { REQUESTS = 4096 };
static struct request requests[REQUESTS];

static word request_at(const struct call *c, word variable) { return (word)(c->fortran ? FROM_FORTRAN(Request, *(MPI_Fint *)variable) : *(MPI_Request *)variable); }

static struct request *request_place(word handle) { return &requests[(handle * 0x9e3779b97f4a7c15 >> 40) % REQUESTS]; }

void hl_mpi_note_request(const struct call *c) {
    const struct function *f = c->f;
    word variable = c->arguments[f->new_request], handle = request_at(c, variable);
    struct request *r = request_place(handle);
    *r = (struct request){
        .handle = handle, .variable = variable, .of = f, .group = c->group, .group_id = c->group ? c->group->id : 0, .seq = c->seq,
        .peer = f->peer ? hl_mpi_world_rank(c->group, hl_mpi_integer(c, f->peer)) : NOBODY, .tag = f->tag ? tag_of(c, f->tag) : 0,
        .shared = r->handle == handle && !r->awaited, /* MPI has one handle for all sends that are complete at once */
    };
}

static struct request find_request(const struct call *c, word variable) {
    word handle = variable ? request_at(c, variable) : 0;
    struct request *place = request_place(handle), r = *place;
    if (!r.of || r.handle != handle || (r.shared && r.variable != variable))
        return (struct request){.peer = handle == (word)MPI_REQUEST_NULL ? NOBODY : UNKNOWN};
    place->awaited = true;
    r.group = r.group && r.group->id == r.group_id ? r.group : NULL;
    return r;
}

static void describe_request(struct call *c, struct values *v) {
    struct request r = find_request(c, c->arguments[c->f->request]);
    label(v, "of", r.of ? &r.of->name : &unknown);
    label(v, "comm", r.group ? &r.group->name : &unknown);
    number(v, "seq", (int64_t)r.seq);
    uint8_t *peer = number(v, "peer", r.peer), *tag = number(v, "tag", r.tag);
    if (r.peer == ANY || r.tag == ANY)
        c->peer = peer, c->tag = tag, c->peer_group = r.group;
}

static void describe_requests(const struct call *c, struct values *v) {
    enum { LISTED = 16 };
    int count = hl_mpi_integer(c, c->f->request_count), peers[LISTED], listed = 0;
    char list[12 * LISTED], *end = list + sizeof list, *start = end;
    struct request collective = {0};
    word array = c->arguments[c->f->requests];
    for (int i = 0; i < count && array; i++) {
        struct request r = find_request(c, array + (size_t)i * (c->fortran ? sizeof(MPI_Fint) : sizeof(MPI_Request)));
        collective = r.seq && !collective.seq ? r : collective;
        int at = 0;
        while (at < listed && peers[at] != r.peer)
            at++;
        if (at == listed && listed < LISTED && r.peer >= ANY)
            peers[listed++] = r.peer;
    }
    while (listed-- > 0) { /* written from the end */
        for (int peer = abs(peers[listed]), digits = 0; peer > 0 || digits == 0; peer /= 10, digits++)
            *--start = (char)('0' + peer % 10);
        if (peers[listed] < 0)
            *--start = '-';
        if (listed > 0)
            *--start = ',';
    }
    number(v, "requests", count);
    text(v, "peers", start, (uint32_t)(end - start));
    label(v, "comm", collective.group ? &collective.group->name : &(struct label){0});
    number(v, "seq", (int64_t)collective.seq);
}

static void describe_path(const struct call *c, struct values *v) {
    enum { KEPT = 200 };
    const char *path = (const char *)c->arguments[c->f->path] ?: "";
    size_t length = c->fortran ? (uint32_t)c->arguments[c->f->fortran_error + 1] : strlen(path);
    while (c->fortran && length > 0 && path[length - 1] == ' ')
        length--;
    text(v, "path", path + length - least(length, KEPT), (uint32_t)least(length, KEPT));
}

void hl_mpi_describe_the_rest(struct call *c, struct values *v, uint64_t polls) {
    const struct function *f = c->f;
    if (f->source)
        describe_peer(c, v, f->source, "source", f->source_tag, "source_tag");
    if (f->request)
        describe_request(c, v);
    if (f->requests)
        describe_requests(c, v);
    if (f->offset)
        number(v, "offset", c->fortran ? *(const int64_t *)c->arguments[f->offset] : (int64_t)c->arguments[f->offset]);
    if (f->path)
        describe_path(c, v);
    if (f->code)
        number(v, "code", hl_mpi_integer(c, f->code));
    if (f->flag || f->completed) {
        c->done = number(v, "done", 0);
        if (v->keys)
            v->keys[v->key_count - 1].kind = J_KIND_BOOL;
        number(v, "polls", (int64_t)polls);
    }
}

void hl_mpi_describe(struct call *c, struct values *v, uint64_t polls) { describe(c->f, c, v, v->keys, polls); }
