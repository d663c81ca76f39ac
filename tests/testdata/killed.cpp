// See killed.c. A format has no fields, so half of the records are events.
#include <csignal>
#include <hpclog.hpp>

int main() {
    hpclog_configure("trace", "test");
    hpclog_configure("output", "killed.%r.hlog");
    const std::string by = "cg";
    for (int i = 0; i < 1000; i++) {
        if (i % 2) HPCLOG_FMT_INFO("test", "record i={} by={}", i, by); else HPCLOG_EVENT("test", 2, "record", HPCLOG_INT("i", i), HPCLOG_STR("by", by)); // logs
    }
    raise(SIGKILL);
}
