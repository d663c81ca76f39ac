#define SPDLOG_ACTIVE_LEVEL SPDLOG_LEVEL_TRACE
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

static std::shared_ptr<spdlog::logger> logger;

#define LOG(...) SPDLOG_LOGGER_INFO(logger, "step {} residual {:f} solver {}", __VA_ARGS__)
#define LOG_DISABLED(...) SPDLOG_LOGGER_DEBUG(logger, "step {} residual {:f} solver {}", __VA_ARGS__)

// Synchronous, which for one thread is faster than its asynchronous logger.
static void open_log(const char *path) {
    logger = spdlog::basic_logger_mt("bench", path);
    logger->set_pattern("[%n][%Y-%m-%dT%T.%fZ][t%t][%l] [ %s:%# ] %v", spdlog::pattern_time_type::utc);
}

static void flush_log() { logger->flush(); }

#include "work.h"
