/* What hpclog run preloads. It keeps hpclog's signal handlers in front of those
 * that libraries install later, and gives each thread a stack to handle an
 * overflow on. libhpclog, which it loads, does the rest. */
#include "../internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void *thread_function(void *);
typedef int create_function(pthread_t *, const pthread_attr_t *, thread_function *, void *);

/* Looked up at first use, since other libraries' constructors run before ours. */
static void *next(void **known, const char *name) {
    if (!load(known))
        store(known, dlsym(RTLD_NEXT, name));
    return load(known);
}

HPCLOG_API_ int sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    static void *real;
    return hpclog_private_sigaction((sigaction_function *)next(&real, "sigaction"), signal, action, old);
}

/* The C library's own versions would not come through the wrapper above. */
static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

HPCLOG_API_ sighandler_t signal(int number, sighandler_t handler) {
    static void *real; /* which also knows of siginterrupt */
    return hpclog_private_catches(number) ? set_handler(number, handler, SA_RESTART)
                                          : ((sighandler_t(*)(int, sighandler_t))next(&real, "signal"))(number, handler);
}

HPCLOG_API_ void _exit(int status) {
    hpclog_private_exiting();
    for (;;)
        syscall(SYS_exit_group, status);
}

HPCLOG_API_ void _Exit(int status) { _exit(status); }

HPCLOG_API_ sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, (int)SA_RESETHAND | SA_NODEFER);
}

struct start {
    thread_function *function;
    void *argument;
};

static void release_stack(void *stack) { hpclog_private_signal_stack(stack, 1); }

static void *run_thread(void *pointer) {
    struct start start = *(struct start *)pointer;
    free(pointer);
    void *stack = NULL, *result;
    hpclog_private_signal_stack(&stack, 0);
    pthread_cleanup_push(release_stack, &stack);
    result = start.function(start.argument);
    pthread_cleanup_pop(1);
    return result;
}

HPCLOG_API_ int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, thread_function *function, void *argument) {
    static void *real;
    create_function *create = (create_function *)next(&real, "pthread_create");
    struct start *start = malloc(sizeof *start);
    if (!start)
        return create(thread, attributes, function, argument);
    *start = (struct start){function, argument};
    int error = create(thread, attributes, run_thread, start);
    if (error)
        free(start);
    return error;
}
