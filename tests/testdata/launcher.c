/* The least that a launcher does: it starts one rank, and ends as that did. With -a NAME, the rank gets that as its first word. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
    int status, renames = count > 3 && strcmp(words[1], "-a") == 0;
    char **command = words + 1 + 2 * renames, *program = *command;
    if (fork() == 0) {
        setpgid(0, 0);
        setenv("PMI_RANK", "0", 1);
        setenv("PMI_SIZE", "1", 1);
        *command = renames ? words[2] : program;
        execvp(program, command);
        _exit(127);
    }
    wait(&status);
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        raise(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}
