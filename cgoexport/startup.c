/* Catching signals before main. Layers leave this file out: only the copy of
 * the library in the program handles signals. */
#include "internal.h"

__attribute__((constructor(101))) static void catch_signals(void) {
    int saved_errno = errno;
    hl_catch_from_environment();
    errno = saved_errno;
}
