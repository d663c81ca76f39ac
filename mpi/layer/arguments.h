/* What a call's record says of its arguments. */
#ifndef HPCLOG_MPI_ARGUMENTS_H
#define HPCLOG_MPI_ARGUMENTS_H

#include "mpi_layer.h"

#pragma GCC visibility push(hidden)

#define LABEL(words) {sizeof(words) - 1, words}
static const struct label unknown = LABEL("unknown");

INLINE void key(struct values *v, const char *name, uint32_t kind) {
    if (unlikely(v->keys))
        v->keys[v->key_count++] = hpclog_field_(name, kind);
}

/* Returns the value's address, so that it can be changed after the call. */
INLINE uint8_t *number(struct values *v, const char *name, int64_t value) {
    key(v, name, J_KIND_INT);
    memcpy(v->at, &value, 8);
    return (v->at += 8) - 8;
}

INLINE void label(struct values *v, const char *name, const struct label *value) {
    key(v, name, J_KIND_STRING);
    memcpy(v->at, value, sizeof *value);
    v->at += 4 + value->length;
}

INLINE void text(struct values *v, const char *name, const char *value, uint32_t length) {
    key(v, name, J_KIND_STRING);
    memcpy(v->at, &length, 4);
    memcpy(v->at + 4, value, length);
    v->at += 4 + length;
}

/* A cache entry for a predefined type or operation. The first handle that hashes to an entry keeps it. */
struct known {
    word handle;
    struct label name;
    int64_t size;
};
enum { KNOWN = 256, BEING_FILLED = 1 };

extern struct known hl_mpi_types[KNOWN], hl_mpi_ops[KNOWN];
struct known hl_mpi_ask_type(struct known *place, MPI_Datatype);
struct known hl_mpi_name_op(struct known *place, MPI_Op);
void hl_mpi_describe_the_rest(struct call *, struct values *, uint64_t polls);

INLINE struct known *place_of(struct known *table, word handle) { return &table[(handle * 0x9e3779b97f4a7c15 >> 40) % KNOWN]; }

INLINE int64_t count_at(const struct function *f, const struct call *c, uint8_t at) {
    return !f->large ? hl_mpi_integer(c, at) : c->fortran ? *(const int64_t *)c->arguments[at] : (int64_t)c->arguments[at];
}

INLINE void describe_data(const struct function *f, const struct call *c, struct values *v) {
    /* Across an intercommunicator, some ranks pass a count and type that mean nothing. */
    bool significant = !f->collective || (c->group && !c->group->inter);
    bool on_root = f->root_count && significant && hl_mpi_integer(c, f->root) == c->group->rank;
    uint8_t at = on_root ? f->root_type : f->type;
    /* Unsigned, since the product of bad arguments may overflow. */
    uint64_t count = significant ? (uint64_t)count_at(f, c, on_root ? f->root_count : f->count) : 0;
    if (f->partitions)
        count *= (uint64_t)hl_mpi_integer(c, f->partitions);
    MPI_Datatype type = !significant ? 0 : c->fortran ? FROM_FORTRAN(Type, hl_mpi_integer(c, at)) : (MPI_Datatype)c->arguments[at];
    struct known *found = place_of(hl_mpi_types, (word)type), asked;
    if (unlikely(!type || load(&found->handle) != (word)type)) {
        asked = hl_mpi_ask_type(found, type);
        found = &asked;
    }
    number(v, J_COUNT_KEY, (int64_t)count);
    label(v, J_TYPE_KEY, &found->name);
    number(v, J_BYTES_KEY, found->size < 0 ? -1 : (int64_t)((uint64_t)found->size * count));
}

INLINE void describe_op(const struct function *f, const struct call *c, struct values *v) {
    MPI_Op op = c->fortran ? FROM_FORTRAN(Op, hl_mpi_integer(c, f->op)) : (MPI_Op)c->arguments[f->op];
    struct known *found = place_of(hl_mpi_ops, (word)op), asked;
    if (unlikely(!op || load(&found->handle) != (word)op)) {
        asked = hl_mpi_name_op(found, op);
        found = &asked;
    }
    label(v, J_OP_KEY, &found->name);
}

INLINE int tag_of(const struct call *c, uint8_t at) { return hl_mpi_integer(c, at) == MPI_ANY_TAG ? ANY : hl_mpi_integer(c, at); }

INLINE void describe_peer(const struct function *f, struct call *c, struct values *v, bool second) {
    const uint8_t tag_at = second ? f->source_tag : f->tag;
    int peer = hl_mpi_world_rank(c->group, hl_mpi_integer(c, second ? f->source : f->peer)), tag = tag_at ? tag_of(c, tag_at) : 0;
    uint8_t *peer_value = number(v, second ? J_SOURCE_KEY : J_PEER_KEY, peer);
    uint8_t *tag_value = tag_at ? number(v, second ? J_SOURCE_TAG_KEY : J_TAG_KEY, tag) : NULL;
    if (f->sends | f->receives) {
        number(v, second ? J_SOURCE_NTH_KEY : J_NTH_KEY, 0);
        c->routes[second || !f->sends ? IN : OUT] = peer_value;
    }
    if (tag_at && (peer == ANY || tag == ANY))
        c->peer = peer_value, c->tag = tag_value, c->peer_group = c->group;
}

INLINE void describe(const struct function *f, struct call *restrict c, struct values *restrict out, hpclog_field *keys, uint64_t polls) {
    struct values *v = &(struct values){out->at, keys, 0};
    c->peer = c->done = NULL;
    label(v, J_CALL_KEY, &f->name);
    if ((f->object && f->kind != REQUEST) || f->collective)
        label(v, J_COMM_KEY, c->group ? &c->group->name : &unknown);
    if (f->collective) {
        number(v, J_SIZE_KEY, c->group ? c->group->size : 0);
        number(v, J_SEQ_KEY, (int64_t)c->seq);
    }
    if (f->root)
        number(v, J_ROOT_KEY, c->group && !c->group->inter ? hl_mpi_world_rank(c->group, hl_mpi_integer(c, f->root)) : UNKNOWN);
    if (f->op)
        describe_op(f, c, v);
    if (f->count)
        describe_data(f, c, v);
    if (f->peer)
        describe_peer(f, c, v, false);
    *out = *v;
    if (f->source | f->request | f->requests | f->offset | f->path | f->code | f->flag)
        hl_mpi_describe_the_rest(c, out, polls);
}

#pragma GCC visibility pop

#endif
