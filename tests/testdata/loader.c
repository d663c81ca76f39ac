/* Loads the library that its argument names, in a thread, and prints the outcome. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#ifdef LINKED
#include <hpclog.h>
#else
#define hpclog_dlopen dlopen
#define hpclog_dlsym dlsym
#endif

static void *load(void *name) {
    void *handle = hpclog_dlopen(name, RTLD_NOW);
    if (handle && hpclog_dlsym(handle, "backend") && !hpclog_dlsym(handle, "absent"))
        printf("loaded: ");
    puts(dlerror());
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    return argc < 2 || pthread_create(&thread, NULL, load, argv[1]) || pthread_join(thread, NULL);
}
