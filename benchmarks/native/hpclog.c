#include <hpclog.h>

#define LOG(...) HPCLOG_INFO("bench", "step %d residual %f solver %s", __VA_ARGS__)
#define LOG_DISABLED(...) HPCLOG_DEBUG("bench", "step %d residual %f solver %s", __VA_ARGS__)

static void open_log(const char *path, const char *mode) {
    (void)mode;
    setenv("HPCLOG_TRACE", "bench=info", 1);
    setenv("HPCLOG_OUTPUT", path, 1);
    hpclog_enabled("bench", HPCLOG_LEVEL_INFO); /* starts the drain, as the peers start their threads here */
}

static void flush_log(void) { hpclog_flush(); }

#include "work.h"
