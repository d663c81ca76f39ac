/* Rank 2 fails as the argument says, while the others wait for it. */
#include <mpi.h>
#include <string.h>
#ifdef LINKED
#include <hpclog.h>
#endif

static double *volatile halo;

__attribute__((noinline)) static void fill_halo(void) {
    halo[1] = 1; /* the faulting line */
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
    if (rank == 2)
        fill_halo();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
