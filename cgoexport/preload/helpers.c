/* Spares a script's small helpers the layers, which would take longer to load than
 * `mkdir` takes to run. A helper is a program that needs only basic libraries, and can
 * neither load another nor start a program: no layer would ever have work in it. Those
 * of the system get nothing of ours, and the user's own keep their crash reports.
 *
 * Shells and Python start programs through the two calls below, often in a vfork
 * child. So all memory here is on the stack. */
#include "../internal.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

static int (*real_execve)(const char *, char *const[], char *const[]);

__attribute__((constructor)) static void find_real(void) { *(void **)&real_execve = dlsym(RTLD_NEXT, "execve"); }

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* Takes the name of a library or a function that a program needs. */
static bool rules_out_helper(const char *name) {
    static const char *const basic[] = {"libc.",     "libm.",       "libdl.",  "libpthread.", "librt.",   "libgcc_s.",
                                        "libstdc++.", "libselinux.", "libpcre", "libacl.",     "libattr.", "libgmp."};
    static const char *const reaching_out[] = {"execl", "execv", "spawn", "system", "popen", "wordexp", "dlopen", "dlmopen", "dlsym"};
    for (size_t i = 0; i < count_of(basic); i++)
        if (starts_with(name, basic[i]))
            return false;
    for (size_t i = 0; i < count_of(reaching_out); i++)
        if (strstr(name, reaching_out[i])) /* anywhere, since the linker lets one name be the end of another */
            return true;
    return strstr(name, ".so") && !starts_with(name, "ld-");
}

static bool read_at(int file, void *to, size_t bytes, size_t offset) { return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes; }

/* It would complain of each of our libraries. */
static bool has_32_bits(int file) {
    char start[SELFMAG + 1];
    return read_at(file, start, sizeof start, 0) && memcmp(start, ELFMAG "\1", sizeof start) == 0;
}

/* A program with more of anything than fits here is no small helper. */
static bool is_helper(int file) {
    ElfW(Ehdr) head;
    ElfW(Phdr) segments[16];
    union {
        ElfW(Dyn) entries[64];
        char names[3072];
    } read;
    if (!read_at(file, &head, sizeof head, 0) || memcmp(head.e_ident, ELFMAG "\2", SELFMAG + 1) != 0 || head.e_phnum > count_of(segments) ||
        !read_at(file, segments, head.e_phnum * sizeof *segments, head.e_phoff))
        return false;
    size_t address = 0, bytes = 0, offset = 0;
    for (const ElfW(Phdr) *s = segments; s < segments + head.e_phnum; s++) {
        if (s->p_type != PT_DYNAMIC || s->p_filesz > sizeof read.entries || !read_at(file, read.entries, s->p_filesz, s->p_offset))
            continue;
        for (const ElfW(Dyn) *entry = read.entries; entry < read.entries + s->p_filesz / sizeof *entry; entry++) {
            address = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : address;
            bytes = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : bytes;
        }
    }
    for (const ElfW(Phdr) *s = segments; s < segments + head.e_phnum; s++)
        if (s->p_type == PT_LOAD && address - s->p_vaddr < s->p_filesz)
            offset = address - s->p_vaddr + s->p_offset;
    if (!address || !offset || bytes >= sizeof read.names || !read_at(file, read.names, bytes, offset))
        return false;
    read.names[bytes] = 0;
    for (const char *name = read.names; name < read.names + bytes; name += strlen(name) + 1)
        if (rules_out_helper(name))
            return false;
    return true;
}

/* Copies an entry such as LD_PRELOAD=a:b without hpclog's libraries. For crash reports, it
 * names libhpclog-helpers in place of this one: that is this and libhpclog in one, and loads sooner. */
static char *without_ours(char *out, const char *entry, bool crash_reports) {
    const char *item = strchr(entry, '=') + 1;
    char *end = mempcpy(out, entry, (size_t)(item - entry));
    for (size_t length; *(item += strspn(item, ": ")); item += length) {
        const char *slash = memrchr(item, '/', length = strcspn(item, ": ")), *name = slash ? slash + 1 : item;
        bool replaced = crash_reports && starts_with(name, "libhpclog-preload.so");
        if (replaced || !starts_with(name, "libhpclog-"))
            end = mempcpy(end[-1] == '=' ? end : mempcpy(end, ":", 1), item, length);
        if (replaced)
            memcpy(end - (item + length - name), "libhpclog-helpers", strlen("libhpclog-preload"));
    }
    *end = 0;
    return out;
}

static int start_without_layers(const char *path, char *const arguments[], char *const environment[], size_t count, bool crash_reports) {
    char *lighter[count + 1], lists[2][1024];
    for (size_t i = 0, used = 0; i <= count; i++) {
        bool is_list = (lighter[i] = environment[i]) && (starts_with(lighter[i], "LD_PRELOAD=") || starts_with(lighter[i], "LD_AUDIT="));
        if (is_list && used < count_of(lists) && strlen(lighter[i]) < sizeof *lists)
            lighter[i] = without_ours(lists[used++], lighter[i], crash_reports);
    }
    return real_execve(path, arguments, lighter);
}

/* Only a parent learns a rank's status, and can put a relay before its output. So each rank that torchrun
 * starts gets an hpclog run of its own, which finds the settings in the environment. Returns if this is no such start. */
static void start_rank_of_torchrun(const char *path, char *const arguments[], char *const environment[], size_t count, const char *wrapper) {
    size_t at = 0, words = 0;
    while (at < count && !starts_with(environment[at], J_TORCHRUN_VAR "="))
        at++;
    if (at == count || getenv(J_TORCHRUN_VAR) || !arguments[0] || access(path, X_OK) != 0)
        return;
    char link[32], waiter[1024] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", atoi(wrapper));
    if (readlink(link, waiter, sizeof waiter - 1) <= 0 || strcmp(basename(waiter), J_WAITER_PROGRAM) != 0 || strcmp(basename(path), J_WAITER_PROGRAM) == 0)
        return;
    while (arguments[words])
        words++;
    char *command[words + 4];
    command[0] = waiter, command[1] = J_INNER_RANK_COMMAND, command[2] = (char *)path;
    memcpy(command + 3, arguments, (words + 1) * sizeof *arguments);
    start_without_layers(waiter, command, environment, count, false);
}

HPCLOG_API_ int execve(const char *path, char *const arguments[], char *const environment[]) {
    enum { MAX_VARIABLES = 1024 };
    if (!real_execve)
        find_real();
    size_t count = 0;
    while (environment && environment[count])
        count++;
    const char *wrapper = getenv(J_WRAPPER_VAR);
    if (wrapper && count < MAX_VARIABLES)
        start_rank_of_torchrun(path, arguments, environment, count, wrapper);
    /* The process that hpclog run has started has a log already, and its loads belong in it. */
    int file = wrapper && atoi(wrapper) != getppid() && count > 0 && count < MAX_VARIABLES ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    const bool foreign = file >= 0 && has_32_bits(file), helper = foreign || (file >= 0 && is_helper(file));
    if (file >= 0)
        close(file);
    const bool of_the_system = starts_with(path, "/bin/") || starts_with(path, "/usr/bin/");
    return helper ? start_without_layers(path, arguments, environment, count, !of_the_system && !foreign) : real_execve(path, arguments, environment);
}

HPCLOG_API_ int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }
