#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

static quill::Logger *logger;

#define LOG(...) LOG_INFO(logger, "step {} residual {:f} solver {}", __VA_ARGS__)
#define LOG_DISABLED(...) LOG_DEBUG(logger, "step {} residual {:f} solver {}", __VA_ARGS__)

static void open_log(const char *path) {
    quill::Backend::start();
    logger = quill::Frontend::create_or_get_logger(
        "bench", quill::Frontend::create_or_get_sink<quill::FileSink>(path),
        quill::PatternFormatterOptions{"[%(logger)][%(time)][t%(thread_id)][%(log_level)] [ %(short_source_location) ] %(message)",
                                       "%Y-%m-%dT%H:%M:%S.%QusZ", quill::Timezone::GmtTime});
    quill::Frontend::preallocate();
    logger->flush_log(); // the backend calibrates its clock first
}

static void flush_log() { logger->flush_log(); }

#include "work.h"
