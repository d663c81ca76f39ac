/* A signal does not say whether it was sent to the waiter alone, or to the program
 * as well. A witness tells: it is an idle process beside them, and gets the signal
 * too if that went to many. One is in the waiter's process group. The other has a group
 * of its own, and so stands for a program that has left the waiter's. */
#include "waiter.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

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

struct witness start_witness(bool in_group) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){.socket = -1};
    bool has_tripwire = !in_group && prepare_tripwire();
    /* pkill -f must find a witness whenever it finds the program, and not when it finds only hpclog run. */
    pid_t waiter = getpid(), pid = start_companion("witness", in_group, true);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == waiter)
            watch(signal_source(), ends[1], waiter, has_tripwire);
        _exit(0);
    }
    if (pid < 0)
        return (struct witness){.socket = -1};
    if (has_tripwire)
        start_tripwire();
    return (struct witness){.pid = pid, .socket = ends[0]};
}
