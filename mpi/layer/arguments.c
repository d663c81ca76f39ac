/* Arguments that are rarer, or take more work: handles, strings, and types not seen before. */
#include "arguments.h"

struct known hl_mpi_types[KNOWN], hl_mpi_ops[KNOWN];

word hl_mpi_handle_at(const struct call *c, enum kind kind, word pointer) {
    if (!pointer)
        return 0;
    if (kind == FILE_HANDLE)
        return (word)(c->fortran ? FILE_FROM_FORTRAN(*(int *)pointer) : *(MPI_File *)pointer);
    if (kind == REQUEST)
        return (word)(c->fortran ? FROM_FORTRAN(Request, *(int *)pointer) : *(MPI_Request *)pointer);
    if (kind == WINDOW)
        return (word)(c->fortran ? FROM_FORTRAN(Win, *(int *)pointer) : *(MPI_Win *)pointer);
    return (word)(c->fortran ? FROM_FORTRAN(Comm, *(int *)pointer) : *(MPI_Comm *)pointer);
}

static void remember(struct known *place, struct known found) {
    if (replace(&place->handle, 0, BEING_FILLED)) {
        place->name = found.name, place->size = found.size;
        store(&place->handle, found.handle);
    }
}

static struct known ask_type(struct known *place, MPI_Datatype type) {
    struct known found = {(word)type, LABEL("derived"), -1};
    int integers, addresses, types, combiner = MPI_UNDEFINED, length = 0;
    MPI_Count size = -1; /* the result does not always tell of an error */
    char name[MPI_MAX_OBJECT_NAME];
    PMPI(Type_size_x)(type, &size);
    if ((found.size = size) < 0)
        return (struct known){0, unknown, -1};
    PMPI(Type_get_name)(type, name, &length);
    if (length == 0)
        return found;
    memcpy(found.name.text, name, found.name.length = (uint32_t)least((size_t)length, sizeof found.name.text));
    if (strncmp(name, "MPI_", 4) == 0)
        PMPI(Type_get_envelope)(type, &integers, &addresses, &types, &combiner);
    if (combiner == MPI_COMBINER_NAMED)
        remember(place, found);
    return found;
}

/* Whether asking MPI about a type, which may be invalid, is safe now. Open MPI raises no error for a type that is not null. */
static bool may_ask(void) {
#ifdef OPEN_MPI
    return true;
#else
    return load(&hl_mpi_hears_all) && !(hl_thread.in_handler && load(&hl_mpi_locks));
#endif
}

/* The type may be invalid. The program's own call should raise that error, so our handlers ignore it here. */
struct known hl_mpi_ask_type(struct known *place, MPI_Datatype type) {
    if (!type || type == MPI_DATATYPE_NULL || !may_ask())
        return (struct known){0, unknown, -1};
    hl_thread.asking = true;
    struct known found = ask_type(place, type);
    hl_thread.asking = false;
    return found;
}

/* Caches the common types in advance, for times when may_ask is false. */
void hl_mpi_learn_common_types(void) {
    const MPI_Datatype common[] = {MPI_DOUBLE,   MPI_INT,           MPI_BYTE,    MPI_CHAR,    MPI_FLOAT,   MPI_LONG,    MPI_LONG_LONG,
                                   MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_INT32_T, MPI_INT64_T, MPI_UINT8_T, MPI_UINT64_T};
    for (size_t i = 0; i < count_of(common); i++)
        ask_type(place_of(hl_mpi_types, (word)common[i]), common[i]);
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

/* Returns the string argument at position at. It must be the call's
 * first string, since only that one's hidden Fortran length is read. */
const char *hl_mpi_string(const struct call *c, uint8_t at, size_t *length) {
    const char *string = (const char *)c->arguments[at] ?: "";
    *length = c->fortran ? (uint32_t)c->arguments[c->f->fortran_error + 1] : strlen(string);
    while (c->fortran && *length > 0 && string[*length - 1] == ' ')
        --*length;
    return string;
}

static void describe_path(const struct call *c, struct values *v) {
    enum { KEPT = 200 };
    size_t length;
    const char *path = hl_mpi_string(c, c->f->path, &length);
    text(v, J_PATH_KEY, path + length - least(length, KEPT), (uint32_t)least(length, KEPT));
}

void hl_mpi_describe_the_rest(struct call *c, struct values *v, uint64_t polls) {
    const struct function *f = c->f;
    if (f->source)
        describe_peer(f, c, v, true);
    if (f->request)
        hl_mpi_describe_request(c, v);
    if (f->requests)
        hl_mpi_describe_requests(c, v);
    if (f->offset)
        number(v, J_OFFSET_KEY, c->fortran ? *(const int64_t *)c->arguments[f->offset] : (int64_t)c->arguments[f->offset]);
    if (f->path)
        describe_path(c, v);
    if (f->code)
        number(v, J_CODE_KEY, hl_mpi_integer(c, f->code));
    if (f->flag || f->completed) {
        c->done = number(v, J_DONE_KEY, 0);
        if (v->keys)
            v->keys[v->key_count - 1].kind = J_KIND_BOOL;
        number(v, J_POLLS_KEY, (int64_t)polls);
    }
}

void hl_mpi_describe(struct call *c, struct values *v, uint64_t polls) { describe(c->f, c, v, v->keys, polls); }
