/* A PMPI tool that works as Darshan does: it defines PMPI_Init too, and finds what is behind it with RTLD_NEXT.
 * At an abort it copies the logs, which shows what a batch system that kills the whole step would leave. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define NEXT(name) ((int (*)(void *, void *, long, void *))dlsym(RTLD_NEXT, name))

int PMPI_Init(void *count, void *words) { return NEXT("PMPI_Init")(count, words, 0, NULL); }

int MPI_Init_thread(void *count, void *words, long wanted, void *provided) {
    puts("the tool has started");
    fflush(stdout);
    return NEXT("PMPI_Init_thread")(count, words, wanted, provided);
}

int MPI_Abort(void *comm, void *code) { return system("cp -R hpclog-logs at-the-abort") ?: NEXT("PMPI_Abort")(comm, code, 0, NULL); }
