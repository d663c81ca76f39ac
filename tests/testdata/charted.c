/* Jobs for the report's charts and figures. The first argument says which. */
#include <hpclog.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank;

/* Rank 1 has a spike after a tenth of the steps, and NaN from a fifth on. The others follow at a half. Rank 0 prints a table. */
static void diverge(int steps) {
    int each = steps / 100;
    if (rank == 0) puts("  Step      Energy   Volume");
    for (int step = 0; step < steps; step++) {
        double final = step >= steps / (rank == 1 ? 5 : 2) ? NAN : rank == 1 && step == steps / 10 ? 250 : 1e-3 / (step + 1);
        HPCLOG_INFO("solver", "step %d: dt = 0.01, Initial residual = %.6g, Final residual = %.6g", step, 1.0 / (step + 1), final);
        if (step % each != 0) continue;
        if (rank == 0) printf("%6d %11.4f %8d\n", step, -5.0 - step / each, 1000), fflush(stdout);
        usleep(5000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* The others wait for rank 2. */
static void lag(void) {
    for (int step = 0; step < 20; step++) {
        if (rank == 2) usleep(100000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* A large block comes and goes, and then so many small ones that a flight recorder forgets it. */
static void allocate(void) {
    for (int step = 0; step < 20000; step++) {
        size_t bytes = (size_t)(step == 0 && rank == 1 ? 801 : 1) << 20;
        char *block = malloc(bytes);
        HPCLOG_MEM_ALLOCATED("host", block, bytes);
        HPCLOG_MEM_FREED("host", block);
        free(block);
    }
    HPCLOG_ERROR("solver", "no room");
}

static void start_worker(void) {
    HPCLOG_INFO("solver", "from the rank");
    pid_t child = fork();
    if (child == 0) {
        HPCLOG_INFO("solver", "from its child");
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "forks") == 0) return start_worker(), 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "diverges") == 0) diverge(atoi(argv[2]));
    if (strcmp(argv[1], "lags") == 0) lag();
    if (strcmp(argv[1], "allocates") == 0) allocate();
    for (; strcmp(argv[1], "runs") == 0 && access("stop", F_OK) != 0; usleep(20000)) {
        HPCLOG_INFO("solver", "all is well");
        if (rank == 0) puts("running"), fflush(stdout);
    }
    MPI_Finalize();
}
