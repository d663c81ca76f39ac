/* usage: rank sleep SECONDS, or rank (which ends at once). It knows nothing of hpclog. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc == 3) {
        puts("asleep"), fflush(stdout);
        sleep((unsigned)atoi(argv[2]));
    }
    return 0;
}
