/* Programs that would notice what hpclog run puts around them. With PLUGIN, a library for them. */
#include <stdio.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern void mpi_init_(int *) __attribute__((weak));

#ifdef PLUGIN
#ifdef LARGE_TLS
__thread char scratch[1 << 20] __attribute__((tls_model("initial-exec")));
char *own_scratch(void) { return scratch; }
#endif
int plugin_sees_mpi(void) { return MPI_Init || mpi_init_; }
#else
#include "scenario.h"

#include <sys/stat.h>
#include <termios.h>

static void *fill_stack(void *bytes) {
    volatile char room[(size_t)bytes];
    for (size_t at = sizeof room; at > 0; at--)
        room[at - 1] = 1;
    return NULL;
}

SCENARIO(small_stack) {
    pthread_attr_t small;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 64 << 10) == 0);
    REQUIRE(pthread_create(&thread, &small, fill_stack, (void *)(size_t)n) == 0 && pthread_join(thread, NULL) == 0);
    puts("it fits");
}

static void *greet(void *unused) { return puts("from a thread"), unused; }

SCENARIO(thread) { in_threads(1, greet); }

SCENARIO(optional_mpi) {
    int (*plugin_sees_mpi)(void) = (int (*)(void))dlsym(dlopen(arguments[2], RTLD_NOW), "plugin_sees_mpi");
    printf("weak %d, dlsym %d, plugin %d\n", MPI_Init || mpi_init_, dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_DEFAULT, "mpi_init_"), plugin_sees_mpi());
}

/* Leaves what it finds in a file, and fails if its write does. */
SCENARIO(stream) {
    struct stat info;
    FILE *found = fopen("found", "w");
    REQUIRE(found && fstat(STDOUT_FILENO, &info) == 0);
    int wrote = (int)write(STDOUT_FILENO, "header\nbody\n", 12), cause = wrote < 0 ? errno : 0;
    fprintf(found, "type %o, wrote %d (%d), seek %ld, ", info.st_mode & S_IFMT, wrote, cause, (long)lseek(STDOUT_FILENO, 0, SEEK_SET));
    fprintf(found, "sync %d, controlling %d\n", fsync(STDOUT_FILENO), tcgetsid(STDOUT_FILENO) >= 0);
    exit(write(STDOUT_FILENO, "HEADER", 6) != 6);
}

SCENARIO(reload) {
    for (char **build = arguments + 2; *build; build++) {
        unlink("current.so");
        REQUIRE(symlink(*build, "current.so") == 0);
        void *plugin = dlopen("./current.so", RTLD_NOW);
        REQUIRE(plugin);
        printf("version %d\n", ((int (*)(void))dlsym(plugin, "version"))());
        dlclose(plugin);
    }
}
#endif
