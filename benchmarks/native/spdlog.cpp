#define SPDLOG_ACTIVE_LEVEL SPDLOG_LEVEL_TRACE
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

static std::shared_ptr<spdlog::logger> logger;

#define LOG(...) SPDLOG_LOGGER_INFO(logger, "step {} residual {:f} solver {}", __VA_ARGS__)
#define LOG_DISABLED(...) SPDLOG_LOGGER_DEBUG(logger, "step {} residual {:f} solver {}", __VA_ARGS__)

// Synchronous, which is faster than its asynchronous logger, with a large buffer, and without a lock for one thread.
static void open_log(const char *path, const char *mode) {
    static char buffer[256 << 10];
    spdlog::file_event_handlers handlers;
    handlers.after_open = [](const spdlog::filename_t &, std::FILE *file) { setvbuf(file, buffer, _IOFBF, sizeof buffer); };
    logger = strncmp(mode, "threads", 7) == 0 ? spdlog::basic_logger_mt("bench", path, false, handlers) : spdlog::basic_logger_st("bench", path, false, handlers);
    logger->set_pattern("[%n][%Y-%m-%dT%T.%fZ][t%t][%l] [ %s:%# ] %v", spdlog::pattern_time_type::utc);
}

static void flush_log() { logger->flush(); }

#include "work.h"
