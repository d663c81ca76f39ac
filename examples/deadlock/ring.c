/* A program that knows nothing of hpclog. In its fourth step, ranks 1 to 3 all
 * receive before they send, and wait for each other for ever.
 *
 *     mpicc -g ring.c -o ring
 *     mpirun -n 4 hpclog run --hang 2s -- ./ring &
 *     sleep 5; hpclog why */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, size, halo = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 10; step++) {
        usleep(200000);
        const int next = rank % (size - 1) + 1, previous = (rank + size - 3) % (size - 1) + 1;
        const int leads = rank == 1 && step != 3;
        if (leads)
            MPI_Send(&step, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
        if (rank > 0)
            MPI_Recv(&halo, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank > 0 && !leads)
            MPI_Send(&step, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
