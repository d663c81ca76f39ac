#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

// Quill's best settings depend on the figure, so each set is a contender of its own: a growing queue with
// a back end that sleeps has the quickest caller, and a small blocking one with few transit events the least CPU.
struct Options : quill::FrontendOptions {
#ifdef BLOCKING
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
#endif
#ifdef QUEUE_BYTES
    static constexpr uint32_t initial_queue_capacity = QUEUE_BYTES;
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
#ifdef TRANSIT_EVENTS
    backend.transit_events_soft_limit = TRANSIT_EVENTS;
    backend.transit_events_hard_limit = 4 * TRANSIT_EVENTS;
#endif
#ifdef SLEEP_MICROS
    backend.sleep_duration = std::chrono::microseconds(SLEEP_MICROS);
#endif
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
