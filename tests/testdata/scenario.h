/* A test program holds scenarios, and runs the one that its first argument
 * names with its second as a number. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char **arguments;

#define SCENARIO(name) void scenario_##name(__attribute__((unused)) int n)

#define REQUIRE(condition)                                                   \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition);  \
            _exit(99);                                                       \
        }                                                                    \
    } while (0)

/* Waits until the test sends a line. */
static inline void pause_for_test(void) {
    char line;
    REQUIRE(write(STDOUT_FILENO, "paused\n", 7) == 7 && read(STDIN_FILENO, &line, 1) >= 0);
}

static inline void in_threads(int count, void *(*function)(void *)) {
    pthread_t threads[300];
    for (intptr_t i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, function, (void *)i) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline long address_space_kib(void) {
    long pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    REQUIRE(sizes && fscanf(sizes, "%ld", &pages) == 1 && fclose(sizes) == 0);
    return pages * getpagesize() / 1024;
}

/* Logs "word from" up to "word to-1". */
#define COUNT(word, from, to)                       \
    for (int number = from; number < to; number++)  \
    HPCLOG_INFO("test", word " %d", number)

int main(int argc, char **argv) {
    char name[64];
    arguments = argv;
    snprintf(name, sizeof name, "scenario_%s", argc > 1 ? argv[1] : "");
    void (*scenario)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, name);
    REQUIRE(scenario);
    scenario(argc > 2 ? atoi(argv[2]) : 0);
    return 0;
}
