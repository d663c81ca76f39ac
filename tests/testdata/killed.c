/* Each of the programs named killed chooses its own settings, logs 1,000 records, and is killed at once. */
#include <hpclog.h>
#include <signal.h>

int main(void) {
    hpclog_configure("trace", "test");
    hpclog_configure("output", "killed.%r.hlog");
    for (int i = 0; i < 1000; i++)
        HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "record", HPCLOG_INT("i", i), HPCLOG_STR("by", "cg")); // logs
    raise(SIGKILL);
}
