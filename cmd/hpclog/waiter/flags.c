/* The flags of hpclog run. Help, wrong flags and all other commands are left to the Go program. */
#include "waiter.h"

#include <sys/auxv.h>

static struct flag {
    const char *name, *variable;
    bool list; /* if it is given twice, the values are joined */
} flags[] = {J_FLAGS};

/* --capture needs no value, so the next word is one only if it is among the choices. */
static bool stands_alone(const struct flag *flag, const char *next) {
    char word[sizeof J_CAPTURE_CHOICES];
    snprintf(word, sizeof word, " %s ", next ? next : "");
    return strcmp(flag->variable, J_CAPTURE_VAR) == 0 && !strcasestr(J_CAPTURE_CHOICES, word);
}

const char *variable_of_flag(const char *name) {
    for (size_t at = 0; at < count_of(flags); at++)
        if (strcasecmp(flags[at].name, name) == 0)
            return flags[at].variable;
    return NULL;
}

char **read_flags(char **words) {
    bool given[count_of(flags)] = {0};
    for (; *words && **words == '-' && (*words)[1]; words++) {
        if (strcmp(*words, "--") == 0)
            return words[1] ? words + 1 : NULL;
        const char *name = *words + 2;
        size_t length = strcspn(name, "="), at = 0;
        while (at < count_of(flags) && (strlen(flags[at].name) != length || strncmp(flags[at].name, name, length) != 0))
            at++;
        if ((*words)[1] != '-' || at == count_of(flags) || (!name[length] && !words[1]))
            return NULL;
        char *value;
        const char *earlier = given[at] && flags[at].list ? getenv(flags[at].variable) : "";
        const char *text = name[length] ? name + length + 1 : stands_alone(&flags[at], words[1]) ? "all" : *++words;
        if (asprintf(&value, "%s%s%s", earlier, *earlier ? "," : "", text) < 0)
            return NULL;
        given[at] = setenv(flags[at].variable, value, 1) == 0;
        free(value);
    }
    return *words ? words : NULL;
}

/* The folder that this program is in. */
const char *installation(void) {
    static char path[PATH_MAX];
    if (!*path && (realpath("/proc/self/exe", path) || realpath((const char *)getauxval(AT_EXECFN), path)))
        *strrchr(path, '/') = 0;
    return path;
}

void become_commands(char **arguments) {
    char path[PATH_MAX + sizeof J_COMMANDS_PROGRAM];
    snprintf(path, sizeof path, "%s/" J_COMMANDS_PROGRAM, installation());
    execv(path, arguments);
    fprintf(stderr, "hpclog: cannot run %s, which make install puts beside it: %s\n", path, strerror(errno));
    _exit(CANNOT_RUN);
}
