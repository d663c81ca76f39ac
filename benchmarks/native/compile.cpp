// A file that logs, for timing the compiler. HUNDRED gives it that many statements, of five kinds.
#include <string>

#ifdef QUILL
#include <quill/LogMacros.h>
#include <quill/Logger.h>
extern quill::Logger *logger;
#define LOG(...) LOG_INFO(logger, __VA_ARGS__);
#else
#include <hpclog.hpp>
#define LOG(...) HPCLOG_FMT_INFO("bench", __VA_ARGS__);
#endif

#define FIVE                                                   \
    LOG("step {:04} residual {:.3e} by {}", step, r, name)     \
    LOG("step {}", step) LOG("{} {}", r, r) LOG("by {}", name) \
    LOG("done")
#define FUNCTION(id) void function##id(int step, double r, const std::string &name) { FIVE FIVE }

#ifdef HUNDRED
FUNCTION(0) FUNCTION(1) FUNCTION(2) FUNCTION(3) FUNCTION(4) FUNCTION(5) FUNCTION(6) FUNCTION(7) FUNCTION(8) FUNCTION(9)
#else
void function(int step, double r, const std::string &name) { LOG("step {:04} residual {:.3e} by {}", step, r, name) }
#endif
