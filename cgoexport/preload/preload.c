/* The library that hpclog run preloads. It keeps hpclog's signal handlers in front
 * of those that libraries install later, notes who calls exit with a failure, and gives
 * each thread a signal stack on which to handle a stack overflow. It loads libhpclog, which does the rest. */
#include "../stacks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void *thread_function(void *);
typedef int create_function(pthread_t *, const pthread_attr_t *, thread_function *, void *);

static pid_t agent;

static void admit_agent(void) {
    int saved_errno = errno;
    prctl(PR_SET_PTRACER, agent);
    errno = saved_errno;
}

/* Under Yama, a process must name whoever may read its stacks, and a child does not inherit that.
 * It can name only one, so this comes first: MPI may name everybody later, to copy messages. */
__attribute__((constructor)) static void admit_agent_in_each_process(void) {
    const char *number = secure_getenv(J_AGENT_VAR);
    if (number && (agent = atoi(number)) > 0) {
        admit_agent();
        pthread_atfork(NULL, NULL, admit_agent);
    }
}

__attribute__((constructor)) static void await_exit_status(void) { on_exit(hpclog_private_exited, NULL); }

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

/* For signal and __sysv_signal, whose versions in the C library would bypass the sigaction wrapper above. */
static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

HPCLOG_API_ sighandler_t signal(int number, sighandler_t handler) {
    static void *real; /* for signals that we do not catch, since it honours siginterrupt */
    return hpclog_private_catches(number) ? set_handler(number, handler, SA_RESTART)
                                          : ((sighandler_t(*)(int, sighandler_t))next(&real, "signal"))(number, handler);
}

HPCLOG_API_ void exit(int status) {
    static void *real;
    if (status & 0xff)
        hpclog_private_failing((uintptr_t)__builtin_return_address(0));
    ((void (*)(int))next(&real, "exit"))(status);
    __builtin_unreachable();
}

HPCLOG_API_ void _exit(int status) {
    hpclog_private_exiting();
    if (status & 0xff)
        hpclog_private_failing_at_once((uintptr_t)__builtin_return_address(0));
    for (;;)
        syscall(SYS_exit_group, status);
}

HPCLOG_API_ void _Exit(int status) { _exit(status); }

HPCLOG_API_ sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, (int)SA_RESETHAND | SA_NODEFER);
}

/* The program's own handlers also run on the signal stack, so it is as large as the thread's stack, up to
 * SIGNAL_STACK_BYTES. That would double the address space of thousands of small threads. So whatever exceeds an eighth
 * of the thread's stack is charged to one budget, and a thread that the budget cannot cover gets no signal stack. */
enum { STEP_BYTES = 64 << 10, FREE_SHARE = 8, BUDGET_BYTES = 16 << 20 };
static size_t spent;

/* What a new thread needs to start. It is stored on the thread's signal stack: the thread
 * would have to free memory from malloc, and that would give it a malloc arena of 64 MiB. */
struct start {
    thread_function *function;
    void *argument;
    char *stack;
    size_t bytes, charge;
};

/* Returns NULL if the thread gets no signal stack. */
static struct start *prepare(struct start s, size_t thread_bytes) {
    s.bytes = least(thread_bytes + -thread_bytes % STEP_BYTES, SIGNAL_STACK_BYTES);
    s.charge = s.bytes - least(s.bytes, thread_bytes / FREE_SHARE);
    if ((add(&spent, s.charge) <= BUDGET_BYTES || !s.charge) && s.bytes && hpclog_private_catches(SIGSEGV) && (s.stack = hl_map_stack(s.bytes)))
        return memcpy(s.stack + s.bytes - sizeof s, &s, sizeof s);
    add(&spent, -s.charge);
    return NULL;
}

static void release(void *start) {
    struct start s = *(struct start *)start;
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && (now.ss_sp != s.stack || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
        hl_unmap_stack(s.stack, s.bytes);
    add(&spent, -s.charge);
}

static void *run_thread(void *pointer) {
    struct start start = *(struct start *)pointer;
    void *result;
    hl_give_signal_stack(&start.stack, start.bytes);
    pthread_cleanup_push(release, &start);
    result = start.function(start.argument);
    pthread_cleanup_pop(1);
    return result;
}

static size_t stack_bytes(const pthread_attr_t *attributes) {
    pthread_attr_t defaults;
    size_t bytes = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &bytes);
    pthread_attr_destroy(&defaults);
    return bytes;
}

HPCLOG_API_ int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, thread_function *function, void *argument) {
    static void *real;
    create_function *create = (create_function *)next(&real, "pthread_create");
    struct start *start = prepare((struct start){.function = function, .argument = argument}, stack_bytes(attributes));
    if (start) {
        int error = create(thread, attributes, run_thread, start);
        if (error)
            release(start);
        if (error != EAGAIN) /* after EAGAIN, retry: our signal stack may have taken the last memory */
            return error;
    }
    return create(thread, attributes, function, argument);
}
