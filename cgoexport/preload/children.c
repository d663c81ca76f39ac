/* Notes a child that has failed. A pool's parent asks for its dead worker at once, so
 * no look from outside would find that. A child that the program has signalled itself is no news. */
#include "../internal.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static uint8_t signalled[1 << 12]; /* by pid, modulo its length */

static uint8_t *mark_of(pid_t pid) { return &signalled[(pid < 0 ? -(unsigned)pid : (unsigned)pid) % sizeof signalled]; }

/* Launchers make each rank the leader of a process group, and scripts count on that with kill -- -$$. Here the leader is hpclog run. */
static pid_t program, waiter;

__attribute__((constructor)) static void find_waiter(void) {
    const char *wrapper = getenv(J_WRAPPER_VAR);
    if (wrapper && atoi(wrapper) == getppid())
        program = getpid(), waiter = getppid();
}

/* sign is what the call puts before the number of a group. */
static uintptr_t meant(uintptr_t pid, int sign) { return program && (pid_t)pid == sign * program && getpgid(program) == waiter ? (uintptr_t)(sign * waiter) : pid; }

/* A user's library may have its own function of such a name, so whole words are passed on. */
typedef uintptr_t sender(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
#define NOTE_SIGNALS(name, sign)                                                                                    \
    static sender *real_##name;                                                                                     \
    __attribute__((constructor)) static void find_##name(void) { *(void **)&real_##name = dlsym(RTLD_NEXT, #name); } \
    HPCLOG_API_ sender own_##name __asm__(#name);                                                                   \
    uintptr_t own_##name(uintptr_t pid, uintptr_t signal, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {     \
        if (!real_##name)                                                                                           \
            find_##name();                                                                                          \
        if ((int)signal && (int)signal != SIGCONT && (int)signal != SIGSTOP)                                        \
            store(mark_of((pid_t)pid), 1);                                                                          \
        return real_##name(meant(pid, sign), signal, c, d, e, f);                                                   \
    }
NOTE_SIGNALS(kill, -1)
NOTE_SIGNALS(killpg, 1)

/* The other signals are for a whole terminal or job, or end the writer of a pipeline. A main thread knows what to do with a status. */
static bool is_news(int status) {
    const int signal = WTERMSIG(status);
    return WIFSIGNALED(status) ? signal != SIGINT && signal != SIGHUP && signal != SIGQUIT && signal != SIGPIPE : status != 0 && syscall(SYS_gettid) != getpid();
}

HPCLOG_API_ pid_t waitpid(pid_t which, int *status, int options) {
    enum { MOST_REPORTS = 16 };
    static unsigned reports;
    struct rusage used;
    int own, *result = status ? status : &own;
    const pid_t child = wait4(which, result, options, &used);
    if (child > 0 && (WIFEXITED(*result) || WIFSIGNALED(*result)) && !exchange(mark_of(child), 0) && is_news(*result) && add(&reports, 1) <= MOST_REPORTS)
        hpclog_private_reaped(child, *result, (int64_t)used.ru_maxrss << 10);
    return child;
}
