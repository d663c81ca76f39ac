// Rank 2 ends with an exception that nobody catches.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

#include <stdexcept>
#include <unistd.h>

__attribute__((noinline)) static void refine(int rank) {
    if (rank == 2)
        throw std::runtime_error("cell 12 is inverted"); // the throw
}

int main() {
    int rank;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    usleep(200000);
    refine(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
