/* Three leaks at two sites, which the ledger reports however the program ends.
 *
 *     cc leaks.c -lhpclog -o leaks && HPCLOG_RECORD=mem ./leaks [kill] */
#include <hpclog.h>
#include <signal.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    double *halos[3], *grid = malloc(1 << 20);
    HPCLOG_MEM_ALLOCATED("host", grid, 1 << 20);
    for (int i = 0; i < 3; i++) {
        halos[i] = malloc(4096);
        HPCLOG_MEM_ALLOCATED("host", halos[i], 4096);
    }
    HPCLOG_MEM_FREED("host", halos[0]);
    free(halos[0]);
    if (argc > 1 && argv[1][0] == 'k')
        raise(SIGKILL);
    return 0;
}
