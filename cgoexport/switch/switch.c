/* The site's switch, which every program of a computing centre preloads. In a rank that a launcher
 * has just started, it executes hpclog run in the program's place. Elsewhere it reads a few variables.
 *
 * It runs while the loader still relocates, as the resolver of an indirect function. A constructor
 * would come after those of the program's libraries, which print, start threads and bind them to cores.
 * The C library has not started by then, and may be any release in a container. So this does without it. */
#define _GNU_SOURCE
#include "../journal_layout.h"

#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define count_of(array) (sizeof(array) / sizeof *(array))

/* The first is where the kernel has put the number of arguments. */
extern long *__libc_stack_end __attribute__((weak));
extern void __asan_init(void) __attribute__((weak));
#pragma weak _r_debug

static char **arguments, **environment;

/* The C library's syscall is the last choice, since a program or another preloaded library may replace it. */
static long call_kernel(long which, long a, long b, long c) {
#if defined(__x86_64__) && !defined(__STRICT_ANSI__)
    __asm__ volatile("syscall" : "+a"(which) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return which;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = which, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#else
    return syscall(which, a, b, c);
#endif
}
#define kernel(which, a, b, c) call_kernel(which, (long)(a), (long)(b), (long)(c))

/* Returns the rest of text if it begins with start, and otherwise NULL. */
static char *after(const char *text, const char *start) {
    while (*start && *text == *start)
        text++, start++;
    return *start ? NULL : (char *)text;
}

static bool equals(const char *text, const char *other) { return (text = after(text, other)) && !*text; }

/* Returns the end of the copy, which is cut at limit. */
static char *append(char *to, const char *limit, const char *text) {
    while (*text && to + 1 < limit)
        *to++ = *text++;
    *to = 0;
    return to;
}

/* Returns "" for a variable that is not set. */
static char *variable(const char *name) {
    for (char **entry = environment, *rest; *entry; entry++)
        if ((rest = after(*entry, name)) && *rest == '=')
            return rest + 1;
    return "";
}

/* Returns -1 unless text has one to nine digits. Slurm's steps that run no tasks have longer or negative numbers. */
static long number(const char *text) {
    long value = 0;
    int digits = 0;
    while (digits < 9 && text[digits] >= '0' && text[digits] <= '9')
        value = 10 * value + text[digits++] - '0';
    return digits && !text[digits] ? value : -1;
}

static unsigned long from_kernel(unsigned long type) {
    char **end = environment;
    while (*end++)
        continue;
    for (const ElfW(auxv_t) *entry = (const ElfW(auxv_t) *)end; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return entry->a_un.a_val;
    return 0;
}

/* A path ends at a separator of LD_PRELOAD if it is in that list. */
static const char *base_name(const char *path, bool in_list) {
    for (const char *c = path; *c && !(in_list && (*c == ':' || *c == ' ')); c++)
        path = *c == '/' ? c + 1 : path;
    return path;
}

/* The twin of settings.IsLauncher. */
static bool is_launcher(const char *name) {
    static const char *const families[] = {J_LAUNCHER_FAMILIES}, *const others[] = {J_OTHER_LAUNCHERS};
    char kept[16];
    append(kept, kept + sizeof kept, name);
    for (size_t i = 0; i < count_of(families); i++) {
        const char *rest = after(kept, families[i]);
        if (rest && (!*rest || *rest == '.' || *rest == '-'))
            return true;
    }
    for (size_t i = 0; i < count_of(others); i++)
        if (equals(kept, others[i]))
            return true;
    return false;
}

static long open_of_parent(const char *file) {
    char path[64], digits[16] = "", *first = digits + sizeof digits - 1;
    for (long pid = kernel(SYS_getppid, 0, 0, 0); pid > 0; pid /= 10)
        *--first = (char)('0' + pid % 10);
    append(append(append(path, path + sizeof path, "/proc/"), path + sizeof path, first), path + sizeof path, file);
    return *first ? kernel(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
}

/* slurmstepd also starts a task's prolog and epilog, with the task's variables. Only SLURM_TASK_PID tells its ranks from those. */
static bool parent_is_launcher(void) {
    char name[17];
    const long file = open_of_parent("/comm"), length = kernel(SYS_read, file, name, sizeof name);
    kernel(SYS_close, file, 0, 0);
    name[length > 0 ? length - 1 : 0] = 0;
    return is_launcher(name) && !equals(name, "slurmstepd");
}

/* The first byte of wanted must not come again in it. */
static enum { UNREADABLE, LACKS, HAS } search_parent(const char *name, const char *wanted, size_t whole) {
    char text[4096];
    size_t matched = !wanted[0]; /* a list begins as if after an item's end */
    const long file = open_of_parent(name);
    for (long length; matched < whole && (length = kernel(SYS_read, file, text, sizeof text)) > 0;)
        for (long i = 0; i < length && matched < whole; i++)
            matched = text[i] == wanted[matched] ? matched + 1 : text[i] == wanted[0];
    kernel(SYS_close, file, 0, 0);
    return file < 0 ? UNREADABLE : matched < whole ? LACKS : HAS;
}
#define parents(name, wanted) search_parent(name, wanted, sizeof wanted - 1)

/* A job and a step inherit the variables of the step that has started them, so those alone prove nothing. */
static bool is_task_of_step(const char *name) {
    struct stat errors;
    const bool is_script = equals(name, "slurm_script") || parents("/cmdline", ".batch]") == HAS;
    /* srun --pty starts a person's shell. Its other tasks write to /dev/null. */
    const bool is_shell = *variable("SLURM_PTY_PORT") && kernel(SYS_fstat, STDERR_FILENO, &errors, 0) == 0 && S_ISCHR(errors.st_mode);
    return number(variable("SLURM_STEP_ID")) >= 0 && !is_script && !is_shell;
}

/* A rank's children inherit its variables, and a batch script has some of them too. */
static bool is_new_rank(const char *name) {
    static const struct {
        const char *name, *requires;
    } ranks[] = {J_RANK_VARIABLES};
    if (*variable("SLURM_TASK_PID") && number(variable("SLURM_TASK_PID")) == kernel(SYS_getpid, 0, 0, 0))
        return is_task_of_step(name);
    /* torchrun may be any Python, but it is the one ancestor of its ranks that lacks their variable. */
    if (*variable(J_TORCHRUN_VAR) && *variable("RANK") && parents("/environ", "\0" J_TORCHRUN_VAR "=") == LACKS)
        return true;
    for (size_t i = 0; i < count_of(ranks); i++)
        if (!*ranks[i].requires && !after(ranks[i].name, "SLURM_") && *variable(ranks[i].name))
            return parent_is_launcher();
    return false;
}

/* The twin of settings.OptsOut. */
static bool has_opted_out(void) {
    const char *value = variable(J_SITE_VAR);
    while (*value && (*value <= ' ' || *value == '"' || *value == '\''))
        value++;
    const char first = *value | ' '; /* in lower case */
    return *value && first != '1' && first != 'y' && first != 't' && !(first == 'o' && (value[1] | ' ') == 'n');
}

static bool is_left_alone(const char *name) {
    /* These lead to the real ranks. hpclog's own programs include a user's hpclog run. */
    const bool leads_on = is_launcher(name) || equals(name, "ssh") || equals(name, "rsh") || equals(name, "flux") || after(name, "flux-") || after(name, "hpclog");
    const bool below_users_run = *variable(J_WRAPPER_VAR) && !*variable(J_SITE_GAVE_VAR);
    return leads_on || below_users_run || has_opted_out() || number(variable(J_LEFT_ALONE_VAR)) == kernel(SYS_getpid, 0, 0, 0);
}

/* Returns the first item of LD_PRELOAD from list on whose file name has that start, or NULL. */
static char *find_preloaded(char *list, const char *start) {
    for (char *item = list; *item; item++)
        if ((item == list || item[-1] == ':' || item[-1] == ' ') && after(base_name(item, true), start))
            return item;
    return NULL;
}

static void drop_preloaded(const char *start) {
    for (char *list = variable("LD_PRELOAD"), *item; (item = find_preloaded(list, start));) {
        const char *rest = item;
        while (*rest && *rest != ':' && *rest != ' ')
            rest++;
        for (item -= item > list && !*rest, rest += *rest != 0; *item; item++)
            *item = *rest ? *rest++ : 0;
    }
}

/* A container gets the host's LD_PRELOAD but not its files, and each program in it would complain. */
static void spare_container(const char *name) {
    static const char *const runtimes[] = {"apptainer", "singularity", "ch-run", "shifter", "bwrap", "chroot"};
    for (size_t i = 0; i < count_of(runtimes); i++) {
        if (!equals(name, runtimes[i]))
            continue;
        drop_preloaded(J_SWITCH_LIBRARY);
        if (*variable(J_SITE_GAVE_VAR))
            drop_preloaded("libhpclog-");
    }
}

/* AddressSanitizer ends a program whose first library has another name than its own, but passes over one without a name.
 * Its option against that would be lost as soon as the user sets ASAN_OPTIONS. */
static void make_way_for_sanitizer(void) {
    for (struct link_map *m = __asan_init && &_r_debug ? _r_debug.r_map : NULL; m; m = m->l_next)
        if (equals(base_name(m->l_name, false), J_SWITCH_LIBRARY))
            m->l_name = "";
}

static bool find_waiter(char path[PATH_MAX]) {
    const char *item = find_preloaded(variable("LD_PRELOAD"), J_SWITCH_LIBRARY);
    char *end = NULL;
    append(path, path + PATH_MAX, item ? item : "");
    for (char *c = path; c < base_name(path, true); c++)
        end = after(c, "/" J_SWITCH_FOLDER "/") ? c : end;
    return end && append(end, path + PATH_MAX, "/bin/" J_WAITER_PROGRAM);
}

/* For a script, the kernel has put the interpreter and its option before the command. */
static char **command_of(const char *path) {
    char start[2] = "";
    const long file = kernel(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    kernel(SYS_read, file, start, sizeof start);
    kernel(SYS_close, file, 0, 0);
    if (file < 0 || start[0] == ELFMAG0)
        return arguments;
    for (char **word = arguments + 1; *word; word++)
        if (equals(*word, path))
            return word;
    return NULL;
}

/* Returns if that fails, and the program then runs bare. */
static void become_waiter(const char *path, long count) {
    char waiter[PATH_MAX], *words[count + 4], **next = words, **command = command_of(path);
    /* Without an interpreter's address, the program was started as an argument of the loader. */
    if (!command || !*command || !from_kernel(AT_BASE) || !find_waiter(waiter) || kernel(SYS_faccessat, AT_FDCWD, path, X_OK) != 0)
        return;
    *next++ = J_WAITER_PROGRAM, *next++ = J_SITE_RANK_COMMAND, *next++ = (char *)path;
    while ((*next++ = *command++))
        continue;
    kernel(SYS_execve, waiter, words, environment);
}

static void nothing(void) {}

__attribute__((used)) static void (*decide(void))(void) {
    if (!&__libc_stack_end)
        return nothing;
    const long count = *__libc_stack_end;
    arguments = (char **)__libc_stack_end + 1, environment = arguments + count + 1;
    const char *path = (const char *)from_kernel(AT_EXECFN), *name = base_name(path ? path : "", false);
    if (*name && is_new_rank(name) && !is_left_alone(name))
        become_waiter(path, count);
    spare_container(name);
    if (equals(name, "sbatch") && *variable(J_SITE_GAVE_VAR)) /* or the next job's script would log as a part of this rank */
        drop_preloaded("libhpclog-");
    make_way_for_sanitizer();
    return nothing;
}

void decided(void) __attribute__((ifunc("decide"), visibility("hidden")));
__attribute__((used)) static void (*const resolved_at_load)(void) = decided;
