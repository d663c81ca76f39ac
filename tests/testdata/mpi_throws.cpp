// A healthy program whose MPI error handler throws.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

int main() {
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    void (*throw_code)(MPI_Comm *, int *) = [](MPI_Comm *, int *code) { throw *code; };
    MPI_Comm_create_errhandler(reinterpret_cast<MPI_Comm_errhandler_function *>(reinterpret_cast<void *>(throw_code)), &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Bcast(&handler, -1, MPI_INT, 0, MPI_COMM_WORLD);
        return 1;
    } catch (int) {
    }
    for (int i = 0; i < 20; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
