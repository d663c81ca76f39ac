/* Programs without MPI that print, write or use too much. The first argument names one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "hpclog.h"

static const char *scenario;
static int is(const char *name) { return strcmp(scenario, name) == 0; }

static void lower(int resource, rlim_t soft) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
    setrlimit(resource, &limit);
}

static void give_up(const char *what) {
    perror(what);
    exit(1); /* giving up */
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static void *compute(void *seconds) {
    for (double end = now() + (double)(long)seconds; now() < end;)
        continue;
    return NULL;
}

static void *rest(void *unused) {
    pause();
    return unused;
}

static void *fill_stack(void *bytes) {
    volatile char field[(size_t)bytes];
    for (size_t i = sizeof field; i-- > 0;) field[i] = 1; /* the large array */
    return NULL;
}

static void *descend(void *depth) {
    volatile char frame[200] = {1};
    return depth != (void *)-1 && descend((char *)depth + 1) ? (void *)(long)frame[0] : NULL; /* the recursion */
}

static void *read_past(void *sum) {
    volatile char small[100] = {0};
    for (volatile char *volatile at = small;; at++)
        sum = (char *)sum + *at;
    return sum;
}

static void numbers(long steps) {
    double growth = 1;
    for (long step = 1; step <= steps && (is("diverges") || is("logs_nan")); step++) {
        growth = step < steps / 2 ? 1. / (double)step : step == steps / 2 ? INFINITY : growth - growth;
        if (is("diverges"))
            printf("step %ld growth %g\n", step, growth);
        else
            HPCLOG_DEBUG("solver", "step %ld residual %g", step, growth); /* the record */
    }
    for (long step = 1; step <= steps && is("skips_a_step"); step++)
        printf("step %ld loss %g\n", step, step == 3 ? NAN : 1. / (double)step);
    for (long step = 1; step <= steps && is("talks_of_numbers"); step++)
        printf("info: %ld nanometres in /data/nan/run.inf, tolerance = inf, t_end = inf, checked for NaN\n", step);
}

static void files(void) {
    static char block[1 << 16];
    if (is("fills_disk")) {
        int file = open("small/result.dat", O_WRONLY | O_CREAT, 0666);
        for (int i = 0; i < 40; i++, usleep(40000))
            if (write(file, block, sizeof block) < 0)
                continue;
    }
    if (is("reads_full_disk")) {
        open("small/result.dat", O_RDONLY);
        usleep(1300000);
    }
    if (is("opens_files")) {
        lower(RLIMIT_NOFILE, 64);
        for (;;)
            fputc('x', fopen("/dev/null", "w")); /* the unchecked open */
    }
    if (is("writes_large_file")) {
        lower(RLIMIT_FSIZE, 1 << 20);
        usleep(1300000);
        for (int file = open("large.dat", O_WRONLY | O_CREAT, 0666); write(file, block, sizeof block) > 0;)
            continue;
    }
}

static void memory(void) {
    const size_t large = 64 << 20;
    pthread_t thread;
    if (is("overflows_stack"))
        fill_stack((void *)(4 * large));
    if (is("overflows_thread_stack") && pthread_create(&thread, NULL, descend, NULL) == 0)
        pthread_join(thread, NULL);
    if (is("reads_past_an_array") && pthread_create(&thread, NULL, rest, NULL) == 0 && pthread_create(&thread, NULL, read_past, NULL) == 0)
        pthread_join(thread, NULL);
    if (is("allocates")) {
        lower(RLIMIT_AS, 4 * large);
        *(volatile char *)malloc(8 * large) = 1; /* the unchecked allocation */
    }
    if (is("locks")) {
        lower(RLIMIT_MEMLOCK, 64 << 10);
        if (mlock(malloc(large), large) != 0)
            give_up("mlock");
    }
    for (int count = 0; is("starts_threads"); count++) {
        if (count == 0 && getuid() != 0)
            lower(RLIMIT_NPROC, 60);
        const int error = pthread_create(&thread, NULL, rest, NULL);
        if (error) {
            fprintf(stderr, "pthread_create: %s\n", strerror(error));
            exit(1);
        }
    }
    while (is("grows"))
        memset(malloc(large / 16), 1, large / 16), usleep(20000);
    if (is("shares") || is("pages")) {
        int file = is("shares") ? shm_open("grid", O_RDWR | O_CREAT, 0600) : open("grid.dat", O_RDWR | O_CREAT, 0600);
        const size_t bytes = is("shares") ? large : 4 * large;
        char *grid = ftruncate(file, (off_t)bytes) ? NULL : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        if (is("shares"))
            memset(grid, 1, bytes); /* the shared grid */
        madvise(grid, bytes, MADV_RANDOM);
        for (double end = now() + 4; now() < end;)
            (void)*(volatile char *)&grid[(size_t)random() % bytes];
    }
}

int main(int count, char **words) {
    const long number = count > 2 ? atol(words[2]) : 0;
    pthread_t threads[16];
    scenario = words[1];
    if (is("overruns"))
        ((volatile char *)malloc(3))[number] = 1;
    numbers(number);
    files();
    memory();
    for (long i = 0; i < number && is("computes"); i++)
        pthread_create(&threads[i], NULL, compute, (void *)(count > 3 ? atol(words[3]) : 3));
    for (long i = 0; i < number && is("computes"); i++)
        pthread_join(threads[i], NULL);
    return 0;
}
