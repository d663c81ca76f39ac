/* Prints the nanoseconds of a one-rank MPI_Allreduce, through MPI_ and through
 * PMPI_, which no tool sees. Batches of the two take turns.
 *
 * usage: allreduce WATCHED PLAIN. The two are counts of calls, each equal to the other or 0. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 1000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double in = 1, out, watched = 0, plain = 0;
    const int watches = atoi(argv[1]) > 0, passes = atoi(argv[2]) > 0, count = atoi(argv[watches ? 1 : 2]);
    for (int batch = 0; batch < count / BATCH; batch++) {
        double began = PMPI_Wtime();
        for (int i = 0; watches && i < BATCH; i++)
            MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        double between = PMPI_Wtime();
        for (int i = 0; passes && i < BATCH; i++)
            PMPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        watched += between - began, plain += PMPI_Wtime() - between;
    }
    printf("took %g %g\n", watched / count * 1e9, plain / count * 1e9);
    return MPI_Finalize();
}
