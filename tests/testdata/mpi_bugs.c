/* MPI programs that know nothing of hpclog. Where one is wrong, rank 2 is to blame. */
#include "scenario.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
static int rank, size, in[8], out[8];

static void begin(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD); /* the first barrier */
}

static void end(void) {
    MPI_Barrier(WORLD); /* the last barrier */
    MPI_Finalize();
}

SCENARIO(cycle) {
    begin();
    if (rank > 0)
        MPI_Recv(in, 1, MPI_INT, rank % 3 + 1, 7, WORLD, MPI_STATUS_IGNORE); /* the cycle */
    end();
}

SCENARIO(polling_cycle) {
    MPI_Request request;
    begin();
    MPI_Irecv(in, 1, MPI_INT, rank ^ 1, 7, WORLD, &request);
    for (int done = rank < 2; !done; usleep(100))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* the poll */
    end();
}

SCENARIO(kind) {
    begin();
    if (rank == 2)
        MPI_Barrier(WORLD); /* the odd call */
    else
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
    end();
}

SCENARIO(spin) {
    begin();
    while (rank == 2)
        usleep(1000);
    end();
}

SCENARIO(op) {
    begin();
    MPI_Allreduce(in, out, 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, WORLD); /* the odd operation */
    end();
}

SCENARIO(root) {
    begin();
    MPI_Bcast(in, 1, MPI_INT, rank == 2 ? 2 : 0, WORLD); /* the odd root */
    end();
}

SCENARIO(count) {
    begin();
    MPI_Allreduce(in, out, rank == 2 ? 1 : 4, MPI_INT, MPI_SUM, WORLD); /* the odd count */
    end();
}

SCENARIO(segfault) {
    static int *volatile nowhere;
    begin();
    if (rank == 2)
        usleep(200000), *nowhere = 1; /* the fault */
    end();
}

SCENARIO(kill) {
    begin();
    if (rank == 2)
        usleep(200000), raise(SIGKILL);
    end();
}

SCENARIO(leave) {
    begin();
    if (rank == 2)
        usleep(200000), exit(0);
    end();
}

SCENARIO(abort) {
    begin();
    if (rank == 2)
        usleep(200000), MPI_Abort(WORLD, 5); /* the abort */
    end();
}

SCENARIO(error) {
    begin();
    if (rank == 2)
        usleep(200000), MPI_Send(in, 1, MPI_INT, 99, 0, WORLD); /* the bad rank */
    end();
}

SCENARIO(returned_error) {
    MPI_Errhandler handler;
    begin();
    MPI_Comm_get_errhandler(WORLD, &handler);
    REQUIRE(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REQUIRE(rank != 2 || MPI_Send(in, -1, MPI_INT, 0, 0, WORLD) != MPI_SUCCESS);
    end();
}

/* Rank 0 is late, which is no fault. */
SCENARIO(slow) {
    begin();
    if (rank == 0)
        sleep(2);
    end();
}

SCENARIO(steps) {
    begin();
    for (int i = 0; i < n; i++)
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
    if (arguments[3]) /* and wait for an end from outside */
        close(creat(arguments[3], 0666)), pause();
    end();
}

static void *exchange(void *thread) {
    int got, tag = (int)(intptr_t)thread;
    for (int i = 0; i < 20; i++)
        MPI_Sendrecv(in, 1, MPI_INT, rank ^ 1, tag, &got, 1, MPI_INT, rank ^ 1, tag, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

SCENARIO(threads) {
    begin();
    in_threads(3, exchange);
    end();
}

SCENARIO(tour) {
    MPI_Comm half, copy, across;
    MPI_Request requests[2];
    MPI_Win window;
    MPI_File file;
    begin();
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    MPI_Comm_dup(half, &copy);
    MPI_Bcast(in, 2, MPI_INT, 0, copy);
    MPI_Intercomm_create(half, 0, WORLD, 3 - rank % 2, 9, &across);
    MPI_Barrier(across);
    MPI_Comm_free(&copy);
    MPI_Iallreduce(in, out, 1, MPI_DOUBLE, MPI_MIN, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    /* Counts may differ where the bytes do not. */
    MPI_Gather(in, 2, MPI_INT, out, rank == 0 ? 8 : 0, MPI_BYTE, 0, WORLD);

    if (rank == 0) {
        usleep(50000);
        MPI_Send(in, 3, MPI_INT, 1, 11, WORLD);
        MPI_Send(in, 3, MPI_INT, 1, 12, WORLD);
    } else if (rank == 1) {
        MPI_Irecv(in, 3, MPI_INT, 0, 11, WORLD, requests);
        for (int done = 0; !done;)
            MPI_Test(requests, &done, MPI_STATUS_IGNORE);
        MPI_Recv(in, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Isend(in, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[0]);
    MPI_Irecv(out, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    int *exposed;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(in, 1, MPI_INT, rank ^ 1, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File_open(WORLD, "data.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 32 * rank, in, rank, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    end();
}
