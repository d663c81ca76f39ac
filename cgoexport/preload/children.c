/* Notes a child that a signal has ended. A pool's parent asks for its dead worker at once, so
 * no look from outside would find that. A child that the program has signalled itself is no news. */
#include "../internal.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static uint8_t signalled[1 << 12]; /* by pid, modulo its length */

static uint8_t *mark_of(pid_t pid) { return &signalled[(pid < 0 ? -(unsigned)pid : (unsigned)pid) % sizeof signalled]; }

HPCLOG_API_ int kill(pid_t pid, int signal) {
    if (signal && signal != SIGCONT && signal != SIGSTOP)
        store(mark_of(pid), 1);
    return (int)syscall(SYS_kill, pid, signal);
}

HPCLOG_API_ int killpg(pid_t group, int signal) { return group < 0 ? (errno = EINVAL, -1) : kill(-group, signal); }

/* The others are for a whole terminal or job, or end the writer of a pipeline. */
static bool is_news(int signal) { return signal != SIGINT && signal != SIGHUP && signal != SIGQUIT && signal != SIGPIPE; }

HPCLOG_API_ pid_t waitpid(pid_t which, int *status, int options) {
    enum { MOST_REPORTS = 16 };
    static unsigned reports;
    struct rusage used;
    int own, *result = status ? status : &own;
    const pid_t child = wait4(which, result, options, &used);
    if (child > 0 && (WIFEXITED(*result) || WIFSIGNALED(*result)) && !exchange(mark_of(child), 0) && WIFSIGNALED(*result) && is_news(WTERMSIG(*result)) &&
        add(&reports, 1) <= MOST_REPORTS)
        hpclog_private_reaped(child, WTERMSIG(*result), (int64_t)used.ru_maxrss << 10);
    return child;
}

HPCLOG_API_ pid_t wait(int *status) { return waitpid(-1, status, 0); }
