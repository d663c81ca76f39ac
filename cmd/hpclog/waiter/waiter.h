/* The installed hpclog. For hpclog run it is the waiter: the one thing that stays
 * beside each rank. It is C because Go would take 10 MB for each, would not start
 * under ulimit -v, and keeps some signals for itself.
 *
 * There has to be a waiter: only a parent learns how a process ended, and a batch
 * system kills the agent once the processes that it started are gone. */
#ifndef HPCLOG_WAITER_H
#define HPCLOG_WAITER_H

#include "../../../cgoexport/internal.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The statuses with which shells say that a program did not start. */
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

/* Memory that the waiter shares with its children. */
struct common {
    uint32_t stops_with_program; /* the waiter has stopped itself */
    pid_t agent;
    int stream_for[3];           /* what the program gets in place of each standard stream, or 0 */
    char variables[1 << 20];     /* for the program; an empty one ends them */
};

extern struct common *common;
extern pid_t program;

static inline int64_t now_millis(void) { return hl_nanos(CLOCK_MONOTONIC) / 1000000; }

/* Takes a time from now_millis, or INT64_MAX for never, and returns a timeout for poll. */
static inline int millis_until(int64_t time) {
    int64_t left = time - now_millis();
    return time == INT64_MAX ? -1 : left > 0 ? (int)left : 0;
}

/* Takes a bit for each signal. The C library would leave out 32 and 33, which it keeps for itself. */
static inline uint64_t block_signals(uint64_t mask) {
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

/* flags.c */
char **read_flags(char **words); /* returns the command, or NULL to leave the matter to Go */
const char *variable_of_flag(const char *name); /* or NULL */
const char *installation(void);
void become_commands(char **arguments) __attribute__((noreturn));

/* site.c */
extern bool is_of_site; /* the user has not asked for hpclog, and so hears nothing from the waiter */
void enter_site(char **command, const char *path);
void forget_site(void);

/* program.c */
bool is_binary(const char *path);
const char *find_on_path(const char *name);
int start_held(char **command, const char *path, char name[NAME_BYTES]); /* closing the result starts the program */
void give_up(int stream);
void close_all_but(int first, int *kept, size_t count);

/* agent.c */
void find_agent(char **command, const char *path, const char *name);
int agent_socket(void);
int64_t tend_agent(bool readable); /* returns when to call it again */
struct journal *program_journal(void);
void report_end(int status, bool signalled, uint32_t peak_kib);
void report_signal(int signal, pid_t sender, uid_t user);
bool await_last_record(void); /* returns whether the agent has said how the program ended */
void say_how_it_ended(int status);
bool logs_to_default_folder(void);

/* companion.c */
void prepare_companions(char **arguments, char **command);
int signal_source(void);
pid_t start_companion(const char *title, bool in_group, bool with_command); /* returns as fork does */

/* capture.c */
enum { CAPTURE_DESCRIPTORS = 6 };
void prepare_capture(void);
void list_capture_descriptors(int list[CAPTURE_DESCRIPTORS]);
void start_capture(void);
void replace_relay(pid_t ended);
void pass_on_size(void); /* of a terminal */
bool await_relays(void); /* returns false if a write has failed that the program took for a success */

/* suspects.c */
bool may_have_odd_number(const char *bytes, size_t count);
void await_scan(struct j_capture *, uint64_t end);

/* relay.c */
struct relay {
    int real, from_program, for_program; /* or -1 */
    struct j_capture *shared;
    pid_t pid;
    bool to_pipe, to_terminal;
    bool interactive; /* it is the controlling terminal, or is stdin too */
};
bool start_relay(struct relay *);

/* witness.c */
struct witness {
    pid_t pid;
    int socket;   /* -1 if there is no such witness */
    bool stopped; /* by the last news that the waiter has taken */
};
enum { ANSWERED = 0, CONTINUED_BY_WITNESS = 255 }; /* what a witness sends besides the numbers of signals */
struct witness start_witness(bool in_group);

/* tripwire.c */
bool prepare_tripwire(void);
void start_tripwire(void);
struct pollfd tripwire_event(int *timeout);
bool tend_tripwire(bool happened); /* returns whether it has continued the program */

/* signals.c */
extern bool is_stopped; /* by --stop-after */
void start_witnesses(void);
int await_program(bool *signalled, uint32_t *peak_kib); /* signalled: the waiter got the signal that ended the program */
bool is_hurried(void);

#endif
