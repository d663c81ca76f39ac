// Uses all that hpclog.hpp adds. It logs each statement twice, since the first record takes another way.
#include <hpclog.hpp>

#include <cerrno>
#include <chrono>
#include <complex>
#include <vector>

namespace mesh {
constexpr const char *pointer = "test";
constexpr char array[] = "test";
constexpr std::string_view view = "test";

struct Cell {
    int id;
};
static std::ostream &operator<<(std::ostream &out, const Cell &cell) {
    errno = EIO;
    HPCLOG_FMT_TRACE(view, "within a stream");
    return out << "cell " << cell.id;
}
struct Mute {};
} // namespace mesh

// Argument-dependent lookup does not find this one.
static std::ostream &operator<<(std::ostream &out, const std::vector<int> &numbers) { return out << numbers.size(); }

struct __attribute__((packed)) Packed {
    char first;
    int number;
    unsigned bits : 3;
};

template <class T> static void in_template(T value) {
    [&] { HPCLOG_FMT_INFO(mesh::view, "in a lambda {}", value); }();
}

template <int level> static void in_every_statement_of_a_template() { HPCLOG_LOG("test", level, "level {}", level); }

// info is no constant.
static void in_every_statement(const std::string &name, int info) {
    HPCLOG_INFO("test", "{:.1f}% done by {}", 12.5, name, HPCLOG_INT("n", 3));
    HPCLOG_INFO("test", "no braces", HPCLOG_INT("n", 3), HPCLOG_INT("n", 4));
    HPCLOG_INFO("test", "100%% {} {{");
    HPCLOG_INFO("test", "{} is printf's beside %d, as is {\"a\": % d}", 1, 2);
    HPCLOG_INFO("test", "i%stride {} is {:.1f}%complete", 1, 2.5);
    HPCLOG_EVERY(1, "test", info, "{0:%*zu} %s%%", 2, sizeof(char), "c");
    HPCLOG_DEBUG_IF(info > 0, "test", "{:%S} {}", std::chrono::milliseconds(1500), std::vector<mesh::Mute *>{nullptr});
    HPCLOG_CHECK(info < 0, "test", "{} is odd", name, HPCLOG_STR("by", name));
    HPCLOG_ASSERT(info > 0, "test", "{}", name);
    HPCLOG_EVERY(1, "test", info, "every {}", name, HPCLOG_BOOL("ok", true));
    HPCLOG_AT_MOST_EVERY(0, "test", info, "at most {}", 1);
    HPCLOG_EVENT("test", info, "event {}", name, hpclog_int(name.c_str(), 1));
    HPCLOG_EVENT("test", info, "event {}", HPCLOG_INT("n", 1));
    HPCLOG_STREAM("test", info, "stream");
    HPCLOG_SCOPE("test", info + 1, "scope");
    for (int level = 0; level < 7;) {
        HPCLOG_CONTEXT(HPCLOG_INT("level", level));
        HPCLOG_LOG("test", level++, "at %s", "run time");
    }
    HPCLOG_CONTEXT(HPCLOG_STR("by", name + " outside"));
    {
        HPCLOG_CONTEXT(hpclog_double("by", 0.5));
        in_every_statement_of_a_template<HPCLOG_LEVEL_DEBUG>();
    }
    HPCLOG_CHECK(info < 0, "test", "%d", info);
}

static int log_all(int argc, char **argv) {
    const std::string name = "cg";
    const std::string_view part = std::string_view("multigrid").substr(0, 5);
    const Packed packed = {'p', 5, 3};
    char buffer[16] = "buffer";
    const char *null = nullptr;
    volatile int changing = 4;
    int evaluated = 0;
    errno = EDOM;

    HPCLOG_SCOPE(mesh::array, HPCLOG_LEVEL_INFO, "solve", HPCLOG_INT("n", 3), HPCLOG_STR("by", name + "!"));
    HPCLOG_FMT_INFO("test", "step {:04} residual {:.3e} by {}", 7, 0.00123456, name);
    HPCLOG_FMT_INFO(mesh::pointer, "100% {{plain}}");
    HPCLOG_FMT_DEBUG(mesh::view, "{1} {0:>{2}} {1}", part, 'c', 7u);
    HPCLOG_FMT_INFO("test", "{} {} {} {} {} {} {} {} {}", true, 0.1f, 0.1L, static_cast<signed char>(-3), buffer, null, nullptr, packed.number, packed.bits);
    HPCLOG_FMT_INFO("test", "{:*^10} {} {} {}", mesh::Cell{1}, std::complex<double>(1, 2), changing, std::vector<int>{1, 2});
    HPCLOG_FMT_WARN("test", "{:.2f} {} {:{}}|{{}}", [] { return 2.5; }(), 1.5f, 'x', 1);
    HPCLOG_FMT_ERROR("test", "{1}{0}", std::string_view(), name);
    HPCLOG_FMT_INFO("off", "{}", evaluated++);
    HPCLOG_EVENT(mesh::view, HPCLOG_LEVEL_INFO, "strings", HPCLOG_STR("s", name), HPCLOG_STR("v", part), HPCLOG_STR("e", std::string_view()));
    HPCLOG_INFO(mesh::view, "printf %s %d", name.c_str(), [] { return 1; }());
    in_every_statement(name, changing - 2);
    in_template(1);
    in_template(name);
    if (argc > 1)
        HPCLOG_FMT_FATAL("off", "last {}", argv[1]);
#ifdef MISUSE
    MISUSE;
#endif
    return evaluated + (errno != EDOM);
}

int main(int argc, char **argv) { return log_all(argc, argv) + log_all(argc, argv); }
