#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

// A queue that blocks is faster than the default one, which grows, unless threads outnumber cores.
struct Options : quill::FrontendOptions {
#ifndef MANY_THREADS
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
#endif
};
using Frontend = quill::FrontendImpl<Options>;

static quill::LoggerImpl<Options> *logger;

#define LOG(...) LOG_INFO(logger, "step {} residual {:f} solver {}", __VA_ARGS__)
#define LOG_DISABLED(...) LOG_DEBUG(logger, "step {} residual {:f} solver {}", __VA_ARGS__)

static void open_log(const char *path, const char *) {
    quill::BackendOptions backend;
    quill::FileSinkConfig file;
    backend.check_printable_char = {};
    backend.error_notifier = [](const std::string &) {}; // it reports each wait
    backend.log_timestamp_ordering_grace_period = {};
    backend.transit_events_soft_limit = 256;
    backend.transit_events_hard_limit = 1024;
    file.set_write_buffer_size(256 << 10);
    quill::Backend::start(backend);
    logger = Frontend::create_or_get_logger(
        "bench", Frontend::create_or_get_sink<quill::FileSink>(path, file),
        quill::PatternFormatterOptions{"[%(logger)][%(time)][t%(thread_id)][%(log_level)] [ %(short_source_location) ] %(message)",
                                       "%Y-%m-%dT%H:%M:%S.%QusZ", quill::Timezone::GmtTime});
    Frontend::preallocate();
    logger->flush_log(); // the backend calibrates its clock first
}

static void flush_log() { logger->flush_log(); }

#include "work.h"
