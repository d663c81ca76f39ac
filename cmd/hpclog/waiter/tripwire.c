/* SIGSTOP cannot be caught, so the waiter cannot forward it, and a stopped waiter
 * cannot see the program go on. A witness does both for it.
 *
 * Only a parent is told that a process has stopped, and to look again and again would
 * disturb the rank's core. So a thread of the waiter blocks in a write to a full pipe,
 * whose descriptor the witness then closes. That write is now all that keeps the pipe open.
 * A stop breaks off the write, and the witness sees the pipe hang up. */
#include "waiter.h"

#include <fcntl.h>
#include <pthread.h>

static int orders[2], wire[2] = {-1, -1};
static int waiter_stat; /* its file in /proc */

bool prepare_tripwire(void) { return (waiter_stat = open("/proc/self/stat", O_RDONLY | O_CLOEXEC)) >= 0 && pipe2(orders, O_CLOEXEC) == 0; }

static void *hold_wires(void *unused) {
    static char filler[1 << 17]; /* more than the largest page */
    block_signals(UINT64_MAX);
    for (int fd; read(orders[0], &fd, sizeof fd) > 0;)
        if (write(fd, filler, sizeof filler) < 0)
            break;
    return unused;
}

void start_tripwire(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_create(&(pthread_t){0}, &small, hold_wires, NULL);
    block_signals(UINT64_MAX); /* the first thread makes the C library unblock its own */
}

/* All below runs in the witness. While wire[1] is open, the thread has yet to begin its write. */

static bool stopped_program, seen_stopped; /* since the waiter last ran */
static int next_look;

static void lay_wire(void) {
    close(wire[0]);
    if (pipe2(wire, O_CLOEXEC) != 0 || fcntl(wire[1], F_SETPIPE_SZ, 1) < 0 || write(orders[1], &wire[1], sizeof *wire) < 0)
        wire[0] = wire[1] = -2; /* poll ignores it */
    next_look = 5;
}

struct pollfd tripwire_event(int *timeout) {
    if (wire[0] == -1)
        lay_wire();
    *timeout = wire[1] >= 0 ? next_look : -1;
    return (struct pollfd){wire[0], wire[1] >= 0 ? POLLIN : 0, 0};
}

/* Returns a letter as ps shows it, or 0. */
static char state_in(int stat) {
    char line[128] = "";
    const char *name_end = pread(stat, line, sizeof line - 1, 0) > 0 ? strrchr(line, ')') : NULL;
    return name_end ? name_end[2] : 0;
}

static char program_state(void) {
    char path[32], self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || atoi(self) != getpid())
        return 0; /* this /proc has the numbers of another PID namespace */
    sprintf(path, "/proc/%d/stat", program);
    int stat = open(path, O_RDONLY | O_CLOEXEC);
    char state = state_in(stat);
    close(stat);
    return state;
}

static void follow_stopped_waiter(void) {
    char state = program_state();
    bool runs = state && state != 'T' && state != 't';
    if (state == 'Z' || (runs && (seen_stopped || load(&common->stops_with_program))))
        kill(getppid(), SIGCONT);
    else if (state != 'T' && !stopped_program && !load(&common->stops_with_program))
        stopped_program = kill(program, SIGSTOP) == 0;
    seen_stopped = seen_stopped || state == 'T';
}

bool tend_tripwire(bool happened) {
    bool continues = false;
    if (!happened) {
        next_look = least(2 * next_look, 100);
        if (state_in(waiter_stat) == 'T')
            follow_stopped_waiter();
    } else if (wire[1] < 0) {
        lay_wire();
    } else { /* the waiter runs */
        close(wire[1]);
        wire[1] = -1;
        /* Whoever continues every process may have come to the program before we stopped it. */
        if ((continues = stopped_program && program_state() == 'T'))
            kill(program, SIGCONT);
        stopped_program = seen_stopped = false;
    }
    return continues;
}
