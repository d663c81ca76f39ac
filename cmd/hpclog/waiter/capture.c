/* Putting relays between the program and its stdout and stderr. The program gets a
 * terminal where it had one, and one channel for both streams if they were the same file. */
#include "waiter.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#define NO_RELAY {.real = -1, .from_program = -1, .for_program = -1}
static struct relay relays[3] = {NO_RELAY, NO_RELAY, NO_RELAY};
static bool same_file;

/* The agent decides, but the channels must exist before the program's process does. */
static bool may_capture(void) {
    char text[1];
    return hl_setting(J_CAPTURE_VAR, text, sizeof text) || hl_setting(J_RECORD_VAR, text, sizeof text) || hl_setting(J_HANG_VAR, text, sizeof text);
}

static void copy_size(const struct relay *r) {
    struct winsize size;
    if (ioctl(r->real, TIOCGWINSZ, &size) == 0)
        ioctl(r->from_program, TIOCSWINSZ, &size);
}

static void open_terminal(struct relay *r, struct termios modes) {
    char name[64];
    r->from_program = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (unlockpt(r->from_program) == 0 && ptsname_r(r->from_program, name, sizeof name) == 0)
        r->for_program = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal turns a newline into two bytes, if it is to */
    tcsetattr(r->for_program, TCSANOW, &modes);
    copy_size(r);
}

static void drop(struct relay *r) {
    close(r->real), close(r->from_program), close(r->for_program);
    *r = (struct relay)NO_RELAY;
}

static bool is_same_file(int one, int other) {
    struct stat a, b;
    return fcntl(other, F_GETFD) == 0 && fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void open_channel(int stream) {
    struct relay *r = &relays[stream];
    struct termios modes;
    int ends[2];
    /* A stream that was closed has a stand-in, which the exec closes again. If the reader is gone already, the first write must fail. */
    if (fcntl(stream, F_GETFD) != 0 || poll(&(struct pollfd){stream, 0, 0}, 1, 0) > 0 ||
        (r->real = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
        return;
    r->to_pipe = fcntl(stream, F_GETPIPE_SZ) > 0;
    r->interactive = !r->to_pipe && (tcgetsid(stream) >= 0 || is_same_file(stream, STDIN_FILENO));
    r->to_terminal = tcgetattr(stream, &modes) == 0;
    if (r->to_terminal)
        open_terminal(r, modes);
    else if (pipe2(ends, O_CLOEXEC) == 0)
        r->from_program = ends[0], r->for_program = ends[1];
    if (r->for_program < 0 || fcntl(r->from_program, F_SETFL, O_NONBLOCK) != 0)
        drop(r);
}

void prepare_capture(void) {
    if (!may_capture())
        return;
    open_channel(STDOUT_FILENO);
    same_file = relays[STDOUT_FILENO].real >= 0 && is_same_file(STDOUT_FILENO, STDERR_FILENO);
    if (!same_file)
        open_channel(STDERR_FILENO);
}

void list_capture_descriptors(int list[CAPTURE_DESCRIPTORS]) {
    for (const struct relay *r = relays + STDOUT_FILENO; r <= relays + STDERR_FILENO; r++)
        *list++ = r->real, *list++ = r->from_program, *list++ = r->for_program;
}

static struct j_capture *map_capture(const struct journal *j, int stream) {
    char name[] = J_CAPTURE_PREFIX "0";
    name[sizeof name - 2] += stream;
    int folder = j->control ? hl_open_folder(j) : -1, file = hl_open(folder, name, O_RDWR);
    void *memory = mmap(NULL, sizeof(struct j_capture), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file), close(folder);
    return memory == MAP_FAILED ? NULL : memory;
}

void start_capture(void) {
    struct journal *j = program_journal();
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct relay *r = &relays[stream];
        struct stat info;
        if (r->real < 0)
            continue;
        r->shared = map_capture(j, stream);
        if (!r->shared && same_file)
            r->shared = map_capture(j, STDERR_FILENO);
        /* A program on the user's own terminal may set its modes or read keys from it, so only an explicit --capture comes between. */
        if (!r->shared || r->shared->in_file || (r->interactive && !load(&r->shared->written)) || !start_relay(r)) {
            drop(r);
            continue;
        }
        common->stream_for[stream] = r->for_program;
        if ((stream == STDERR_FILENO || same_file) && fstat(r->for_program, &info) == 0) {
            common->stream_for[STDERR_FILENO] = r->for_program;
            j->control->stderr_device = info.st_dev;
            store(&j->control->stderr_inode, info.st_ino);
        }
        close(exchange(&r->for_program, -1));
    }
}

/* The waiter shares the descriptors of a relay that is killed, so the program notices nothing. */
void replace_relay(pid_t ended) {
    for (struct relay *r = relays; r < relays + count_of(relays); r++) {
        if (r->pid != ended)
            continue;
        r->pid = 0;
        if (!load(&r->shared->relay))
            r->real = r->from_program = -1; /* it has closed them */
        else if (!start_relay(r))
            drop(r);
    }
}

void pass_on_size(void) {
    for (const struct relay *r = relays; r < relays + count_of(relays); r++)
        if (r->pid && load(&r->shared->relay))
            copy_size(r);
}

/* Whoever sees the waiter end must find the program's output complete. Bare, the program
 * would have waited for a slow reader too. A relay stays on for children that keep the stream. */
bool await_relays(void) {
    bool whole = true;
    for (const struct relay *r = relays; r < relays + count_of(relays); r++) {
        uint32_t ticket = r->pid ? add(&r->shared->asked, 1) : 0, done;
        while (r->pid && (int32_t)((done = load(&r->shared->done)) - ticket) < 0 && kill(r->pid, SIGURG) == 0) {
            hl_futex_wait(&r->shared->done, done, 50);
            if (load(&r->shared->done) == done && (is_hurried() || waitpid(r->pid, NULL, WNOHANG) != 0))
                break;
        }
        whole = whole && !(r->shared && load(&r->shared->error));
    }
    return whole;
}
