/* Rank 2 fails as the argument says, while the others wait for it. */
#include <assert.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#ifdef LINKED
#include <hpclog.h>
#endif

static double *volatile halo;

__attribute__((noinline)) static void fill_halo(void) {
    halo[1] = 1; /* the faulting line */
}

__attribute__((noinline)) static void overrun_heap(void) {
    for (;;) {
        volatile char *volatile block = malloc(100000); /* the allocation */
        for (int i = 0; i < 100100; i++)
            block[i] = (char)0xff;
    }
}

int main(int argc, char **argv) {
    int rank;
    if (strcmp(argv[1], "early") == 0)
        fill_halo();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifdef LINKED
    for (int i = 0; i < 5000; i++)
        HPCLOG_INFO("test", "record %d", i);
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2 && strcmp(argv[1], "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 5);
    assert(rank != 2 || strcmp(argv[1], "assert") != 0); /* the assertion */
    if (rank == 2 && strcmp(argv[1], "heap") == 0)
        overrun_heap();
    if (rank == 2)
        fill_halo();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
