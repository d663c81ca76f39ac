/* Does what its arguments say, one after another:
 *   NAME=VALUE  calls hpclog_configure, and prints the result
 *   fork        goes on in a child, which the parent waits for
 *   cd:FOLDER   changes its folder
 *   raise       raises SIGUSR1
 *   any other   logs the word on the channels a and b, at level info */
#include <errno.h>
#include <hpclog.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (char **word = argv + 1; word < argv + argc; word++) {
        char *value = strchr(*word, '=');
        if (value) {
            *value++ = 0;
            errno = EDOM;
            int result = hpclog_configure(*word, *value ? value : NULL);
            if (errno != EDOM)
                return 3;
            dprintf(STDOUT_FILENO, "%s: %s\n", *word, result == 0 ? "ok" : result == -EINVAL ? "EINVAL" : result == -EBUSY ? "EBUSY" : result == -EIO ? "EIO" : "?");
        } else if (strcmp(*word, "fork") == 0) {
            if (fork() != 0)
                return wait(NULL) < 0;
        } else if (strncmp(*word, "cd:", 3) == 0) {
            if (chdir(*word + 3) != 0)
                return 3;
        } else if (strcmp(*word, "raise") == 0) {
            raise(SIGUSR1);
        } else {
            HPCLOG_INFO("a", "a %s", *word);
            HPCLOG_INFO("b", "b %s", *word);
        }
    }
}
