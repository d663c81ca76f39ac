/* Programs that use MPI 4, dynamic processes, and ways out of a call. Where one is wrong, rank 2 is to blame. */
#include "scenario.h"

#include <mpi.h>
#include <setjmp.h>

#define WORLD MPI_COMM_WORLD
#define HAS_SESSIONS (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)
static int rank, in[8], out[8];

static void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
}

static void end(void) {
    MPI_Barrier(WORLD);
    MPI_Finalize();
}

/* The calls come from deeper in the stack than the one that was left. */
__attribute__((noinline)) static void barriers(void) {
    volatile char room[4096];
    for (room[0] = 0; room[0] < 20; room[0]++)
        MPI_Barrier(WORLD);
}

static jmp_buf safety;
static void jump_from_handler(MPI_Comm *comm, int *code, ...) { longjmp(safety, comm && code); }

SCENARIO(handler_jumps) {
    MPI_Errhandler handler;
    begin();
    MPI_Comm_create_errhandler(jump_from_handler, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(safety))
        MPI_Send(in, 1, MPI_INT, 99, 0, WORLD);
    sleep((unsigned)n);
    barriers();
    MPI_Finalize();
}

/* An attribute's callback runs inside MPI_Comm_dup, and so does the jump. */
static int copy_attribute(MPI_Comm comm, int key, void *extra, void *from, void *to, int *flag) {
    (void)comm, (void)key, (void)extra, (void)from, (void)to, (void)flag;
    MPI_Barrier(MPI_COMM_SELF);
    longjmp(safety, 1);
}

SCENARIO(callback_jumps) {
    MPI_Comm first, second;
    int key;
    begin();
    MPI_Comm_dup(MPI_COMM_SELF, &first);
    MPI_Comm_create_keyval(copy_attribute, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(first, key, in);
    if (!setjmp(safety))
        MPI_Comm_dup(first, &second);
    barriers();
    _exit(0); /* MPI is in no state to be finalized */
}

/* The second request gets the handle of the first, in a call that no layer sees. */
SCENARIO(reused_request) {
    MPI_Request request, first;
    begin();
    MPI_Irecv(in, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &request);
    first = request;
    MPI_Cancel(&request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    PMPI_Irecv(in, 1, MPI_INT, 0, 2, MPI_COMM_SELF, &request);
    REQUIRE(request == first);
    MPI_Send(out, 1, MPI_INT, 0, 2, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    end();
}

SCENARIO(status_cycle) {
    MPI_Request request;
    begin();
    MPI_Irecv(in, 1, MPI_INT, rank ^ 1, 7, WORLD, &request);
    for (int done = rank < 2; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE); /* the status */
    end();
}

SCENARIO(spawn) {
    MPI_Comm parent, other;
    begin();
    MPI_Comm_get_parent(&parent);
    if ((other = parent) == MPI_COMM_NULL)
        MPI_Comm_spawn(arguments[0], (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
}

/* As mpi4py does. It prints which of these its MPI has. */
#if !HAS_SESSIONS
int MPI_Isendrecv_replace(void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request *);
#endif
#pragma weak MPI_Isendrecv_replace
extern int any_large_call(void) __asm__("MPI_Bsend_c") __attribute__((weak));

SCENARIO(ask) {
    int has[] = {!!MPI_Isendrecv_replace, !!any_large_call, !!dlsym(RTLD_DEFAULT, "MPI_Buffer_flush")};
    begin();
    if (rank == 0)
        printf("%d %d %d\n", has[0], has[1], has[2]);
    end();
}

#if MPI_VERSION >= 4
SCENARIO(large_cycle) {
    begin();
    if (rank >= 2)
        MPI_Recv_c(in, 1, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE); /* the large receive */
    end();
}
#endif

#if HAS_SESSIONS
SCENARIO(exchange_cycle) {
    MPI_Request request;
    begin();
    if (rank >= 2) {
        MPI_Isendrecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, out, 1, MPI_INT, rank ^ 1, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* the exchange */
    }
    end();
}

SCENARIO(skipped_start) {
    MPI_Request requests[2];
    begin();
    MPI_Bcast_init(in, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    while (rank == 2)
        usleep(1000);
    MPI_Start(&requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE); /* the restart */
}

static MPI_Comm begin_session(MPI_Session *session) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    return comm;
}

static void end_session(MPI_Session session, MPI_Comm comm) {
    MPI_Barrier(comm); /* the session's barrier */
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

/* With 1, rank 2 never comes. */
SCENARIO(sessions) {
    MPI_Session first, second;
    MPI_Comm one = begin_session(&first), other = begin_session(&second);
    while (n && rank == 2)
        usleep(1000);
    end_session(first, one);
    end_session(second, other);
}

/* The error belongs to the communicator, whatever would become of one about the type alone. */
SCENARIO(session_returns) {
    MPI_Session session;
    MPI_Comm comm = begin_session(&session);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Send(in, 1, sizeof comm == sizeof(int) ? (MPI_Datatype)comm : MPI_DATATYPE_NULL, 0, 0, comm) != MPI_SUCCESS);
    end_session(session, comm);
}

SCENARIO(tour) {
    MPI_Request requests[2];
    MPI_Session session;
    begin();
#if MPI_VERSION >= 4
    rank ? MPI_Bcast(in, 3, MPI_INT, 0, WORLD) : MPI_Bcast_c(in, 3, MPI_INT, 0, WORLD);
    MPI_Send_c(in, 5000000000, MPI_INT, MPI_PROC_NULL, 0, WORLD);
#endif
    MPI_Isendrecv(in, 1, MPI_INT, (rank + 1) % 4, 3, out, 1, MPI_INT, (rank + 3) % 4, 3, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);

    MPI_Allreduce_init(in, out, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 2; i++) {
        rank % 2 ? MPI_Startall(2, requests) : (MPI_Start(&requests[0]), MPI_Start(&requests[1]));
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    if (rank % 2)
        MPI_Precv_init(in, 2, 3, MPI_INT, rank ^ 1, 4, WORLD, MPI_INFO_NULL, requests);
    else
        MPI_Psend_init(in, 2, 3, MPI_INT, rank ^ 1, 4, WORLD, MPI_INFO_NULL, requests);
    MPI_Start(requests);
    for (int arrived = rank % 2 == 0; !arrived;)
        MPI_Parrived(requests[0], 1, &arrived);
    if (rank % 2 == 0)
        MPI_Pready_range(0, 1, requests[0]);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Request_free(requests);

    MPI_Comm comm = begin_session(&session);
    end_session(session, comm);
    end();
}
#endif
