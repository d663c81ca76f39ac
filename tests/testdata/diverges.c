/* A deterministic job for hpclog diff. It logs and prints all that differs between two runs by chance.
 * FAULT=value, crash or print, in the environment, makes rank 2 go wrong at step 7. */
#include <hpclog.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 10, CELLS = 24, WORKERS = 3 };

static int rank, size, step;
static atomic_int next_cell;

static int goes_wrong(const char *how) {
    const char *fault = getenv("FAULT");
    return rank == 2 && step == 7 && fault && strcmp(fault, how) == 0;
}

static void *work(void *unused) {
    for (int cell; (cell = next_cell++) < CELLS; usleep((unsigned)(clock() % 50)))
        HPCLOG_DEBUG("cells", "step %d cell %d flux %.17g", step, cell, 1.0 / (cell + step + 1));
    return unused;
}

static void update_cells(void) {
    pthread_t workers[WORKERS];
    next_cell = 0;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

/* Rank 0 receives in the order of arrival, and the others poll. */
static void report(void) {
    int done = 0, word = step;
    MPI_Request request;
    for (int i = 1; rank == 0 && i < size; i++)
        MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > 0)
        for (MPI_Issend(&word, 1, MPI_INT, 0, step, MPI_COMM_WORLD, &request); !done; usleep(20))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    char host[256] = "";
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host - 1);
    printf("process on %s has its grid at %p since %s", host, (void *)host, ctime(&(time_t){time(NULL)}));
    double energy = rank + 1, total;
    for (step = 1; step <= STEPS; step++) {
        HPCLOG_SPAN_BEGIN(span, "solver", HPCLOG_LEVEL_INFO, "step", HPCLOG_PTR("grid", host), HPCLOG_INT("pid", getpid()));
        update_cells();
        energy *= goes_wrong("value") ? 0.9000000001 : 0.9;
        if (goes_wrong("crash"))
            *(volatile int *)NULL = 0;
        HPCLOG_EVENT("solver", HPCLOG_LEVEL_INFO, "local", HPCLOG_INT("step", step), HPCLOG_DOUBLE("energy", energy));
        MPI_Allreduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        HPCLOG_INFO("solver", "step %d total %.17g", step, total);
        energy += total / 64;
        printf("step %2d iterations %d\n", step, goes_wrong("print") ? 6 : 5);
        report();
        HPCLOG_SPAN_END(span);
    }
    MPI_Finalize();
}
