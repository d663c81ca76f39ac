/* The PMPI layer, which logs a program's MPI calls. It sends no message of its own, and is not
 * linked to MPI: at run time it finds the library that the program has linked or opened with dlopen. */
#ifndef HPCLOG_MPI_LAYER_H
#define HPCLOG_MPI_LAYER_H

#include "../../cgoexport/layer/layer.h"

#define OMPI_OMIT_MPI1_COMPAT_DECLS 1
#include <mpi.h>

#pragma GCC visibility push(hidden)

/* Every argument of an MPI function fits in a word. Words that are passed on untouched
 * stay right even if the program uses another MPI than the layer was built for. */
typedef uintptr_t word;
enum { MAX_ARGUMENTS = 14 };

/* For steps that take the struct function as a parameter beside the struct call. Where that
 * parameter is a constant, the compiler drops the branches that do not apply to the function. */
#define INLINE __attribute__((always_inline)) static inline

/* library.c */
enum lookup { OPTIONAL, REQUIRED, WRAPPED };
void *hl_mpi_find(void **known, const char *name, enum lookup);
bool hl_mpi_matches(void *library); /* whether the MPI behind a handle, or with NULL the program's, is the one for this layer */
bool hl_mpi_is_ours(void);
bool hl_mpi_is_mpich(void); /* also true for an MPI derived from MPICH */

#define FIND(name, how)                                               \
    ({                                                                \
        static void *known_;                                          \
        load(&known_) ?: hl_mpi_find(&known_, name, how);             \
    })
#define PMPI(name) ((__typeof__(&PMPI_##name))FIND("PMPI_" #name, REQUIRED))

#if defined(HPCLOG_MPI_ABI)
#define FROM_FORTRAN(Kind, number) PMPI(Kind##_fromint)(number)
#define TO_FORTRAN(Kind, handle) PMPI(Kind##_toint)(handle)
#define FILE_FROM_FORTRAN(number) FROM_FORTRAN(File, number)
#elif defined(OPEN_MPI)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)FIND(#global, REQUIRED))
#define FROM_FORTRAN(Kind, number) PMPI(Kind##_f2c)(number)
#define TO_FORTRAN(Kind, handle) PMPI(Kind##_c2f)(handle)
#define FILE_FROM_FORTRAN(number) FROM_FORTRAN(File, number)
#else
#define FROM_FORTRAN(Kind, number) (number)
#define TO_FORTRAN(Kind, handle) (handle)
#define FILE_FROM_FORTRAN(number) PMPI(File_f2c)(number)
#endif

/* A string as a record holds it, padded so that it is copied as one block. */
struct label {
    uint32_t length;
    char text[36];
};

enum kind { COMMUNICATOR, WINDOW, FILE_HANDLE, REQUEST };
enum special {
    ORDINARY,
    INIT,
    FINALIZE,
    ABORT,
    START,
    JOIN, /* makes a communicator whose members share no parent */
    PARENT,
    NAME,
    CANCEL,
    NEW_HANDLER,
    SET_HANDLER,
    GET_HANDLER
};

/* Describes a wrapped MPI function. The fields from object to fortran_error are
 * positions among its arguments, counted from 1; 0 means that it has no such argument. */
struct function {
    struct label name;
    uint8_t object, count, type, root_count, root_type, partitions, peer, tag, source, source_tag, op, root, status, offset, path, code;
    uint8_t send_counts, receive_counts, own_count;
    uint8_t new_request, request, request_count, requests, flag, completed, made, string_tag, session, handler, fortran_error;
    uint8_t kind, made_kind, special;
    bool collective, frees, same_members, large, request_by_value, sends, receives, persistent;
};

/* What records say in place of a rank. */
enum { ANY = -1, NOBODY = -2, UNKNOWN = -3 };

/* A communicator, or a window, file or persistent collective, which has the members of its communicator. */
struct group {
    word handle;
    struct group *next;
    const struct function *made_by;
    uintptr_t made_at;
    char *title; /* the name or path that the program gave it, or NULL */
    bool uncounted[2]; /* see messages.c */
    uint8_t kind;
    bool used, inter;
    bool follows;  /* it has no error handler of its own: see objects_follow in handlers.c */
    uint32_t told; /* the serial of the journal in which its members were logged, or 0 */
    uint64_t id, collectives;
    struct label name;
    int rank, size, peer_count; /* size counts both sides of an intercommunicator */
    int *members;               /* world ranks, peers first; NULL if they are 0, 1, ... */
};

/* One call, from its begin to its end. */
struct call {
    const struct function *f;
    word *arguments; /* indexed from 1 */
    uintptr_t address;
    bool fortran, traced;
    bool exchange; /* its request is that of an Isendrecv, so it has two peers */
    bool failed;   /* an error handler has run, and the error is logged */
    struct group *group;
    uint64_t seq, began;
    struct caller *caller;
    struct j_calls *calls;
    struct j_call *slot;
    /* Where the record holds values that are known only after the call, or NULL. */
    uint8_t *peer, *tag, *done;
    uint8_t *routes[2]; /* the peer, tag and number of the message that it sends, and that it receives */
    const struct group *peer_group;
    size_t bytes;
    MPI_Status own_status;
    /* The handles of the requests that the call may finish, saved before MPI overwrites them. */
    word *requests, few_requests[16];
};

static inline int hl_mpi_integer(const struct call *c, uint8_t at) {
    return c->fortran ? *(const int *)c->arguments[at] : (int)c->arguments[at];
}

/* groups.c */
extern struct group hl_world;
struct group *hl_mpi_find_group(enum kind, word handle);
void hl_mpi_each_group(void (*visit)(struct group *, word), word);
void hl_mpi_add_self(void);
struct group *hl_mpi_add_group(const struct call *, word handle);
void hl_mpi_name_group(struct group *, const struct call *, uint8_t at);
void hl_mpi_remove_group(struct group *);
void hl_mpi_tell_group(struct group *, uint32_t serial);

static inline int hl_mpi_world_rank(const struct group *g, int rank) {
    if (rank < 0)
        return rank == MPI_ANY_SOURCE ? ANY : rank == MPI_PROC_NULL ? NOBODY : UNKNOWN;
    return !g ? UNKNOWN : g->members && rank < g->peer_count ? g->members[rank] : rank;
}

/* world.c */
extern uint32_t hl_mpi_users; /* counts MPI_Init and each session, until they are finalized */
void hl_mpi_admit_agent(void);
void hl_mpi_user_began(const struct call *);
void hl_mpi_user_ends(const struct call *);
MPI_Group hl_mpi_world_group(void); /* the caller frees it, unless it is MPI_GROUP_NULL */

/* arguments.c */
struct values {
    uint8_t *at;
    hpclog_field *keys; /* gets the key of each value, unless NULL */
    size_t key_count;
};
enum { MAX_KEYS = 20 };
void hl_mpi_describe(struct call *, struct values *, uint64_t polls);
word hl_mpi_handle_at(const struct call *, enum kind, word pointer);
const char *hl_mpi_string(const struct call *, uint8_t at, size_t *length);
void hl_mpi_learn_common_types(void);

/* layouts.c */
void hl_mpi_check_layout(const struct call *);

/* hoards.c */
enum handles { GROUPS, TYPES, REQUEST_HANDLES };
void hl_mpi_handle_made(enum handles, word handle, const char *call, uintptr_t address);
void hl_mpi_handle_freed(enum handles, word handle);

/* messages.c */
enum { OUT, IN };
extern bool hl_mpi_missed_calls, hl_mpi_lost_count;
void hl_mpi_count_messages(const struct call *);

/* requests.c */
void hl_mpi_tell_open_requests(void);
void hl_mpi_note_request(const struct call *, const struct group *made);
void hl_mpi_hold_requests(struct call *);
void hl_mpi_forget_finished(struct call *);
void hl_mpi_count_starts(const struct call *);
void hl_mpi_describe_request(struct call *, struct values *);
void hl_mpi_describe_requests(const struct call *, struct values *);

/* calls.c */
struct thread {
    struct call *call;                 /* the call that the thread is in, or NULL */
    const struct function *in_fortran; /* that call's function, if the call came from Fortran */
    bool asking;                       /* the layer itself is calling MPI, so our handlers ignore errors */
    bool in_handler;                   /* logging from an error handler, where MPICH may hold a lock that our calls need */
    bool in_local;                     /* the thread is in the wrapper of a call that is not logged */
    int doomed_by;                     /* a fatal error's code: the wrapper ends the job once MPI returns */
    uint64_t polls, polling_since;
    struct thread_room *room; /* there once the thread has a traced call */
};
/* Thread-local variables are taken from the stack of every thread, also of those that never call MPI. So what is large is kept apart. */
struct thread_room {
    struct call last_poll;
    struct j_calls spare; /* for a thread without a ring of its own */
};
extern __thread struct thread hl_thread __attribute__((tls_model("initial-exec")));
int hl_mpi_pass_on(const struct function *, void *real, word *arguments, bool fortran);
int hl_mpi_call(const struct function *, void *real, word *arguments, bool fortran, uintptr_t address);
void hl_mpi_log_in_full(struct call *, uint8_t level, const char *message, const hpclog_field *more, size_t count);

/* nesting.c */
bool hl_mpi_call_was_left(const struct function *in_c, uintptr_t frame);

/* errors.c */
/* For an error in a function without a wrapper, the call is NULL, and name is the function's name or NULL. */
void hl_mpi_log_error(struct call *, const char *name, int code, bool fatal);

/* fatal.c */
extern bool hl_mpi_locks; /* MPI may hold a lock in an error handler */
void hl_mpi_be_fatal(enum kind, void *handle, int code, const char *name);
void hl_mpi_end_if_doomed(void);

/* These two bracket a call that is not logged, so that a fatal error in it can end the job afterwards: see fatal.c. */
static inline bool hl_mpi_enter_local(void) {
    bool before = hl_thread.in_local;
    hl_thread.in_local = true;
    return before;
}

static inline int hl_mpi_leave_local(bool before, int result) {
    hl_thread.in_local = before;
    if (unlikely(hl_thread.doomed_by))
        hl_mpi_end_if_doomed();
    return result;
}

/* handlers.c */
extern bool hl_mpi_hears_all;  /* errors without a communicator cannot end the job unseen by our handlers */
extern bool hl_mpi_self_leads; /* errors without a communicator go to MPI_COMM_SELF's handler */
void hl_mpi_begin_handlers(void);
void hl_mpi_watch_errors(enum kind, word handle);
int hl_mpi_handler_call(const struct function *, void *real, word *arguments, bool fortran);

#pragma GCC visibility pop

#endif
