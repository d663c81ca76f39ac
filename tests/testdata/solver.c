/* A solver on 4 ranks, for the report. With "crash", what matters comes last from busy statements. */
#include <hpclog.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 2000 };

static void report_writes(int rank, int step) {
    const char *cause = rank == 0 && step < 30 ? "retrying" : rank == 3 && step == 1500 ? "disk quota exceeded" : NULL;
    if (cause) HPCLOG_WARN("solver", "write failed in step %d: %s", step, cause);
}

int main(int argc, char **argv) {
    int rank, crashes = argc > 1 && strcmp(argv[1], "crash") == 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double residual = 1 + rank;
    for (int step = 0; step <= STEPS; step++, residual *= 0.995) {
        int is_bad = crashes && rank == 2 && step == STEPS;
        if (step % 10 == 0) HPCLOG_EVENT("solver", HPCLOG_LEVEL_INFO, "converging", HPCLOG_DOUBLE("residual", residual));
        if (rank == 0 && step % 20 == 0) HPCLOG_INFO("progress", "%d%% done", 100 * step / STEPS);
        HPCLOG_INFO("solver", "unpacking step %d with %d cells", step, is_bad ? -1 : 64);
        report_writes(rank, step);
        if (is_bad) {
            fputs("halo of rank 2 is empty\n", stderr);
            *(volatile int *)0 = step;
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
