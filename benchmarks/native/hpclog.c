/* The work through one of hpclog's ways to log, which a macro chooses. It is also compiled as C++. */
#include <hpclog.h>
#include <string.h>

#define FIELDS(step, residual, solver) {hpclog_int("step", step), hpclog_double("residual", residual), hpclog_str("solver", solver)}

#if defined(EVENT)
#define LOG(step, residual, solver) \
    HPCLOG_EVENT("bench", HPCLOG_LEVEL_INFO, "step done", HPCLOG_INT("step", step), HPCLOG_DOUBLE("residual", residual), HPCLOG_STR("solver", solver))
#elif defined(NAMED)
#define LOG(...) hpclog_write_event("bench", HPCLOG_LEVEL_INFO, __FILE__, __LINE__, "step done", (hpclog_field[])FIELDS(__VA_ARGS__), 3)
#elif defined(DEFINED)
#define LOG(...)                                                                                          \
    do {                                                                                                  \
        static hpclog_site *site;                                                                         \
        const hpclog_field fields[] = FIELDS(__VA_ARGS__);                                                \
        if (!site)                                                                                        \
            site = hpclog_define("bench", HPCLOG_LEVEL_INFO, __FILE__, __LINE__, __func__, fields, 3);    \
        hpclog_write_defined(site, "step done", 9, fields);                                               \
    } while (0)
#elif defined(FORTRAN)
void log_in_fortran(int step, double residual), log_disabled_in_fortran(int step, double residual);
#define LOG_DISABLED(step, residual, solver) log_disabled_in_fortran(step, residual)
#define LOG(step, residual, solver) log_in_fortran(step, residual)
#elif defined(FORMAT)
#include <hpclog.hpp>
#define LOG(...) HPCLOG_FMT_INFO("bench", "step {} residual {:f} solver {}", __VA_ARGS__)
#elif defined(RARE)
#define LOG(step, ...)                                                           \
    do {                                                                         \
        HPCLOG_INFO("bench", "step %d residual %f solver %s", step, __VA_ARGS__); \
        if (step == steps_per_thread / 2)                                        \
            HPCLOG_WARN("rare", "the solver has %s", "diverged");                \
    } while (0)
static int steps_per_thread;
#elif defined(CHANGE)
#define LOG(step, ...)                                                   \
    do {                                                                 \
        hpclog_context_set(hpclog_int("iteration", step));               \
        HPCLOG_INFO("bench", "step %d residual %f solver %s", step, __VA_ARGS__); \
    } while (0)
#elif defined(CLOCK_ALONE)
static volatile uint64_t tick;
#define LOG(...) (tick = hpclog_counter_())
#else
#define LOG(...) HPCLOG_INFO("bench", "step %d residual %f solver %s", __VA_ARGS__)
#endif
#ifndef LOG_DISABLED
#define LOG_DISABLED(...) HPCLOG_DEBUG("bench", "step %d residual %f solver %s", __VA_ARGS__)
#endif

static void open_log(const char *path, const char *mode) {
    (void)mode;
    setenv(strstr(path, ".recorded.") ? "HPCLOG_RECORD" : "HPCLOG_TRACE", "bench=info", 1);
    setenv("HPCLOG_OUTPUT", path, 1);
    hpclog_enabled("bench", HPCLOG_LEVEL_INFO); /* starts the drain, as the peers start their threads here */
#ifdef CONTEXT
    hpclog_context_set(hpclog_int("iteration", 7));
#endif
}

static void flush_log(void) { hpclog_flush(); }

#include "work.h"
