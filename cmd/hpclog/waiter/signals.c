/* Waiting for the program, and giving it each signal exactly once. A signal for
 * the waiter is held for a moment, and forwarded unless a witness has got it too. */
#include "waiter.h"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { INSIDE, OUTSIDE, FIRST_REAL_TIME = 32, SIGNALS = 65 };

static struct witness witnesses[2];
static uint64_t received;
bool is_stopped;

static struct held {
    struct signalfd_siginfo info;
    int64_t due;
    bool unseen; /* the witnesses were asked after it came, and had not got it */
} held[128];
static size_t held_count;

/* What a witness has got, and the waiter not yet. */
static struct {
    unsigned count;
    int64_t expires;
} sightings[SIGNALS];

void start_witnesses(void) {
    witnesses[INSIDE] = start_witness(true);
    witnesses[OUTSIDE] = start_witness(false);
}

/* How far apart a signal may reach the waiter and a witness. Slurm, which runs as root,
 * signals the processes of a step one by one while the ranks keep every core busy. */
static int grace_millis(bool maybe_from_root) { return !witnesses[INSIDE].pid ? 0 : maybe_from_root && getenv("SLURM_STEP_ID") ? 500 : 50; }

/* Bare, the leader of a process group could not have left it, and would still get its signals. */
static int witness_for_program(void) { return getpgrp() == getpid() && getpgid(program) != getpid() ? OUTSIDE : INSIDE; }

/* Returns whether the witness has answered a question. */
static bool hear(int which) {
    bool answered = false;
    for (uint8_t what; recv(witnesses[which].socket, &what, 1, MSG_DONTWAIT) == 1;) {
        int signal = what == CONTINUED_BY_WITNESS ? SIGCONT : what;
        answered = answered || what == ANSWERED;
        if (signal && (what == CONTINUED_BY_WITNESS || which == witness_for_program())) {
            sightings[signal].count = 1 + (now_millis() < sightings[signal].expires ? sightings[signal].count : 0);
            sightings[signal].expires = now_millis() + grace_millis(true);
        }
    }
    return answered;
}

static bool stands_still(const struct witness *w) {
    siginfo_t news = {0};
    waitid(P_PID, (id_t)w->pid, &news, WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT);
    return news.si_pid ? news.si_code == CLD_STOPPED : w->stopped;
}

/* Waits until the witness has told all that it has got. On a busy node that can take a while. */
static void question(int which) {
    struct witness *w = &witnesses[which];
    struct pollfd answer = {w->socket, POLLIN, 0};
    if (!w->pid || send(w->socket, "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1)
        return;
    /* It may have been stopped with the waiter, and not continued. One that is only late gets
     * no SIGCONT, since that would cancel the stop signals that it has yet to tell of. */
    for (const int64_t deadline = now_millis() + 1100; !hear(which) && now_millis() < deadline;)
        if (poll(&answer, 1, 100) == 0 && stands_still(w))
            kill(w->pid, SIGCONT);
}

static void forget(size_t at) { memmove(held + at, held + at + 1, (--held_count - at) * sizeof *held); }

static bool stops(unsigned signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

static void receive(void) {
    for (struct signalfd_siginfo info; held_count < count_of(held) && read(signal_source(), &info, sizeof info) > 0;) {
        pid_t sender = (pid_t)info.ssi_pid;
        bool from_a_child = (info.ssi_signo == SIGCHLD && info.ssi_code > 0) || (sender && sender == witnesses[OUTSIDE].pid);
        if (from_a_child || sender == getpid()) /* as is the SIGPIPE of a write of our own */
            continue;
        /* A stop and a continue cancel each other, as they do in the kernel. */
        for (size_t at = held_count; at-- > 0;)
            if (info.ssi_signo == SIGCONT ? stops(held[at].info.ssi_signo) : stops(info.ssi_signo) && held[at].info.ssi_signo == SIGCONT)
                forget(at);
        if (info.ssi_signo == SIGWINCH)
            pass_on_size();
        is_stopped = is_stopped || (info.ssi_signo == SIGTERM && info.ssi_code == SI_QUEUE && info.ssi_int == J_STOP_VALUE);
        report_signal((int)info.ssi_signo, sender, info.ssi_uid);
        received |= 1ull << (info.ssi_signo - 1);
        held[held_count++] = (struct held){info, now_millis() + grace_millis(info.ssi_uid == 0), false};
    }
}

static bool is_sighted(unsigned signal) { return sightings[signal].count && now_millis() < sightings[signal].expires; }

/* Drops what the program has got by itself, newest first. Real-time signals are counted. Of
 * the others the kernel may have merged all that came since a witness last looked. */
static void drop_sighted(void) {
    uint64_t merged = 0;
    for (size_t at = held_count; at-- > 0;) {
        unsigned signal = held[at].info.ssi_signo;
        if (is_sighted(signal) || (merged >> (signal - 1) & 1 && !held[at].unseen)) {
            sightings[signal].count -= sightings[signal].count > 0;
            merged |= (uint64_t)(signal < FIRST_REAL_TIME) << (signal - 1);
            forget(at);
        }
    }
    for (unsigned signal = 1; signal < FIRST_REAL_TIME; signal++)
        if (merged >> (signal - 1) & 1)
            sightings[signal].count = 0;
}

static void forward(const struct signalfd_siginfo *got) {
    pid_t target = (pid_t)got->ssi_pid == program ? getppid() : program; /* the program meant its launcher */
    siginfo_t info = {.si_signo = (int)got->ssi_signo, .si_code = SI_QUEUE};
    info.si_pid = (pid_t)got->ssi_pid, info.si_uid = got->ssi_uid, info.si_ptr = (void *)(uintptr_t)got->ssi_ptr;
    if (target > 0 && (got->ssi_code != SI_QUEUE || syscall(SYS_rt_sigqueueinfo, target, info.si_signo, &info) != 0))
        kill(target, info.si_signo);
}

static void pass_signals_on(void) {
    int64_t now = now_millis();
    receive();
    for (int which = INSIDE; which <= OUTSIDE; which++) {
        hear(which);
        if (held_count)
            question(which);
    }
    for (struct held *h = held; h < held + held_count; h++)
        h->unseen = h->unseen || !is_sighted(h->info.ssi_signo);
    receive(); /* what a witness has just told of may have come since */
    for (drop_sighted(); held_count && held[0].due <= now; forget(0))
        forward(&held[0].info);
}

/* A shell gets its terminal back only when its own child stops. */
static void stop_too(int signal) {
    store(&common->stops_with_program, 1);
    syscall(SYS_rt_sigaction, signal, (uint64_t[4]){0}, NULL, 8);
    block_signals(~(1ull << (signal - 1)));
    syscall(SYS_tgkill, getpid(), getpid(), signal);
    block_signals(UINT64_MAX);
    store(&common->stops_with_program, 0);
}

/* It waits briefly, since a launcher signals one process after another. */
static bool has_received(int signal) {
    int64_t deadline = now_millis() + 30;
    do {
        held_count = 0;
        receive();
    } while (!(received >> (signal - 1) & 1) && poll(&(struct pollfd){signal_source(), POLLIN, 0}, 1, millis_until(deadline)) > 0);
    return received >> (signal - 1) & 1;
}

static bool killed;
static int64_t ended_at;

/* Whether to stop waiting for the reader of the program's last output: a signal would have ended that wait. */
bool is_hurried(void) {
    const uint64_t ending = 1 << (SIGHUP - 1) | 1 << (SIGINT - 1) | 1 << (SIGQUIT - 1) | 1 << (SIGTERM - 1);
    held_count = 0;
    receive();
    return (killed || received & ending) && now_millis() - ended_at > 1000;
}

static void dismiss_witnesses(void) {
    for (struct witness *w = witnesses; w < witnesses + count_of(witnesses); w++)
        if (w->pid && kill(w->pid, SIGKILL) == 0)
            waitpid(w->pid, NULL, 0);
}

int await_program(bool *signalled, uint32_t *peak_kib) {
    int stop_signal = 0;
    int64_t stop_due = INT64_MAX;
    for (bool agent_spoke = false;;) {
        pass_signals_on();
        /* As the first process of a PID namespace, the waiter also has orphans to reap. */
        int status;
        struct rusage used;
        for (pid_t child; (child = wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED, &used)) > 0;) {
            bool ended = WIFEXITED(status) || WIFSIGNALED(status);
            if (child == program && ended) {
                receive(); /* the program may have ended in its handler for a signal that is still unread here */
                *signalled = WIFSIGNALED(status) && has_received(WTERMSIG(status));
                *peak_kib = (uint32_t)used.ru_maxrss;
                dismiss_witnesses();
                killed = WIFSIGNALED(status), ended_at = now_millis();
                return status;
            } else if (child == program) {
                stop_signal = WSTOPSIG(status);
                stop_due = WIFSTOPPED(status) ? now_millis() + 50 : INT64_MAX; /* a continue may be on its way */
            } else if (child == witnesses[INSIDE].pid || child == witnesses[OUTSIDE].pid) {
                struct witness *w = &witnesses[child == witnesses[OUTSIDE].pid];
                w->stopped = WIFSTOPPED(status), w->pid = ended ? 0 : child;
            } else if (ended) {
                replace_relay(child);
            }
        }
        if (!held_count && stop_due <= now_millis()) {
            stop_due = INT64_MAX;
            stop_too(stop_signal);
        }
        int64_t agent_due = tend_agent(agent_spoke), signal_due = held_count ? held[0].due : stop_due;
        struct pollfd events[] = {{agent_socket(), POLLIN, 0}, {held_count < count_of(held) ? signal_source() : -1, POLLIN, 0},
                                  {witnesses[INSIDE].socket, POLLIN, 0}, {witnesses[OUTSIDE].socket, POLLIN, 0}};
        poll(events, count_of(events), millis_until(least(agent_due, signal_due)));
        agent_spoke = events[0].revents;
    }
}
