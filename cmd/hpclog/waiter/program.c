/* Starting the program with all that it would have had bare. Its process is made
 * first and then held, because the journal's name contains its pid. */
#include "waiter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

struct common *common;
pid_t program;

/* Prefers a file that can be run to one that cannot, as shells do. Returns "" if there is neither. */
const char *find_on_path(const char *name) {
    static char found[PATH_MAX];
    if (strchr(name, '/'))
        return name;
    for (const char *rest = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";; rest++) {
        char path[PATH_MAX];
        struct stat info;
        int length = (int)strcspn(rest, ":");
        if (snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? rest : ".", name) < PATH_MAX && stat(path, &info) == 0 &&
            !S_ISDIR(info.st_mode)) {
            if (access(path, X_OK) == 0)
                return strcpy(found, path);
            if (!*found)
                strcpy(found, path);
        }
        if (!*(rest += length))
            return found;
    }
}

bool is_binary(const char *path) {
    char magic[4];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool binary = read(file, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", sizeof magic) == 0;
    close(file);
    return binary;
}

/* Returns a status if the program does not start. It may write over the word before command. */
static int become_program(char **command, const char *path) {
    const char *name = command[0];
    for (char *entry = common->variables; *entry; entry += strlen(entry) + 1)
        putenv(entry);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (common->stream_for[stream])
            dup2(common->stream_for[stream], stream);
    if (common->agent) { /* Yama lets only ancestors read a process's stacks, and whom the process names */
        char number[16];
        sprintf(number, "%d", common->agent);
        setenv(J_AGENT_VAR, number, 1);
        prctl(PR_SET_PTRACER, common->agent);
    }
    execv(path, command);
    int error = errno;
    if (error == ENOEXEC && !is_binary(path)) { /* a script without #! */
        command[-1] = "sh";
        command[0] = (char *)path;
        execv("/bin/sh", command - 1);
    }
    if (error == ENOENT && access(path, F_OK) == 0)
        hl_say("cannot run %s: its interpreter does not exist (check its #! line, also for a carriage return)", path);
    else
        hl_say("cannot run %s: %s", name, *path ? strerror(error) : "it is not on PATH");
    return error == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

/* Puts /dev/null in the place of a standard stream. */
void give_up(int stream) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null != stream && dup3(null, stream, O_CLOEXEC) < 0)
        close(stream);
    if (null != stream)
        close(null);
}

static void close_between(unsigned first, unsigned last) {
    enum { CLOSE_RANGE = 436 }; /* the same on every processor, and in Linux from 5.9 */
    if (first <= last && syscall(CLOSE_RANGE, first, last, 0) != 0)
        for (unsigned fd = first; fd <= least(last, 1u << 16); fd++)
            close((int)fd);
}

static int rising(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

void close_all_but(int first, int *kept, size_t count) {
    qsort(kept, count, sizeof *kept, rising);
    for (size_t i = 0; i < count; i++) {
        if (kept[i] > first)
            close_between((unsigned)first, (unsigned)kept[i] - 1);
        if (kept[i] >= first)
            first = kept[i] + 1;
    }
    close_between((unsigned)first, UINT_MAX);
}

/* A descriptor that the program closes must be closed, so the waiter keeps no copy.
 * PMI's is the exception: at its end a launcher kills the job, and the waiter would
 * not get to say how the program ended. */
static void keep_only(int gate) {
    int pmi = getenv("PMI_FD") ? atoi(getenv("PMI_FD")) : 0, kept[2 + CAPTURE_DESCRIPTORS] = {gate, pmi > 0 && pmi < INT_MAX ? pmi : 0};
    list_capture_descriptors(kept + 2);
    give_up(STDIN_FILENO);
    close_all_but(STDERR_FILENO + 1, kept, count_of(kept));
}

int start_held(char **command, const char *path, char name[NAME_BYTES]) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            give_up(stream); /* so that none of our own gets its number; the exec closes it again */
    prepare_capture();
    uint64_t mask = block_signals(UINT64_MAX);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t waiter = getpid();
    int gate[2];
    common = mmap(NULL, sizeof *common, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (common == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) != 0 || (program = fork()) < 0)
        return -1;
    if (program == 0) {
        close(gate[0]);
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* that signal cannot be forwarded */
        hl_name_journal(name);
        if (send(gate[1], name, NAME_BYTES, MSG_NOSIGNAL) < 0 || read(gate[1], name, 1) != 0 || getppid() != waiter)
            _exit(CANNOT_RUN);
        signal(SIGCHLD, on_child);
        block_signals(mask);
        _exit(become_program(command, path));
    }
    close(gate[1]);
    keep_only(gate[0]);
    if (read(gate[0], name, NAME_BYTES) != NAME_BYTES)
        *name = 0; /* it was killed */
    return gate[0];
}
