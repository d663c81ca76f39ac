#include "waiter.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* Writes one line, whatever the names in it hold. The library's files call this too. */
void hl_say(const char *format, ...) {
    char text[2048], line[6 * sizeof text + 16] = "hpclog run: ", *end = line + strlen(line);
    va_list list;
    if (is_of_site)
        return;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    for (const unsigned char *c = (unsigned char *)text; *c; c++)
        end += sprintf(end, *c == '\n' ? "\\n" : *c < ' ' || *c == 0x7f ? "\\u%04x" : "%c", *c);
    *end++ = '\n';
    if (write(STDERR_FILENO, line, (size_t)(end - line)) < 0)
        return; /* there is nobody left to tell */
}

/* Returns if this is the first process of a PID namespace, which ignores such signals. */
static void die_of(int signal) {
    prctl(PR_SET_DUMPABLE, 0); /* dump no core, which could overwrite the program's */
    syscall(SYS_rt_sigaction, signal, (uint64_t[4]){0}, NULL, 8);
    block_signals(~(1ull << (signal - 1)));
    syscall(SYS_tgkill, getpid(), getpid(), signal);
}

int main(int count, char **arguments) {
    /* The site's switch and preload/helpers.c give the program's path, and then its words. */
    const bool from_switch = count > 3 && strcmp(arguments[1], J_SITE_RANK_COMMAND) == 0;
    const bool from_torchrun = count > 3 && strcmp(arguments[1], J_INNER_RANK_COMMAND) == 0, from_user = count > 1 && strcmp(arguments[1], "run") == 0;
    if (from_user)
        forget_site();
    char **command = from_switch || from_torchrun ? arguments + 3 : from_user ? read_flags(arguments + 2) : NULL;
    if (!command)
        become_commands(arguments);
    /* A program that cannot start is logged too, or hpclog why would judge the run before it. */
    const char *path = from_user ? find_on_path(command[0]) : strdup(arguments[2]);
    is_of_site = from_torchrun && getenv(J_SITE_GAVE_VAR);
    if (from_switch)
        enter_site(command, path);

    char wrapper[PATH_MAX + 16] = "", name[NAME_BYTES] = "";
    int length = sprintf(wrapper, "%d ", getpid());
    if (!getcwd(wrapper + length, PATH_MAX))
        wrapper[length] = 0;
    setenv(J_WRAPPER_VAR, wrapper, 1);
    unsetenv(J_NO_DRAIN_VAR);

    int gate = start_held(command, path, name);
    if (gate < 0) {
        hl_say("cannot start a process: %s", strerror(errno));
        return CANNOT_RUN;
    }
    prepare_companions(arguments, command);
    start_witnesses();
    find_agent(command, path, name);
    start_capture();
    close(gate);

    bool signalled;
    uint32_t peak_kib;
    int status = await_program(&signalled, &peak_kib);
    report_end(status, signalled, peak_kib);
    const bool whole = await_relays(), logged = await_last_record();
    /* SIGPIPE is how a program ends once its reader has had enough, and shells say nothing of it either. */
    const bool failed = status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE);
    if (failed && !logged)
        say_how_it_ended(status);
    if (failed && logs_to_default_folder())
        hl_say("to see what led to this, run: hpclog why " J_DEFAULT_FOLDER);
    if (is_stopped)
        return J_STOP_STATUS;
    if (!WIFSIGNALED(status))
        return status == 0 && !whole ? EXIT_FAILURE : WEXITSTATUS(status);
    die_of(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
