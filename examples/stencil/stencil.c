/* Heat flow along a rod, on MPI ranks and threads, with a log of every step.
 *
 *     mpicc stencil.c -pthread -lhpclog -lm -o stencil
 *     mpirun -n 4 hpclog run --trace solver --output 'logs/run.%n.log' -- ./stencil 1000
 *
 * With -DWITHOUT_MPI any C compiler builds it, as one rank. */
#include <hpclog.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#ifndef WITHOUT_MPI
#include <mpi.h>
#endif

enum { THREADS = 2, CELLS_PER_THREAD = 64, CELLS = THREADS * CELLS_PER_THREAD };

static int rank = 0, size = 1, steps;
static double heat[2][CELLS + 2], change[THREADS]; /* each row has a halo cell at either end */
static pthread_barrier_t barrier;

/* Returns the largest change on any rank. */
static double exchange(double *row, double largest) {
#ifndef WITHOUT_MPI
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(&row[1], 1, MPI_DOUBLE, left, 0, &row[CELLS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&row[CELLS], 1, MPI_DOUBLE, right, 0, &row[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
#endif
    HPCLOG_TRACE("solver.halo", "halo is %.3f and %.3f", row[0], row[CELLS + 1]);
    return largest;
}

static void relax(int part, int step) {
    const double *now = heat[step % 2];
    double *next = heat[(step + 1) % 2];
    change[part] = 0;
    for (int i = 1 + part * CELLS_PER_THREAD; i <= (part + 1) * CELLS_PER_THREAD; i++) {
        next[i] = now[i] + 0.25 * (now[i - 1] - 2 * now[i] + now[i + 1]);
        change[part] = fmax(change[part], fabs(next[i] - now[i]));
    }
    HPCLOG_DEBUG("solver.sweep", "step %d part %d of rank %d changed by %g", step, part, rank, change[part]);
}

static void *solve(void *argument) {
    int part = *(int *)argument;
    for (int step = 0; step < steps; step++) {
        relax(part, step);
        pthread_barrier_wait(&barrier);
        if (part == 0) {
            double residual = exchange(heat[(step + 1) % 2], fmax(change[0], change[1]));
            HPCLOG_CHECK(isfinite(residual), "solver", "diverged in step %d", step);
            HPCLOG_EVENT("solver", HPCLOG_LEVEL_INFO, "step done", HPCLOG_INT("step", step), HPCLOG_DOUBLE("residual", residual));
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(int argc, char **argv) {
#ifndef WITHOUT_MPI
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
    steps = argc > 1 ? atoi(argv[1]) : 3;
    HPCLOG_INFO("solver", "%d steps on %d cells", steps, size * CELLS);
    heat[0][0] = heat[1][0] = rank == 0 ? 100 : 0;

    pthread_t helper;
    int parts[THREADS] = {0, 1};
    pthread_barrier_init(&barrier, NULL, THREADS);
    HPCLOG_ASSERT(pthread_create(&helper, NULL, solve, &parts[1]) == 0, "solver", "no second thread");
    solve(&parts[0]);
    pthread_join(helper, NULL);
#ifndef WITHOUT_MPI
    MPI_Finalize();
#endif
    return 0;
}
