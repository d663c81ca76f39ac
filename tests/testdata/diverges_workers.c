/* For hpclog diff: children of fork log before their parent does, in the order that the argument gives. */
#include <hpclog.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (const char *worker = argv[argc - 1]; *worker; worker++) {
        if (fork() == 0) {
            HPCLOG_INFO("solver", "worker %c", *worker);
            exit(0);
        }
        wait(NULL);
    }
    HPCLOG_INFO("solver", "done");
}
