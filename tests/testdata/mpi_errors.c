/* Calls with one bad argument each, for every family of MPI calls.
 *
 * usage: mpi_errors HOW [multiple] [CASE]
 *
 * HOW is the error handler: fatal (the default one), set_fatal, return, own, or
 * world_returns or self_returns (set there alone, after the other objects are made).
 * With "list" it prints the cases. Without a case, it tries all. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
/* Where a handle is a pointer, MPI itself crashes on one of another kind. */
#define NO_TYPE (sizeof(MPI_Comm) == sizeof(int) ? (MPI_Datatype)WORLD : MPI_DATATYPE_NULL)

static int in[64], out[64], *exposed, flag, nobody = 99, ones[] = {1, 1}, places[] = {0, 1}, rank;
static MPI_Comm copy, made;
static MPI_Group all, some;
static MPI_Win window, made_window;
static MPI_File file, made_file;
static MPI_Request request;
static MPI_Datatype uncommitted, made_type;

static int truncated(MPI_Request *waited) {
    MPI_Request sent;
    MPI_Isend(in, 8, MPI_INT, rank ^ 1, 0, copy, &sent);
    int code = waited ? MPI_Irecv(out, 1, MPI_INT, rank ^ 1, 0, copy, waited) : MPI_Recv(out, 1, MPI_INT, rank ^ 1, 0, copy, NO_STATUS);
    code = waited ? MPI_Wait(waited, NO_STATUS) : code;
    MPI_Wait(&sent, NO_STATUS);
    return code;
}

static void try_all(int (*wanted)(const char *), void (*done)(const char *, int)) {
#define CASE(name, call) \
    if (wanted(#name))   \
    done(#name, call)
    CASE(send_buffer, MPI_Send(NULL, 1, MPI_INT, 0, 0, copy));
    CASE(send_count, MPI_Send(in, -1, MPI_INT, 0, 0, copy));
    CASE(send_type, MPI_Send(in, 1, NO_TYPE, 0, 0, copy));
    CASE(send_uncommitted, MPI_Send(in, 1, uncommitted, 0, 0, copy));
    CASE(send_rank, MPI_Send(in, 1, MPI_INT, nobody, 0, WORLD));
    CASE(send_self, MPI_Send(in, 1, MPI_INT, nobody, 0, MPI_COMM_SELF));
    CASE(send_tag, MPI_Send(in, 1, MPI_INT, 0, -7, copy));
    CASE(send_comm, MPI_Send(in, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    CASE(recv_rank, MPI_Recv(in, 1, MPI_INT, -77, MPI_ANY_TAG, copy, NO_STATUS));
    CASE(recv_truncate, truncated(NULL));
    CASE(sendrecv_source, MPI_Sendrecv(in, 1, MPI_INT, 0, 0, out, 1, MPI_INT, nobody, 0, copy, NO_STATUS));
    CASE(probe_tag, MPI_Iprobe(0, -7, copy, &flag, NO_STATUS));

    CASE(isend_request, MPI_Isend(in, 1, MPI_INT, 0, 0, copy, NULL));
    CASE(irecv_type, MPI_Irecv(in, 1, NO_TYPE, 0, 0, copy, &request));
    CASE(wait_truncate, truncated(&request));
    CASE(wait_request, MPI_Wait(NULL, NO_STATUS));
    CASE(waitall_count, MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE));
    CASE(test_flag, MPI_Test((request = MPI_REQUEST_NULL, &request), NULL, NO_STATUS));
    CASE(start_request, MPI_Start((request = MPI_REQUEST_NULL, &request)));
    CASE(free_request, MPI_Request_free((request = MPI_REQUEST_NULL, &request)));

    CASE(barrier_comm, MPI_Barrier(MPI_COMM_NULL));
    CASE(bcast_root, MPI_Bcast(in, 1, MPI_INT, nobody, copy));
    CASE(bcast_count, MPI_Bcast(in, -1, MPI_INT, 0, copy));
    CASE(allreduce_op, MPI_Allreduce(in, out, 1, MPI_INT, MPI_OP_NULL, copy));
    CASE(allreduce_op_for_type, MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_BAND, copy));
    CASE(allreduce_buffer, MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, copy));
    CASE(alltoall_type, MPI_Alltoall(in, 1, MPI_INT, out, 1, NO_TYPE, copy));
    CASE(gatherv_root, MPI_Gatherv(in, 1, MPI_INT, out, ones, places, MPI_INT, nobody, copy));
    CASE(ibcast_root, MPI_Ibcast(in, 1, MPI_INT, nobody, copy, &request));
#ifdef OPEN_MPI /* whose own handlers return into a crash */
    CASE(fatal_allgather_comm, MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_NULL));
    CASE(fatal_iallgather_comm, MPI_Iallgather(in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_NULL, &request));
#else
    CASE(allgather_comm, MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_NULL));
#endif

    CASE(dup_comm, MPI_Comm_dup(MPI_COMM_NULL, &made));
    CASE(dup_result, MPI_Comm_dup(copy, NULL));
    CASE(create_group, MPI_Comm_create(copy, MPI_GROUP_NULL, &made));
    CASE(free_world, MPI_Comm_free((made = WORLD, &made)));
    CASE(cart_dims, MPI_Cart_create(copy, -1, ones, ones, 0, &made));
    CASE(spawn_root, MPI_Comm_spawn("none", MPI_ARGV_NULL, 1, MPI_INFO_NULL, nobody, copy, &made, MPI_ERRCODES_IGNORE));

    CASE(window_size, MPI_Win_create(in, -1, 1, MPI_INFO_NULL, copy, &made_window));
    CASE(put_window, MPI_Put(in, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_WIN_NULL));
    CASE(put_rank, MPI_Put(in, 1, MPI_INT, nobody, 0, 1, MPI_INT, window));
    CASE(put_type, MPI_Put(in, 1, NO_TYPE, 0, 0, 1, MPI_INT, window));
    CASE(accumulate_op, MPI_Accumulate(in, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_OP_NULL, window));
    CASE(lock_type, MPI_Win_lock(-5, 0, 0, window));
    CASE(fence_assert, MPI_Win_fence(-1, window));

    CASE(open_absent, MPI_File_open(MPI_COMM_SELF, "absent/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &made_file));
    CASE(open_mode, MPI_File_open(MPI_COMM_SELF, "data.bin", 0, MPI_INFO_NULL, &made_file));
#ifndef MPI_ABI_VERSION /* where MPICH itself crashes */
    CASE(write_file, MPI_File_write(MPI_FILE_NULL, in, 1, MPI_INT, NO_STATUS));
    CASE(waitall_array, MPI_Waitall(2, NULL, MPI_STATUSES_IGNORE));
#endif
    CASE(write_count, MPI_File_write(file, in, -1, MPI_INT, NO_STATUS));
    CASE(write_type, MPI_File_write(file, in, 1, MPI_DATATYPE_NULL, NO_STATUS));

    CASE(local_group, MPI_Group_incl(all, 1, &nobody, &some));
    CASE(local_type, MPI_Type_contiguous(-1, MPI_INT, &made_type));
    CASE(local_info, MPI_Info_set(MPI_INFO_NULL, "key", "value"));
    CASE(local_topology, MPI_Cartdim_get(copy, &flag));
    CASE(handler_comm, MPI_Comm_set_errhandler(MPI_COMM_NULL, MPI_ERRORS_ARE_FATAL));
#if MPI_VERSION >= 4
    CASE(large_count, MPI_Send_c(in, -1, MPI_INT, 0, 0, copy));
    CASE(large_root, MPI_Bcast_c(in, 1, MPI_INT, nobody, copy));
#endif
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    CASE(isendrecv_rank, MPI_Isendrecv(in, 1, MPI_INT, nobody, 0, out, 1, MPI_INT, 0, 0, copy, &request));
    CASE(persistent_root, MPI_Bcast_init(in, 1, MPI_INT, nobody, copy, MPI_INFO_NULL, &request));
    CASE(partitioned_request, MPI_Psend_init(in, 2, 1, MPI_INT, 0, 0, copy, MPI_INFO_NULL, NULL));
#endif
}

static const char *only;

static int is_wanted(const char *name) { return only ? strcmp(name, only) == 0 : strncmp(name, "fatal_", 6) != 0; }
static int list(const char *name) { return puts(name), 0; }

static void print_class(const char *name, int code) {
    MPI_Error_class(code, &code);
    printf("rank %d: %s gives %d\n", rank, name, code);
}

static void on_communicator(MPI_Comm *comm, int *code, ...) { print_class(*comm == copy ? "the copy's handler" : "another's handler", *code); }
static void on_window(MPI_Win *which, int *code, ...) { print_class(*which == window ? "the window's handler" : "a wrong window", *code); }

static void set_handlers(MPI_Errhandler of_communicators, MPI_Errhandler of_windows) {
    MPI_Comm_set_errhandler(WORLD, of_communicators);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, of_communicators);
    MPI_Comm_set_errhandler(copy, of_communicators);
    MPI_Win_set_errhandler(window, of_windows);
}

static void print_handlers(void) {
    MPI_Errhandler got[2];
    MPI_Comm_get_errhandler(copy, &got[0]);
    MPI_Win_get_errhandler(window, &got[1]);
    printf("fatal: %d %d\n", got[0] == MPI_ERRORS_ARE_FATAL, got[1] == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&got[0]);
    MPI_Errhandler_free(&got[1]);
}

int main(int argc, char **argv) {
    const char *how = argv[1];
    if (strcmp(how, "list") == 0)
        return try_all(list, NULL), 0;
    int multiple = argc > 2 && strcmp(argv[2], "multiple") == 0;
    only = argv[2 + multiple];
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init_thread(NULL, NULL, multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &flag);
    MPI_Comm_rank(WORLD, &rank);
    if (rank > 0 && !freopen("/dev/null", "w", stdout)) /* launchers mix the ranks' lines */
        return 1;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_group(WORLD, &all);
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_File_open(WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);

    MPI_Errhandler own[2];
    MPI_Comm_create_errhandler(on_communicator, &own[0]);
    MPI_Win_create_errhandler(on_window, &own[1]);
    if (strcmp(how, "set_fatal") == 0)
        set_handlers(MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ARE_FATAL);
    if (strcmp(how, "return") == 0)
        set_handlers(MPI_ERRORS_RETURN, MPI_ERRORS_RETURN);
    if (strcmp(how, "own") == 0)
        set_handlers(own[0], own[1]);
    if (strcmp(how, "world_returns") == 0)
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (strcmp(how, "self_returns") == 0)
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    print_handlers();
    usleep(50000); /* a launcher that is ending the job drops output */
    /* One rank is enough for a fatal error, and two would race to end the job. */
    if (rank == 0 || !only || strstr(only, "truncate"))
        try_all(is_wanted, print_class);

    MPI_Barrier(WORLD);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
