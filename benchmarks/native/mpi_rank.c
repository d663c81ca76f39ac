/* usage: mpi_rank sleep SECONDS. It sleeps between two MPI calls. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("asleep"), fflush(stdout);
    sleep((unsigned)atoi(argv[2]));
    return MPI_Finalize();
}
