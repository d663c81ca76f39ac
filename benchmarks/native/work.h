/* The work that each native logger does. Before including this, define
 * LOG(step, residual, solver), LOG_DISABLED likewise, and the functions
 * open_log(path) and flush_log().
 *
 * usage: PROGRAM MODE COUNT PATH. It prints its figures on one line. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 20, PAUSE_NANOS = 200000 };

const char *solver_name = "cg"; /* not static, so that no compiler takes it for a constant */

static double nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

__attribute__((noinline)) static void log_steps(int from, int to) {
    for (int step = from; step < to; step++)
        LOG(step, 1.0 / (step + 1), solver_name);
}

static void measure_disabled(int count) {
    double began = nanos();
    for (int step = 0; step < count; step++) {
        LOG_DISABLED(step, 1.0 / (step + 1), solver_name);
        __asm__ volatile("" ::: "memory"); /* as any real work between statements would */
    }
    printf("%g\n", (nanos() - began) / count);
}

static void measure_caller(int count) {
    int batches = count / BATCH;
    double *took = (double *)malloc(sizeof *took * (size_t)batches);
    for (int batch = 0; batch < batches; batch++) {
        double began = nanos();
        log_steps(batch * BATCH, (batch + 1) * BATCH);
        double ended = nanos();
        took[batch] = (ended - began) / BATCH;
        while (nanos() < ended + PAUSE_NANOS)
            continue;
    }
    flush_log();
    qsort(took, (size_t)batches, sizeof *took, by_value);
    printf("%g %g\n", took[batches / 2], took[batches - 1 - batches / 1000]);
    free(took);
}

static void measure_sustained(int count) {
    double began = nanos();
    log_steps(0, count);
    flush_log();
    printf("%g\n", count / (nanos() - began) * 1e3);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    int count = atoi(argv[2]);
    open_log(argv[3]);
    if (strcmp(argv[1], "disabled") == 0) {
        measure_disabled(count);
    } else if (strcmp(argv[1], "caller") == 0) {
        measure_caller(count);
    } else if (strcmp(argv[1], "sustained") == 0) {
        measure_sustained(count);
    } else {
        log_steps(0, count);
        raise(SIGKILL);
    }
    return 0;
}
