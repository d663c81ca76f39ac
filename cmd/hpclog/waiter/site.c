/* A rank that the site's switch has sent here. This reads the two parts of the site's file that must be known
 * before any process is started: the programs to leave alone, and the defaults. settings.ReadSite reads and checks all of it. */
#include "waiter.h"

#include <fnmatch.h>

bool is_of_site;

static char gave[1024]; /* the variables that the site has set, with a space after each */

static void give_default(const char *variable, const char *value) {
    char own[2];
    if (variable && *value && !hl_setting(variable, own, sizeof own) && setenv(variable, value, 1) == 0)
        snprintf(gave + strlen(gave), sizeof gave - strlen(gave), "%s ", variable);
}

/* For a user's own hpclog run below the site's, and for a launch within a rank. */
void forget_site(void) {
    char names[sizeof gave];
    hl_setting(J_SITE_GAVE_VAR, names, sizeof names);
    for (char *rest = names, *name; (name = strsep(&rest, " "));)
        unsetenv(name);
    unsetenv(J_SITE_GAVE_VAR);
    unsetenv(J_SITE_LOGS_VAR);
}

static bool is_in_list(char *patterns, const char *path) {
    for (char *pattern; (pattern = strsep(&patterns, ", \t"));)
        if (*pattern && fnmatch(pattern, strchr(pattern, '/') ? path : basename(path), 0) == 0)
            return true;
    return false;
}

/* Returns whether the file leaves the program alone. */
static bool read_site_file(const char *program_path) {
    char path[PATH_MAX + sizeof J_SITE_FILE + 4], line[J_SITE_LINE_BYTES + 3], key[32], value[sizeof line];
    if (!hl_setting(J_SITE_FILE_VAR, path, sizeof path))
        snprintf(path, sizeof path, "%s/../" J_SITE_FILE, installation());
    FILE *file = fopen(path, "re");
    bool listed = false;
    while (file && fgets(line, sizeof line, file)) {
        char *text = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), *name;
        for (char *c = text; *c; c++)
            if (*c == '#' && (c == text || c[-1] == ' ' || c[-1] == '\t'))
                *c = 0;
        hl_clean(name = strsep(&text, "="), key, sizeof key);
        hl_clean(text, value, sizeof value);
        while ((name = strchr(key, '_')))
            *name = '-';
        if (strcasecmp(key, J_LEAVE_ALONE_KEY) == 0)
            listed = listed || is_in_list(value, program_path);
        else
            give_default(variable_of_flag(key), value);
    }
    if (file)
        fclose(file);
    return listed;
}

static bool names_hpclog_run(const char *text) {
    const char *found = strstr(text, J_WAITER_PROGRAM " run ");
    return found && !memchr(text, '#', (size_t)(found - text));
}

/* A user's hpclog run may come behind numactl, in sh -c or in a script. Once this one has begun, it could not make way. */
static bool leads_to_hpclog_run(char **command, const char *path) {
    for (char **word = command; *word; word++)
        if (names_hpclog_run(*word) || (strcmp(basename(*word), J_WAITER_PROGRAM) == 0 && word[1] && strcmp(word[1], "run") == 0))
            return true;
    const bool is_shell = fnmatch("*sh", path, 0) == 0 && is_binary(path);
    const char *script = is_shell ? command[1] : path;
    struct stat info;
    FILE *file = script && stat(script, &info) == 0 && S_ISREG(info.st_mode) && !is_binary(script) ? fopen(script, "re") : NULL;
    bool found = false;
    char line[1024];
    for (int lines = 0; file && !found && lines < 1000 && fgets(line, sizeof line, file); lines++)
        found = names_hpclog_run(line);
    if (file)
        fclose(file);
    return found;
}

/* Returns if the program is to be wrapped. */
void enter_site(char **command, const char *path) {
    forget_site();
    const bool listed = read_site_file(path);
    give_default(J_RECORD_VAR, J_SITE_RECORD);
    give_default(J_HANG_VAR, J_SITE_HANG);
    give_default(J_SIGNALS_VAR, "default");
    setenv(J_SITE_GAVE_VAR, strcat(gave, "."), 1); /* never empty */
    if (!listed && !leads_to_hpclog_run(command, path)) {
        is_of_site = true;
        return;
    }
    char pid[16];
    sprintf(pid, "%d", getpid());
    forget_site();
    setenv(J_LEFT_ALONE_VAR, pid, 1);
    execv(path, command);
    _exit(CANNOT_RUN);
}
