/* The work that each native logger does. Before including this, define
 * LOG(step, residual, solver), LOG_DISABLED likewise, and the functions
 * open_log(path, mode) and flush_log().
 *
 * usage: PROGRAM MODE COUNT PATH. It prints its figures on one line. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

static void (*work)(int from, int to) = log_steps;
static int steps_per_thread;

static void *work_in_thread(void *unused) {
    work(0, steps_per_thread);
    return unused;
}

static void measure_sustained(int count, int threads) {
    pthread_t others[256];
    steps_per_thread = count / threads;
    double began = nanos();
    for (int i = 1; i < threads; i++)
        pthread_create(&others[i], NULL, work_in_thread, NULL);
    work_in_thread(NULL);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    flush_log();
    printf("%g\n", count / (nanos() - began) * 1e3);
}

#ifdef MANY_SITES
#define SITE_1 case __COUNTER__: LOG(step, 1.0 / (step + 1), solver_name); break;
#define SITE_10 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1 SITE_1
#define SITE_100 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10 SITE_10
#define SITE_1000 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100 SITE_100

static void log_at_many_sites(int from, int to) {
    for (int step = from; step < to; step++) {
        switch (step % 10000) { SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 SITE_1000 }
    }
}
#endif

static void *time_one_record(void *unused) {
    double began = nanos();
    log_steps(0, 1);
    printf("%g ", (nanos() - began) / 1e3);
    return unused;
}

/* The process's first record includes opening the log. */
static void measure_firsts(double began) {
    log_steps(0, 1);
    printf("%g ", (nanos() - began) / 1e3);
    pthread_t thread;
    pthread_create(&thread, NULL, time_one_record, NULL);
    pthread_join(thread, NULL);
    began = nanos();
    LOG(0, 1.0, solver_name);
    printf("%g\n", (nanos() - began) / 1e3);
    flush_log();
}

int main(int argc, char **argv) {
    static char long_name[1025];
    if (argc != 4)
        return 2;
    const char *mode = argv[1];
    int count = atoi(argv[2]), threads = 1;
    double began = nanos();
    open_log(argv[3], mode);
#ifdef MANY_SITES
    work = log_at_many_sites;
#endif
    if (strcmp(mode, "long") == 0)
        solver_name = (char *)memset(long_name, 'x', 1024);
    if (strcmp(mode, "disabled") == 0) {
        measure_disabled(count);
    } else if (strcmp(mode, "caller") == 0) {
        measure_caller(count);
    } else if (strcmp(mode, "firsts") == 0) {
        measure_firsts(began);
    } else if (strcmp(mode, "idle") == 0) {
        log_steps(0, 100000);
        flush_log();
        sleep((unsigned)count);
    } else if (strcmp(mode, "killed") == 0) {
        log_steps(0, count);
        raise(SIGKILL);
    } else {
        sscanf(mode, "threads=%d", &threads);
        measure_sustained(count, threads);
    }
    return 0;
}
