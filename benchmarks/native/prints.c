/* usage: prints LINES blocks|lines|numbers [TEXT]
 * Prints a text that is ready, so that the stream is all that costs. With lines, each is a write of its own.
 * With numbers, it formats each line as a solver would. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    const char how = arguments[2][0], *text = count > 3 ? arguments[3] : "step 123456 residual 0.000123456 solver cg converged\n";
    setvbuf(stdout, NULL, how == 'l' ? _IOLBF : _IOFBF, 0);
    for (long left = atol(arguments[1]); left > 0; left--)
        if (how == 'n')
            printf("step %ld residual %g solver cg converged\n", left, 1. / (double)left);
        else
            fputs(text, stdout);
}
