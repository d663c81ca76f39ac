/* A profiler, as mpiP is one: it counts some calls and makes them as PMPI_*. With -DPARTLY it leaves MPI's start alone. */
#include <mpi.h>
#include <stdio.h>

static int starts, reductions, barriers;

#ifndef PARTLY
int MPI_Init(int *count, char ***words) { return starts++, PMPI_Init(count, words); }
int MPI_Init_thread(int *count, char ***words, int wanted, int *given) { return starts++, PMPI_Init_thread(count, words, wanted, given); }
#endif

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    return reductions++, PMPI_Allreduce(from, to, count, type, op, comm);
}

int MPI_Barrier(MPI_Comm comm) { return barriers++, PMPI_Barrier(comm); }

int MPI_Finalize(void) {
    printf("tool: %d start, %d reductions, %d barriers\n", starts, reductions, barriers);
    fflush(stdout);
    return PMPI_Finalize();
}
