/* The PMPI layer. It sends no message of its own, and is not linked to MPI: it
 * finds the library that the program has loaded, however it did. */
#ifndef HPCLOG_MPI_LAYER_H
#define HPCLOG_MPI_LAYER_H

#include "../../cgoexport/layer/layer.h"

#define OMPI_OMIT_MPI1_COMPAT_DECLS 1
#include <mpi.h>

#pragma GCC visibility push(hidden)

/* Every argument of an MPI function fits one. Passing words on untouched is
 * right even if the program turns out to use another MPI. */
typedef uintptr_t word;

/* Such steps take the call's function apart from the call. Where it is a constant, what does not apply to it falls away. */
#define INLINE __attribute__((always_inline)) static inline

/* library.c */
void *hl_mpi_find(void **known, const char *name, bool required);
bool hl_mpi_is_ours(void);

#define FIND(name, required)                                          \
    ({                                                                \
        static void *known_;                                          \
        load(&known_) ?: hl_mpi_find(&known_, name, required);        \
    })
#define PMPI(name) ((__typeof__(&PMPI_##name))FIND("PMPI_" #name, true))

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)FIND(#global, true))
#define FROM_FORTRAN(Kind, number) PMPI(Kind##_f2c)(number)
#else
#define FROM_FORTRAN(Kind, number) (number)
#endif

/* A string as a record holds it, padded so that it is copied as one block. */
struct label {
    uint32_t length;
    char text[32];
};

enum kind { COMMUNICATOR, WINDOW, FILE_HANDLE };
enum special { ORDINARY, INIT, FINALIZE, ABORT, JOIN };

/* The numbers are positions among the arguments, from 1, or 0 for "has none". */
struct function {
    struct label name;
    uint8_t object, count, type, root_count, root_type, peer, tag, source, source_tag, op, root, status, offset, path, code;
    uint8_t new_request, request, request_count, requests, flag, completed, made, fortran_error;
    uint8_t kind, made_kind, special;
    bool collective, frees, same_members;
};

/* What records say in place of a rank. */
enum { ANY = -1, NOBODY = -2, UNKNOWN = -3 };

/* groups.c: a communicator, or a window or file with the members of one. */
struct group {
    word handle;
    struct group *next;
    uint8_t kind;
    bool used, inter;
    uint32_t told; /* the serial of the journal that has its definition */
    uint64_t id, collectives;
    struct label name;
    int rank, size, peer_count; /* size counts both sides of an intercommunicator */
    int *members;               /* world ranks, peers first; NULL if they are 0, 1, ... */
};

extern struct group hl_world;
void hl_mpi_begin_groups(void);
struct group *hl_mpi_find_group(enum kind, word handle);
struct group *hl_mpi_add_group(const struct function *, word handle, const struct group *parent, uint64_t seq, int tag);
void hl_mpi_remove_group(struct group *);
void hl_mpi_tell_group(struct group *, uint32_t serial);

static inline int hl_mpi_world_rank(const struct group *g, int rank) {
    if (rank < 0)
        return rank == MPI_ANY_SOURCE ? ANY : rank == MPI_PROC_NULL ? NOBODY : UNKNOWN;
    return !g ? UNKNOWN : g->members && rank < g->peer_count ? g->members[rank] : rank;
}

/* What a request is for. */
struct request {
    word handle, variable;
    const struct function *of;
    const struct group *group;
    uint64_t group_id, seq;
    int peer, tag;
    bool awaited, shared;
};

/* One call, from hl_mpi_begin to hl_mpi_end. */
struct call {
    const struct function *f;
    word *arguments; /* from 1 */
    uintptr_t address;
    bool fortran, traced;
    struct group *group;
    uint64_t seq, began;
    struct caller *caller;
    struct j_call *slot;
    /* Values that the call's outcome changes, or NULL. */
    uint8_t *peer, *tag, *done;
    const struct group *peer_group;
    size_t bytes;
    MPI_Status own_status;
};

/* arguments.c */
struct values {
    uint8_t *at;
    hpclog_field *keys; /* filled too, unless NULL */
    size_t key_count;
};
enum { MAX_KEYS = 20 };
void hl_mpi_describe(struct call *, struct values *, uint64_t polls);
void hl_mpi_note_request(const struct call *);
word hl_mpi_handle_at(const struct call *, enum kind, word pointer);

static inline int hl_mpi_integer(const struct call *c, uint8_t at) {
    return c->fortran ? *(const int *)c->arguments[at] : (int)c->arguments[at];
}

/* calls.c */
struct thread {
    bool inside; /* what MPI calls in its turn is not the program's */
    uint64_t polls, polling_since;
    struct call last_poll;
    /* Set by the handler that stands in for the fatal one. */
    int fatal_code;
    enum kind fatal_kind;
    word fatal_handle;
    struct j_call spare; /* for a thread without a ring of its own */
};
extern __thread struct thread hl_thread __attribute__((tls_model("initial-exec")));
extern bool hl_mpi_running;
void hl_mpi_begin(const struct function *, struct call *);
int hl_mpi_end(const struct function *, struct call *, int result);
void hl_mpi_log_in_full(struct call *, uint8_t level, const char *message, const hpclog_field *more, size_t count);

/* errors.c */
void hl_mpi_watch_errors(enum kind, word handle);
void hl_mpi_report_error(struct call *, int code);

#pragma GCC visibility pop

#endif
