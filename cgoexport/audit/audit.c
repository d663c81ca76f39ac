/* The library that hpclog run names in LD_AUDIT, to log which libraries an unmodified
 * program loads. It only watches. The loader keeps it apart from the program, so it
 * has its own copy of libhpclog. Its functions run under the loader's lock. */
#include "../internal.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

static bool started, adding, watching;
static bool may_have_failed; /* the last load began, and was not seen to end well */
static const struct link_map *asked_for; /* the module that the last dlopen named, if it is new */

/* _HPCLOG_RUN holds the pid of the process that hpclog run wraps, and the inode of its stdout. Other
 * processes, such as a script's commands, log only their dlopen calls, or each would start a drain.
 * Those whose stdout is some other pipe log nothing, since the records could end up in that pipe. */
static bool enabled(bool at_start) {
    const char *wrapped = getenv("_HPCLOG_RUN");
    char *inode = NULL;
    struct stat out;
    if (!wrapped || strtol(wrapped, &inode, 10) != getpid())
        if (at_start || (inode && fstat(STDOUT_FILENO, &out) == 0 && S_ISFIFO(out.st_mode) && out.st_ino != strtoull(inode, NULL, 10)))
            return false;
    return hpclog_enabled(J_LOAD_CHANNEL, J_LEVEL_DEBUG);
}

static void tell(uint8_t kind) {
    may_have_failed = false;
    hl_record(NULL, &(struct statement){.channel = J_LOAD_CHANNEL, .literal = true, .level = J_LEVEL_DEBUG, .kind = kind});
}

static void begin(const char *library, const struct link_map *caller) {
    const char *name = *caller->l_name ? caller->l_name : program_invocation_name;
    if (may_have_failed)
        hl_await_diagnosis();
    may_have_failed = true;
    hl_describe_load((struct statement){.file = name, .kind = J_RECORD_LOAD_BEGUN}, library, caller->l_name, "", library ? caller : NULL);
    hl_log_load(name, 0, "Attempting: %s", library ? library : name);
}

HPCLOG_API_ unsigned la_version(unsigned version) {
    hl_logs_seldom = true;
    return least(version, LAV_CURRENT);
}

HPCLOG_API_ char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    if (flag == LA_SER_ORIG && started && !adding) {
        asked_for = NULL;
        if ((watching = enabled(false)))
            begin(name, (const struct link_map *)*cookie);
    }
    return (char *)name;
}

HPCLOG_API_ unsigned la_objopen(struct link_map *module, Lmid_t space, uintptr_t *cookie) {
    (void)space, (void)cookie;
    if (!module->l_prev && !started) {
        if ((watching = enabled(true)))
            begin(NULL, module);
    } else if (watching && strchr(module->l_name, '/') && !strstr(module->l_name, "/libhpclog")) {
        hl_log_load(J_OWN_FILE, 0, "Found: %s", module->l_name);
        asked_for = asked_for || !started ? asked_for : module;
    }
    return 0;
}

HPCLOG_API_ void la_activity(uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    if (flag == LA_ACT_CONSISTENT && adding && watching)
        tell(J_RECORD_LOAD_DONE);
    started = started || flag == LA_ACT_CONSISTENT;
    adding = flag == LA_ACT_ADD;
}

HPCLOG_API_ unsigned la_objclose(uintptr_t *cookie) {
    if (!adding && asked_for == (const struct link_map *)*cookie)
        tell(J_RECORD_LOAD_UNDONE);
    adding = false;
    asked_for = NULL;
    return 0;
}
