/* What a call's record says of its arguments. */
#include "mpi_layer.h"

static inline void key(struct values *v, const char *name, uint32_t kind) {
    if (unlikely(v->keys))
        v->keys[v->key_count++] = hpclog_field_(name, kind);
}

/* Returns where the value stands. */
static inline uint8_t *number(struct values *v, const char *name, int64_t value) {
    key(v, name, J_KIND_INT);
    memcpy(v->at, &value, 8);
    return (v->at += 8) - 8;
}

static inline void label(struct values *v, const char *name, const struct label *value) {
    key(v, name, J_KIND_STRING);
    memcpy(v->at, value, sizeof *value);
    v->at += 4 + value->length;
}

static void text(struct values *v, const char *name, const char *value, uint32_t length) {
    key(v, name, J_KIND_STRING);
    memcpy(v->at, &length, 4);
    memcpy(v->at + 4, value, length);
    v->at += 4 + length;
}

#define LABEL(words) {sizeof(words) - 1, words}
static const struct label unknown = LABEL("unknown");

word hl_mpi_handle_at(const struct call *c, enum kind kind, word pointer) {
    if (!pointer)
        return 0;
    if (kind == FILE_HANDLE)
        return (word)(c->fortran ? PMPI(File_f2c)(*(MPI_Fint *)pointer) : *(MPI_File *)pointer);
    if (kind == WINDOW)
        return (word)(c->fortran ? FROM_FORTRAN(Win, *(MPI_Fint *)pointer) : *(MPI_Win *)pointer);
    return (word)(c->fortran ? FROM_FORTRAN(Comm, *(MPI_Fint *)pointer) : *(MPI_Comm *)pointer);
}

/* Predefined types and operations are remembered, each by the first to take its place. */
struct known {
    word handle;
    struct label name;
    int64_t size;
};
enum { KNOWN = 256, BEING_FILLED = 1 };

static struct known *place_of(struct known *table, word handle) { return &table[(handle * 0x9e3779b97f4a7c15 >> 40) % KNOWN]; }

static void remember(struct known *place, struct known found) {
    if (replace(&place->handle, 0, BEING_FILLED)) {
        place->name = found.name, place->size = found.size;
        store(&place->handle, found.handle);
    }
}

__attribute__((noinline)) static struct known ask_type(struct known *place, MPI_Datatype type) {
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

static void describe_data(const struct call *c, struct values *v) {
    static struct known types[KNOWN];
    const struct function *f = c->f;
    /* Across an intercommunicator, some ranks pass a count and type that mean nothing. */
    bool significant = !f->collective || (c->group && !c->group->inter);
    bool on_root = f->root_count && significant && hl_mpi_integer(c, f->root) == c->group->rank;
    uint8_t at = on_root ? f->root_type : f->type;
    int count = significant ? hl_mpi_integer(c, on_root ? f->root_count : f->count) : 0;
    MPI_Datatype type = !significant ? 0 : c->fortran ? FROM_FORTRAN(Type, hl_mpi_integer(c, at)) : (MPI_Datatype)c->arguments[at];
    struct known *found = place_of(types, (word)type), asked;
    if (unlikely(!type || load(&found->handle) != (word)type)) {
        asked = ask_type(found, type);
        found = &asked;
    }
    number(v, "count", count);
    label(v, "type", &found->name);
    number(v, "bytes", found->size < 0 ? -1 : found->size * count);
}

__attribute__((noinline)) static struct known name_op(struct known *place, MPI_Op op) {
#define OP(name) {(word)name, LABEL(#name), 0}
    const struct known all[] = {OP(MPI_SUM), OP(MPI_MAX),  OP(MPI_MIN),  OP(MPI_PROD),   OP(MPI_LAND),   OP(MPI_BAND),    OP(MPI_LOR),
                                OP(MPI_BOR), OP(MPI_LXOR), OP(MPI_BXOR), OP(MPI_MINLOC), OP(MPI_MAXLOC), OP(MPI_REPLACE), OP(MPI_NO_OP)};
    for (size_t i = 0; i < count_of(all); i++)
        if (all[i].handle == (word)op)
            return remember(place, all[i]), all[i];
    return (struct known){0, LABEL("user"), 0};
}

static void describe_op(const struct call *c, struct values *v) {
    static struct known ops[KNOWN];
    MPI_Op op = c->fortran ? FROM_FORTRAN(Op, hl_mpi_integer(c, c->f->op)) : (MPI_Op)c->arguments[c->f->op];
    struct known *found = place_of(ops, (word)op), asked;
    if (unlikely(!op || load(&found->handle) != (word)op)) {
        asked = name_op(found, op);
        found = &asked;
    }
    label(v, "op", &found->name);
}

/* A request keeps its place until another takes it. Threads can race for one,
 * which at worst gives a wrong peer in a record. */
enum { REQUESTS = 4096 };
static struct request requests[REQUESTS];

static word request_at(const struct call *c, word variable) { return (word)(c->fortran ? FROM_FORTRAN(Request, *(MPI_Fint *)variable) : *(MPI_Request *)variable); }

static struct request *request_place(word handle) { return &requests[(handle * 0x9e3779b97f4a7c15 >> 40) % REQUESTS]; }

static int tag_of(const struct call *c, uint8_t at) { return hl_mpi_integer(c, at) == MPI_ANY_TAG ? ANY : hl_mpi_integer(c, at); }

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

static void describe_peer(struct call *c, struct values *v, uint8_t peer_at, const char *peer_key, uint8_t tag_at, const char *tag_key) {
    int peer = hl_mpi_world_rank(c->group, hl_mpi_integer(c, peer_at)), tag = tag_at ? tag_of(c, tag_at) : 0;
    uint8_t *peer_value = number(v, peer_key, peer), *tag_value = tag_at ? number(v, tag_key, tag) : NULL;
    if (tag_at && (peer == ANY || tag == ANY))
        c->peer = peer_value, c->tag = tag_value, c->peer_group = c->group;
}

__attribute__((noinline)) static void describe_the_rest(struct call *c, struct values *v, uint64_t polls) {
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

static inline void describe(struct call *restrict c, struct values *restrict out, hpclog_field *keys, uint64_t polls) {
    const struct function *f = c->f;
    struct values *v = &(struct values){out->at, keys, 0};
    c->peer = c->done = NULL;
    label(v, "call", &f->name);
    if (f->object || f->collective)
        label(v, "comm", c->group ? &c->group->name : &unknown);
    if (f->collective) {
        number(v, "size", c->group ? c->group->size : 0);
        number(v, "seq", (int64_t)c->seq);
    }
    if (f->root)
        number(v, "root", c->group && !c->group->inter ? hl_mpi_world_rank(c->group, hl_mpi_integer(c, f->root)) : UNKNOWN);
    if (f->op)
        describe_op(c, v);
    if (f->count)
        describe_data(c, v);
    if (f->peer)
        describe_peer(c, v, f->peer, "peer", f->tag, "tag");
    *out = *v;
    if (f->source | f->request | f->requests | f->offset | f->path | f->code | f->flag)
        describe_the_rest(c, out, polls);
}

void hl_mpi_describe(struct call *c, struct values *v, uint64_t polls) { describe(c, v, v->keys, polls); }

/* As one function that knows it has no keys, this takes half the time. */
__attribute__((flatten)) size_t hl_mpi_put_values(struct call *c, uint8_t *values, uint64_t polls) {
    struct values v = {values, NULL, 0};
    describe(c, &v, NULL, polls);
    return (size_t)(v.at - values);
}
