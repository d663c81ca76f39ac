/* The waiter's side of the agent.
 *
 * The drain that it starts gets one end of a socket, and passes that on to the agent. The
 * waiter describes the program, and the agent answers with the variables that put the
 * layers into it. After that, a byte names a stream to let go of, and the socket's end
 * means that the agent is done with the program, or has died. */
#include "waiter.h"

#include <sys/socket.h>
#include <sys/wait.h>

static struct journal journal;
static int to_agent = -1;

int agent_socket(void) { return to_agent; }

struct journal *program_journal(void) { return &journal; }

static const char *start_drain(bool again, char *detail, size_t size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return strerror(errno);
    const char *failure = hl_ensure_drain(&journal, ends[1], again, detail, size);
    close(ends[1]);
    to_agent = ends[0];
    return failure;
}

static void hang_up(void) {
    close(to_agent);
    to_agent = -1;
}

static bool tell(const char *word) {
    word = word ? word : "";
    return send(to_agent, word, strlen(word) + 1, MSG_NOSIGNAL) > 0;
}

/* Returns why there is no answer, or NULL. */
static const char *ask_for_variables(char **command, const char *path) {
    const struct timeval patience = {.tv_sec = 10};
    setsockopt(to_agent, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(to_agent, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    char parent[16];
    sprintf(parent, "%d", getppid());
    bool told = tell(parent) && tell(getenv("LD_PRELOAD")) && tell(getenv("LD_AUDIT")) && tell(installation()) && tell(path);
    while (told && *command)
        told = tell(*command++);
    shutdown(to_agent, SHUT_WR);

    char *text = common->variables, *end = NULL;
    size_t size = 0;
    for (ssize_t got; !(end = memmem(text, size, "\0", 2)); size += (size_t)(got > 0 ? got : 0)) {
        got = read(to_agent, text + size, sizeof common->variables - size);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            *text = 0;
            return got < 0 && errno == EAGAIN ? "the drain did not start within 10 s" : hl_ended_early;
        }
    }
    for (end += 2; end < text + size; end++)
        give_up(*end);
    return NULL;
}

/* Without an agent the program runs all the same, but with no layers. */
void find_agent(char **command, const char *path, const char *name) {
    char detail[256] = "";
    const char *failure = "no journal in /dev/shm or /tmp: ";
    int error = *name ? hl_find_journal(&journal, name, true) : ESRCH;
    if (error) {
        snprintf(detail, sizeof detail, "%s", hl_describe_error(error));
    } else {
        store(&journal.control->supervisor, (uint32_t)getpid());
        /* A drain may be killed as it starts, or the agent that it has gone to. */
        for (int tries = 0; tries == 0 || (failure == hl_ended_early && tries < J_START_TRIES); tries++) {
            hang_up();
            if (!(failure = start_drain(tries > 0, detail, sizeof detail)))
                failure = ask_for_variables(command, path);
        }
    }
    if (!failure && (journal.table || hl_map_table(&journal))) {
        common->agent = (pid_t)load(&journal.control->agent);
        return;
    }
    hl_say("no drain: %s%s; the program runs without one", failure ? failure : hl_removed, detail);
    memcpy(common->variables, J_NO_DRAIN_VAR "=1\0", sizeof J_NO_DRAIN_VAR "=1\0");
    if (journal.control)
        hl_abandon(&journal);
    hang_up();
    give_up(STDOUT_FILENO);
}

/* An agent that was killed is replaced at once: a rank that hangs would never ask for another. */
int64_t tend_agent(bool readable) {
    static int64_t started, pause = 5;
    char stream, detail[256];
    if (readable && read(to_agent, &stream, 1) == 1) {
        give_up(stream);
    } else if (readable) {
        hang_up();
        pause = now_millis() - started > 1000 ? 5 : least(2 * pause, 5000);
    }
    if (to_agent >= 0 || !journal.table || load(&journal.table->finished))
        return INT64_MAX;
    if (now_millis() >= started + pause) {
        started = now_millis();
        start_drain(true, detail, sizeof detail); /* if none starts, or the program has started one, the socket ends at once */
        shutdown(to_agent, SHUT_WR);
    }
    return to_agent < 0 ? started + pause : INT64_MAX;
}

void report_end(int status, bool signalled, uint32_t peak_kib) {
    if (!journal.table)
        return;
    if (signalled)
        store(&journal.control->signalled, J_MARKER);
    store(&journal.control->peak_kib, peak_kib);
    store(&journal.control->wait_status, 1 + (uint32_t)status);
}

/* A signal that comes after the program's end is no part of its story. One that only keeps time or tells of input is none either. */
void report_signal(int signal, pid_t sender, uid_t user) {
    const uint64_t routine = 1 << SIGCHLD | 1 << SIGWINCH | 1 << SIGURG | 1 << SIGIO | 1 << SIGPROF | 1 << SIGVTALRM;
    if (!journal.table || load(&journal.control->wait_status) || (signal < 32 && routine >> signal & 1))
        return;
    journal.control->received[load(&journal.control->signals) % J_KEPT_SIGNALS] =
        (struct j_received){.time = hl_nanos(CLOCK_REALTIME), .number = (uint32_t)signal, .sender = (uint32_t)sender, .user = user};
    add(&journal.control->signals, 1);
    hl_ring_doorbell(&journal);
}

bool await_last_record(void) {
    if (!journal.table)
        return false;
    hl_await_retirement(&journal);
    if (!load(&journal.table->finished))
        hl_say("the drain does not answer; records wait in %s for it or for hpclog recover", journal.path);
    /* A Go program's log.Close retires a journal whose files were removed. No drain then sees the program end. */
    return load(&journal.table->finished) && !load(&journal.table->retired);
}

void say_how_it_ended(int status) {
    static const char *const names[] = {J_SIGNAL_NAMES};
    char host[256] = "", how[64];
    int signal = WTERMSIG(status);
    gethostname(host, sizeof host - 1);
    if (!WIFSIGNALED(status))
        sprintf(how, "ended with status %d", WEXITSTATUS(status));
    else if (signal < (int)count_of(names))
        sprintf(how, "was killed by %s", names[signal]);
    else
        sprintf(how, "was killed by signal %d", signal);
    hl_say("rank %d on %s: process %d %s%s", hl_launched_rank(), host, program, how, WCOREDUMP(status) ? " (core dumped)" : "");
}

bool logs_to_default_folder(void) {
    for (const char *entry = common->variables; *entry; entry += strlen(entry) + 1)
        if (strncmp(entry, J_OUTPUT_VAR "=", sizeof J_OUTPUT_VAR) == 0)
            return true;
    return false;
}
