/* What witnesses and relays have in common. They share the waiter's descriptors, so that
 * they keep none open by themselves. Each process that reads signal_source gets its own signals. */
#include "waiter.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

static int signals;
static char **own_words, **program_words;

void prepare_companions(char **arguments, char **command) {
    signals = (int)syscall(SYS_signalfd4, -1, &(uint64_t){UINT64_MAX}, 8, SFD_NONBLOCK | SFD_CLOEXEC);
    own_words = arguments, program_words = command;
}

int signal_source(void) { return signals; }

/* The title is no longer than the shortest "hpclog run". */
static void take_name(const char *title, bool with_command) {
    char *start = own_words[0], *end = program_words[0];
    for (char **word = program_words; *word; word++)
        end = *word + strlen(*word) + 1;
    size_t kept = least(strlen(title) + 1, (size_t)(program_words[0] - start)), length = with_command ? (size_t)(end - program_words[0]) : 0;
    memmove(mempcpy(start, title, kept), program_words[0], length);
    memset(start + kept + length, 0, (size_t)(end - start) - kept - length);
    prctl(PR_SET_NAME, title);
}

pid_t start_companion(const char *title, bool in_group, bool with_command) {
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        take_name(title, with_command);
    else if (pid > 0 && !in_group)
        setpgid(pid, pid);
    return pid;
}
