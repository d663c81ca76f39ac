/* Starting hpclog-drain so that the host does not notice. It becomes the node's agent, or hands the journal to that. */
#include "internal.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The Go runtime reserves this much address space, and dies noisily without it. */
#define DRAIN_ADDRESS_SPACE (1400ul << 20)

/* glibc's other name for clone. Sanitizers intercept the usual one, and take it for a fork. */
extern int __clone(int (*)(void *), void *stack, int flags, void *argument, ...);

/* The children share the host's memory until the exec, so they make only raw system calls. */
#define IN_CHILD __attribute__((no_sanitize_address, no_sanitize_thread))

struct launch {
    char outer_stack[16 << 10], inner_stack[16 << 10];
    char program[PATH_BYTES], scratch[PATH_BYTES];
    char journal[PATH_BYTES]; /* valgrind makes the clone a fork, which wipes the original */
    char *arguments[3];
    struct stat found;
    bool installed; /* the program came with this library, and so knows J_STDERR_VAR */
    int folder, waiter, error;
    int hidden_stderr; /* see J_STDERR_VAR; or -1 */
    char waiter_entry[32], stderr_entry[32];
    char *environment[];
};

static bool try_program(struct launch *l, const char *folder, size_t length, const char *name) {
    int needed = snprintf(l->program, sizeof l->program, "%.*s%s", (int)length, folder, name);
    return (size_t)needed < sizeof l->program && stat(l->program, &l->found) == 0 && !S_ISDIR(l->found.st_mode) &&
           access(l->program, X_OK) == 0;
}

/* Leaves out relative folders: a job must not run what happens to lie in its working folder. */
static bool search_path(struct launch *l, const char *slash_name) {
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        size_t length = strcspn(rest, ":");
        if (*rest == '/' && try_program(l, rest, length, slash_name))
            return true;
        rest += length;
    }
    return false;
}

static void note_own_file(uintptr_t start, uintptr_t end, const char *line, void *context) {
    struct launch *l = context;
    if ((uintptr_t)note_own_file - start < end - start && strchr(line, '/'))
        snprintf(l->scratch, sizeof l->scratch, "%s", strchr(line, '/'));
}

/* Refuses a stranger's program. For /scratch/me/app, the sibling folder is
 * /scratch/bin, which anyone may be able to make. */
static bool try_beside(struct launch *l, const char *own_file, const char *name) {
    struct stat own;
    uid_t *owner = &l->found.st_uid;
    return try_program(l, own_file, (size_t)(strrchr(own_file, '/') - own_file), name) &&
           (*owner == 0 || *owner == geteuid() || (stat(own_file, &own) == 0 && *owner == own.st_uid));
}

/* drain.Find searches the same places in Go. */
static bool find_program(struct launch *l) {
    char *name = l->scratch + 1;
    l->scratch[0] = '/';
    if (hl_setting(J_DRAIN_VAR, name, sizeof l->scratch - 1) || hl_clean(hl_given_drain, name, sizeof l->scratch - 1)) {
        if (strchr(name, '/') || !search_path(l, l->scratch))
            try_program(l, "", 0, name);
        return true; /* the exec says what is wrong with it */
    }
    hl_each_mapping(note_own_file, l);
    l->installed = try_beside(l, l->scratch, "/" J_DRAIN_SIBLING_FOLDER "/" J_DRAIN_PROGRAM) || try_beside(l, l->scratch, "/" J_DRAIN_PROGRAM);
#ifdef HPCLOG_BINDIR
    l->installed = l->installed || try_program(l, "", 0, HPCLOG_BINDIR "/" J_DRAIN_PROGRAM);
#endif
    return l->installed || search_path(l, "/" J_DRAIN_PROGRAM) || try_program(l, "", 0, J_DRAIN_LAST_FOLDER "/" J_DRAIN_PROGRAM);
}

IN_CHILD static int become_drain(void *context) {
    struct launch *l = context;
    syscall(SYS_setsid);
    const uint64_t nothing[4] = {0};
    for (int signal = 1; signal <= 64; signal++)
        syscall(SYS_rt_sigaction, signal, nothing, NULL, 8);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, nothing, NULL, 8);

    struct rlimit space;
    if (syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space) == 0) {
        space.rlim_cur = space.rlim_max;
        syscall(SYS_prlimit64, 0, RLIMIT_AS, &space, NULL);
    }
    /* The drain inherits the host's descriptors, and the host may have all but run out of them. */
    enum { NEEDED = 24 };
    struct rlimit files;
    if (syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files) == 0 && (rlim_t)l->folder + NEEDED > files.rlim_cur)
        for (int fd = l->folder - 1; fd > STDERR_FILENO && fd >= l->folder - NEEDED; fd--)
            if (fd != l->waiter && fd != l->hidden_stderr)
                syscall(SYS_close, fd);
    syscall(SYS_close, STDIN_FILENO);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
    syscall(SYS_fcntl, l->folder, F_SETFD, 0); /* its lock counts the drain as alive from now on */
    syscall(SYS_fcntl, l->waiter, F_SETFD, 0);
    if (syscall(SYS_fcntl, l->hidden_stderr, F_SETFD, 0) == 0)
        syscall(SYS_dup3, STDIN_FILENO, STDERR_FILENO, 0);
    syscall(SYS_execve, l->program, l->arguments, l->environment);
    l->error = errno;
    return 127;
}

/* This process starts the drain and ends at once. The drain is then not the host's
 * child, and the host's wait never sees it. */
IN_CHILD static int detach(void *context) {
    struct launch *l = context;
    if (__clone(become_drain, l->inner_stack + sizeof l->inner_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, l) < 0)
        l->error = errno;
    return 0;
}

static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* Adds an entry to the environment if there is such a descriptor, and returns the place of the next. */
static char **name_descriptor(char **next, char entry[32], const char *variable, int fd) {
    if (fd >= 0)
        snprintf(*next++ = entry, 32, "%s=%d", variable, fd);
    return next;
}

static const char *spawn(struct journal *j, int folder, int waiter, bool again, char *detail, size_t size) {
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_max < DRAIN_ADDRESS_SPACE)
        return "ulimit -v allows less than the 1400 MiB of address space that hpclog-drain needs";

    size_t count = 0;
    while (environ && environ[count])
        count++;
    size_t bytes = sizeof(struct launch) + (count + 4) * sizeof(char *);
    struct launch *l = hl_map_private(bytes);
    if (!l)
        return "out of memory";
    char **next = l->environment;
    *next++ = "GOMAXPROCS=2";
    for (size_t i = 0; i < count && environ[i]; i++)
        if (!starts_with(environ[i], "LD_PRELOAD=") && !starts_with(environ[i], "LD_AUDIT="))
            *next++ = environ[i];
    l->arguments[0] = l->program;
    l->arguments[1] = strcpy(l->journal, j->path);
    l->folder = folder;
    l->waiter = waiter;
    next = name_descriptor(next, l->waiter_entry, J_WAITER_VAR, waiter);

    const char *failure = NULL;
    if (!find_program(l)) {
        failure = "hpclog-drain is neither beside the library nor on PATH (set HPCLOG_DRAIN)";
    } else {
        l->hidden_stderr = l->installed || again ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
        name_descriptor(next, l->stderr_entry, again ? J_QUIET_STDERR_VAR : J_STDERR_VAR, l->hidden_stderr);
        /* No exit signal: the host gets no SIGCHLD. */
        int child = __clone(detach, l->outer_stack + sizeof l->outer_stack, CLONE_VM | CLONE_VFORK, l);
        if (child < 0)
            l->error = errno;
        else
            syscall(SYS_wait4, child, NULL, __WALL, NULL);
        if (l->hidden_stderr >= 0)
            close(l->hidden_stderr);
        if (l->error) {
            failure = "cannot run ";
            snprintf(detail, size, "%.180s: %s", l->program, strerror(l->error));
        }
    }
    munmap(l, bytes);
    return failure;
}

const char *hl_ensure_drain(struct journal *j, int waiter, bool again, char *detail, size_t size) {
    int folder = hl_open_folder(j);
    if (folder < 0)
        return errno == ENOENT ? hl_removed : NULL; /* out of descriptors proves nothing */
    const char *failure = NULL;
    if (flock(folder, LOCK_EX | LOCK_NB) == 0 && flock(folder, LOCK_SH) == 0)
        failure = spawn(j, folder, waiter, again, detail, size);
    close(folder);
    return failure;
}
