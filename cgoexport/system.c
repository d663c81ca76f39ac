/* Small wrappers around the kernel. */
#include "internal.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

void hl_hold_interruptions(struct interruptions *s) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &s->mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &s->cancel_state);
}

void hl_allow_interruptions(const struct interruptions *s) {
    pthread_setcancelstate(s->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &s->mask, NULL);
}

/* A lock holds its holder's pid, so a fork child can take one that was held at the fork. */
void hl_lock(uint32_t *lock) {
    const uint32_t contended = 1u << 31, self = (uint32_t)getpid();
    for (uint32_t mark = self;; mark = self | contended) {
        uint32_t seen = load(lock);
        if ((seen & ~contended) != self) {
            if (replace(lock, seen, mark))
                return;
        } else if (replace(lock, seen, self | contended)) {
            hl_futex_wait(lock, self | contended, 100);
        }
    }
}

void hl_unlock(uint32_t *lock) {
    if (exchange(lock, 0) >> 31)
        syscall(SYS_futex, lock, FUTEX_WAKE, 1);
}

pid_t hl_thread_id(void) { return (pid_t)syscall(SYS_gettid); }

int64_t hl_nanos(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void hl_futex_wait(const uint32_t *word, uint32_t seen, int millis) {
    struct timespec timeout = {millis / 1000, millis % 1000 * 1000000L};
    syscall(SYS_futex, word, FUTEX_WAIT, seen, &timeout);
}

void hl_futex_wake(uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX); }

/* The library keeps no descriptor open, so the host may close any. It also avoids descriptors
 * 0 to 2, which a host that has closed its standard streams would still use as such. */
int hl_open(int folder, const char *name, int flags) {
    int fd = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return higher;
}

void *hl_map_private(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

int64_t hl_room(int folder) {
    struct statfs info;
    if (fstatfs(folder, &info) != 0)
        return 0;
    if (info.f_blocks == 0)
        return J_DISK_RESERVE_BYTES; /* a file system without a limit */
    int64_t reserve = (int64_t)info.f_blocks * info.f_bsize / 4;
    if (info.f_type != TMPFS_MAGIC)
        reserve = least(reserve, J_DISK_RESERVE_BYTES);
    return (int64_t)info.f_bavail * info.f_bsize - reserve;
}

/* Allocates the file's space now, and returns an errno. Space that is only promised
 * ends in SIGBUS on a full file system, and going past RLIMIT_FSIZE in SIGXFSZ. */
int hl_allocate(int file, size_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return EFBIG;
    return fallocate(file, 0, 0, (off_t)bytes) == 0 ? 0 : errno;
}

/* Replaces isspace, which crashes on the program's threads in the separate C library that LD_AUDIT code gets. */
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Copies a value without the space and quotes around it. Returns whether anything is left. */
bool hl_clean(const char *value, char *text, size_t size) {
    const char *start = value, *end = start ? start + strlen(start) : NULL;
    for (int round = 0; round < 2 && start; round++) {
        while (start < end && is_space(*start))
            start++;
        while (start < end && is_space(end[-1]))
            end--;
        if (round == 0 && end - start >= 2 && *start == end[-1] && strchr("'\"", *start))
            start++, end--;
    }
    size_t length = start ? least((size_t)(end - start), size - 1) : 0;
    if (length > 0)
        memcpy(text, start, length);
    text[length] = 0;
    return start != end;
}

bool hl_setting(const char *name, char *text, size_t size) { return hl_clean(secure_getenv(name), text, size); }

char hl_given_journal_dir[PATH_BYTES], hl_given_drain[PATH_BYTES];

/* The rank that the launcher's variables give. */
int hl_launched_rank(void) {
    static const struct {
        const char *name, *requires;
    } variables[] = {J_RANK_VARIABLES};
    for (size_t i = 0; i < count_of(variables); i++) {
        char text[16];
        bool applies = !*variables[i].requires || hl_setting(variables[i].requires, text, sizeof text);
        if (applies && hl_setting(variables[i].name, text, sizeof text) && strspn(text, "0123456789") == strlen(text))
            return atoi(text);
    }
    return 0;
}

void hl_each_mapping(void (*visit)(uintptr_t, uintptr_t, const char *, void *), void *context) {
    char text[PATH_BYTES + 128];
    int fd = hl_open(AT_FDCWD, "/proc/self/maps", O_RDONLY);
    size_t held = 0;
    for (ssize_t got; fd >= 0 && (got = read(fd, text + held, sizeof text - held)) > 0;) {
        char *line = text, *end = text + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = 0;
            char *dash;
            uintptr_t start = strtoul(line, &dash, 16);
            if (*dash == '-')
                visit(start, strtoul(dash + 1, NULL, 16), line, context);
        }
        held = (size_t)(end - line) % sizeof text; /* a line that fills the buffer is dropped */
        memmove(text, line, held);
    }
    if (fd >= 0)
        close(fd);
}
