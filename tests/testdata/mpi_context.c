/* Rank 1 goes wrong at step 7, in the way that the argument names. */
#include <hpclog.h>
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hpclog_context_set(hpclog_str("tag", "warm"));
    for (int step = 0; step < 10; step++) {
        hpclog_context_set(hpclog_int("step", step));
        if (rank == 1 && step == 7 && strcmp(argv[1], "crash") == 0)
            *(volatile int *)(size_t)(step - 7) = 1; /* crashes */
        if (rank == 1 && step == 7 && strcmp(argv[1], "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, 3);
        HPCLOG_ASSERT(rank != 1 || step != 7 || strcmp(argv[1], "assert") != 0, "test", "gives up");
        MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 1 && step == 7)
            MPI_Recv(&sum, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
