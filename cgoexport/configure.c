/* hpclog_configure. The drain has the only parser of settings, so most go to it as a file in the journal. */
#include "internal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name, *variable;
    bool list;
} flags[] = {J_FLAGS};

/* A setting as the drain reads it: the variable, the working folder and the value, with zeros
 * between them. The settings are kept for the journal of a fork child. */
static struct message {
    char *text;
    size_t bytes, mapped;
} given[count_of(flags)];
static uint32_t configured;

bool hl_is_configured(void) { return load(&configured); }

/* The drain removes the file, and first empties it if it finds fault with the value. */
static int post(struct journal *j, const struct message *m) {
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "new." J_SETTING_PREFIX "%lld.%d", (long long)hl_nanos(CLOCK_REALTIME), hl_thread_id());
    int folder = hl_open_folder(j), result = -EIO;
    int file = folder < 0 ? -1 : hl_open(folder, name, O_RDWR | O_CREAT | O_EXCL);
    if (file >= 0 && hl_allocate(file, m->bytes) == 0 && write(file, m->text, m->bytes) == (ssize_t)m->bytes &&
        renameat(folder, name, folder, name + strlen("new.")) == 0) {
        struct stat answer;
        add(&j->control->commands, 1);
        if (hl_sync(j, true) && fstat(file, &answer) == 0 && answer.st_nlink == 0)
            result = answer.st_size ? 0 : -EINVAL;
    }
    if (file >= 0)
        close(file);
    if (folder >= 0)
        close(folder);
    if (result == -EIO)
        hl_say("hpclog_configure: the drain has not taken the setting for %s", m->text);
    return result;
}

void hl_repeat_configuration(struct journal *j) {
    for (size_t i = 0; i < count_of(given); i++)
        if (given[i].text)
            post(j, &given[i]);
}

static int give_to_drain(size_t flag, const char *value) {
    struct message m = {.mapped = NAME_BYTES + PATH_MAX + strlen(value)};
    if (!(m.text = hl_map_private(m.mapped))) {
        hl_say("hpclog_configure: out of memory");
        return -EIO;
    }
    char *folder = stpcpy(m.text, flags[flag].variable) + 1;
    m.bytes = (size_t)(stpcpy(folder + (getcwd(folder, PATH_MAX) ? strlen(folder) : 0) + 1, value) - m.text);

    struct journal *j = hl_journal(true);
    if (j->control)
        hl_sync(j, false); /* a drain that is reading settings already would take this one before the earlier records */
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    const struct message earlier = given[flag];
    given[flag] = m;
    store(&configured, 1);
    if (earlier.text)
        munmap(earlier.text, earlier.mapped);
    int result = j->control ? post(j, &m) : -EIO; /* hl_journal has said why there is no drain */
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    return result;
}

/* For what the library needs before there is a drain. */
static int keep_for_start(size_t flag, char place[PATH_BYTES], const char *value) {
    char text[1];
    if (strlen(value) >= PATH_BYTES) {
        hl_say("hpclog_configure: %s: longer than %d bytes", flags[flag].name, PATH_BYTES - 1);
        return -EINVAL;
    }
    if (hl_setting(flags[flag].variable, text, sizeof text))
        return 0;
    if (hl_has_journal()) {
        hl_say("hpclog_configure: %s: too late, since the process has its journal: give it first, or set %s", flags[flag].name, flags[flag].variable);
        return -EBUSY;
    }
    strcpy(place, value);
    return 0;
}

static int configure(size_t flag, const char *value) {
    const char *variable = flags[flag].variable;
    if (strnlen(value, J_MAX_SETTING_BYTES + 1) > J_MAX_SETTING_BYTES) {
        hl_say("hpclog_configure: %s: longer than %d bytes", flags[flag].name, J_MAX_SETTING_BYTES);
        return -EINVAL;
    }
    if (strcmp(variable, J_CAPTURE_VAR) == 0) {
        hl_say("hpclog_configure: capture: too late, since it begins before the program does: use hpclog run --capture");
        return -EBUSY;
    }
    return strcmp(variable, J_SIGNALS_VAR) == 0       ? hl_catch_configured(value)
           : strcmp(variable, J_JOURNAL_DIR_VAR) == 0 ? keep_for_start(flag, hl_given_journal_dir, value)
           : strcmp(variable, J_DRAIN_VAR) == 0       ? keep_for_start(flag, hl_given_drain, value)
                                                      : give_to_drain(flag, value);
}

/* Takes a name as an input deck may have it, such as "Record_Size ". Returns -1 after a message. */
static int find_flag(const char *name) {
    char wanted[NAME_BYTES], choices[256], *end = choices;
    hl_clean(name, wanted, sizeof wanted);
    for (char *c = wanted; (c = strchr(c, '_'));)
        *c = '-';
    for (size_t i = 0; i < count_of(flags); i++) {
        if (strcasecmp(wanted + strspn(wanted, "-"), flags[i].name) == 0)
            return (int)i;
        end = stpcpy(stpcpy(end, i ? ", " : ""), flags[i].name);
    }
    hl_say("hpclog_configure: \"%.*s\" is no setting (choose %s)", NAME_BYTES, name ? name : "", choices);
    return -1;
}

int hpclog_configure(const char *name, const char *value) {
    int saved_errno = errno, flag = find_flag(name);
    int result = flag < 0 ? -EINVAL : configure((size_t)flag, value ? value : "");
    errno = saved_errno;
    return result;
}
