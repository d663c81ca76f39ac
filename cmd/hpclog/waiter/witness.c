/* A signal does not say whether it was sent to the waiter alone, or to the program
 * as well. A witness tells: it is an idle process beside them, and gets the signal
 * too if that went to many. One is in the waiter's process group. The other has a group
 * of its own, and so stands for a program that has left the waiter's. */
#include "waiter.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

/* pkill -f must find a witness whenever it finds the program, and not when it finds only hpclog run. */
static void take_name(char **arguments, char **command) {
    static const char title[] = "witness"; /* no longer than the shortest "hpclog run" */
    char *start = arguments[0], *end = command[0];
    for (char **word = command; *word; word++)
        end = *word + strlen(*word) + 1;
    size_t kept = least(sizeof title, (size_t)(command[0] - start)), length = (size_t)(end - command[0]);
    memmove(mempcpy(start, title, kept), command[0], length);
    memset(start + kept + length, 0, (size_t)(end - start) - kept - length);
    prctl(PR_SET_NAME, title);
}

static void report(int socket, int what) { send(socket, &(uint8_t){(uint8_t)what}, 1, MSG_NOSIGNAL); }

static void watch(int signals, int socket, pid_t waiter, bool has_tripwire) {
    for (;;) {
        int timeout = -1;
        struct pollfd events[] = {{signals, POLLIN, 0}, {socket, POLLIN, 0}, has_tripwire ? tripwire_event(&timeout) : (struct pollfd){.fd = -1}};
        int ready = poll(events, count_of(events), timeout);
        if (has_tripwire && (ready == 0 || events[2].revents) && tend_tripwire(ready > 0))
            report(socket, CONTINUED_BY_WITNESS);
        char question;
        bool asked = events[1].revents && read(socket, &question, 1) == 1;
        for (struct signalfd_siginfo info; read(signals, &info, sizeof info) > 0;)
            if ((pid_t)info.ssi_pid != waiter)
                report(socket, (int)info.ssi_signo);
        if (asked)
            report(socket, ANSWERED);
    }
}

/* A witness shares the waiter's descriptors, so that it keeps none open by itself. Each
 * process that reads the descriptor signals gets its own. */
struct witness start_witness(int signals, bool in_group, char **arguments, char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){0, -1};
    bool has_tripwire = !in_group && prepare_tripwire();
    pid_t waiter = getpid(), pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        take_name(arguments, command);
        if (getppid() == waiter)
            watch(signals, ends[1], waiter, has_tripwire);
        _exit(0);
    }
    if (pid < 0)
        return (struct witness){0, -1};
    if (!in_group)
        setpgid(pid, pid);
    if (has_tripwire)
        start_tripwire();
    return (struct witness){pid, ends[0]};
}
