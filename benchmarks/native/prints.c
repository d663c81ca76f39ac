/* usage: prints LINES blocks|lines
 * Prints a line that is ready, so that the stream is all that costs. With lines, each is a write of its own. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    setvbuf(stdout, NULL, arguments[2][0] == 'l' ? _IOLBF : _IOFBF, 0);
    for (long left = atol(arguments[1]); left > 0; left--)
        fputs("step 123456 residual 0.000123456 solver cg converged\n", stdout);
}
