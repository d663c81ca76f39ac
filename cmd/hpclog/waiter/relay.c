/* A relay copies one stream of the program to where it was meant to go, and into the journal.
 * It is a process with a group of its own, since it must outlive a kill of the program's
 * group, and must go on when the agent does not. */
#include "waiter.h"

#include <sched.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

enum { PIPE_BYTES = 64 << 10, LONGEST_LINE = 1 << 20 };
static char buffer[LONGEST_LINE + PIPE_BYTES];

static void copy_in(struct j_capture *c, uint64_t position, const void *bytes, size_t count) {
    size_t at = position % J_CAPTURE_BYTES, first = least(count, J_CAPTURE_BYTES - at);
    memcpy(c->data + at, bytes, first);
    memcpy(c->data, (const char *)bytes + first, count - first);
}

static uint8_t byte_at(const struct j_capture *c, uint64_t position) { return c->data[position % J_CAPTURE_BYTES]; }

static void overwrite_oldest(struct j_capture *c) {
    uint64_t size = c->oldest + offsetof(struct j_chunk, bytes), start = c->oldest + sizeof(struct j_chunk);
    uint64_t end = start + byte_at(c, size) + 256u * byte_at(c, size + 1), lines = 0;
    if (load(&c->written) && c->oldest >= load(&c->tail)) {
        for (uint64_t at = start; at < end; at++)
            lines += byte_at(c, at) == '\n';
        add(&c->lost, lines);
    }
    /* Pairs with the drain's second look at oldest: if it has copied a byte that is overwritten below, it sees this. */
    exchange(&c->oldest, end);
}

static void await_room(struct j_capture *c, uint64_t end) {
    struct journal *j = program_journal();
    struct patience patience = hl_begin_wait(j);
    if (end - load(&c->tail) <= J_CAPTURE_BYTES || load(&j->table->retired))
        return;
    hl_ring_doorbell(j);
    while (j->table->block && end - load(&c->tail) > J_CAPTURE_BYTES && load(&c->written) && hl_await(j, &patience))
        continue;
}

static void keep(struct j_capture *c, struct j_chunk chunk, const char *bytes) {
    uint64_t end = c->head + sizeof chunk + chunk.bytes;
    if (load(&c->written))
        await_room(c, end);
    await_scan(c, end);
    while (end - c->oldest > J_CAPTURE_BYTES)
        overwrite_oldest(c);
    copy_in(c, c->head, &chunk, sizeof chunk);
    copy_in(c, c->head + sizeof chunk, bytes, chunk.bytes);
    store(&c->head, end);
    if (load(&c->watched) && may_have_odd_number(bytes, chunk.bytes))
        store(&c->suspect, end + 1); /* the line may go on in the next chunk */
}

/* Returns false if the reader is gone. After any other error, such as a full disk, the program goes on, and the waiter fails for it. */
static bool write_all(const struct relay *r, const char *bytes, size_t count) {
    while (count > 0) {
        ssize_t wrote = write(r->real, bytes, count);
        if (wrote >= 0)
            bytes += wrote, count -= (size_t)wrote;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){r->real, POLLOUT, 0}, 1, -1);
        else if (errno == EPIPE || errno == ECONNRESET)
            return false;
        else if (errno != EINTR)
            break;
    }
    /* A terminal that has hung up has no reader to miss the output. */
    const int error = errno;
    if (count > 0 && !(error == EIO && r->to_terminal) && replace(&r->shared->error, 0, (uint32_t)error)) {
        if (error == EFBIG)
            kill(program, SIGXFSZ); /* as the kernel would have */
        hl_say("some of the program's output is lost: %s", strerror(error));
    }
    return true;
}

/* Other processes may write to the same pipe. Whole lines, up to PIPE_BUF at a time, do not mix with theirs.
 * A file or a terminal takes a write of any size whole. */
static bool pass_on(const struct relay *r, size_t count) {
    struct j_control *control = program_journal()->control;
    const int64_t time = hl_nanos(CLOCK_REALTIME);
    for (const char *rest = buffer, *last = buffer + count, *end; rest < last; rest = end) {
        const char *newline = last - rest > PIPE_BUF ? memrchr(rest, '\n', PIPE_BUF) : NULL;
        end = newline ? newline + 1 : rest + least(last - rest, PIPE_BUF);
        keep(r->shared, (struct j_chunk){time, (uint64_t)(end - rest)}, rest);
        if (r->to_pipe && !write_all(r, rest, (size_t)(end - rest)))
            return false;
    }
    if (!r->to_pipe && !write_all(r, buffer, count))
        return false;
    bool filling = r->shared->head - load(&r->shared->tail) > J_CAPTURE_BYTES / 4;
    if (load(&r->shared->written) && (filling || replace(&control->attention, J_ATTENTION_ONCE, 0)))
        hl_ring_doorbell(program_journal());
    return true;
}

/* Returns how much of the buffer's end to hold back, since the rest of its line follows. A read ends inside one of the
 * program's writes only if that has filled the pipe. The program then goes on once it gets a core, which can take a while. */
static size_t unfinished_line(const struct relay *r, size_t count, size_t got) {
    const char *newline = memrchr(buffer, '\n', count);
    size_t rest = newline ? (size_t)(buffer + count - newline) - 1 : count;
    bool may_go_on = !r->to_pipe && got > PIPE_BYTES / 4 && rest > 0 && rest <= LONGEST_LINE;
    return may_go_on && poll(&(struct pollfd){r->from_program, POLLIN, 0}, 1, 500) > 0 ? rest : 0;
}

/* Returns false at the end of the stream. It stops after the most that a pipe can hold, for a program that never pauses. */
static bool catch_up(const struct relay *r) {
    static size_t held;
    for (size_t total = 0; total < 1 << 20;) {
        ssize_t got = read(r->from_program, buffer + held, least(sizeof buffer - held, 2 * PIPE_BYTES));
        bool goes_on = got > 0 || (got < 0 && errno == EAGAIN);
        size_t count = held + (size_t)(got > 0 ? got : 0);
        held = got > 0 ? unfinished_line(r, count, (size_t)got) : 0;
        if (count > held && !pass_on(r, count - held))
            return false;
        if (got <= 0)
            return goes_on;
        memmove(buffer, buffer + count - held, held);
        total += (size_t)got;
    }
    return true;
}

static void answer(struct j_capture *c, uint32_t ticket) {
    if (exchange(&c->done, ticket) != ticket)
        hl_futex_wake(&c->done);
}

/* After the stream's end it stays for as long as the waiter does. If that reaped it, the bytes that it has copied would count as the program's. */
static void run(const struct relay *r, pid_t waiter) {
    struct pollfd events[] = {{r->from_program, POLLIN, 0}, {signal_source(), POLLIN, 0}, {r->real, 0, 0}};
    for (bool open = true, shares = true;; poll(events, count_of(events), -1)) {
        for (struct signalfd_siginfo info; events[1].revents && read(signal_source(), &info, sizeof info) > 0;)
            continue; /* any signal only wakes it */
        const uint32_t ticket = load(&r->shared->asked);
        const bool alone = getppid() != waiter, ending = alone || load(&program_journal()->control->wait_status);
        if (open && !(open = catch_up(r) && !events[2].revents)) {
            /* The reader sees the end of the stream now, or the program that its reader is gone. */
            store(&r->shared->relay, 0);
            close(r->real), close(r->from_program);
            events[0].fd = events[2].fd = -1;
        }
        /* The shared descriptors must end with the waiter, and no later. MPICH 5 leaves
         * the other ranks hanging if it has reaped a rank before that one's socket closes. */
        if (shares && ending) {
            shares = false;
            if (unshare(CLONE_FILES) == 0)
                close_all_but(STDIN_FILENO, (int[]){events[0].fd, events[1].fd, events[2].fd}, 3);
        }
        answer(r->shared, ticket);
        if (alone && !open)
            return;
    }
}

bool start_relay(struct relay *r) {
    madvise(program_journal()->control, J_CONTROL_LIMIT, MADV_DOFORK);
    store(&r->shared->relay, UINT32_MAX); /* it is starting */
    pid_t waiter = getpid(), pid = start_companion("relay", false, false);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGURG);
        run(r, waiter);
        _exit(0);
    }
    replace(&r->shared->relay, UINT32_MAX, pid > 0 ? (uint32_t)pid : 0);
    return (r->pid = pid > 0 ? pid : 0);
}
