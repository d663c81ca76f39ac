// Logs ranges, tuples, durations and dumps twice each, and then what {fmt} and spdlog make of them.
#include <hpclog.hpp>

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <spdlog/common.h>
#include <spdlog/fmt/bin_to_hex.h>

#include <array>
#include <list>
#include <map>
#include <random>
#include <set>
#include <valarray>
#include <vector>

#define WANT(text, format, ...)                   \
    for (int round = 0; round < 2; round++)       \
        HPCLOG_INFO("test", format, __VA_ARGS__); \
    HPCLOG_INFO("test", "wanted", HPCLOG_STR("format", format), HPCLOG_STR("text", text))
#define SAME(spec, ...) WANT(fmt::format(spec, __VA_ARGS__), spec, __VA_ARGS__)
#define SAME_BY(ours, theirs, spec, ...) WANT(fmt::format(spec, theirs(__VA_ARGS__)), spec, ours(__VA_ARGS__))
#define DUMP(spec, ...) SAME_BY(hpclog::to_hex, spdlog::to_hex, spec, __VA_ARGS__)

using namespace std::chrono;

struct Cell {
    int id;
};
static std::ostream &operator<<(std::ostream &out, const Cell &cell) { return out << "cell " << cell.id; }

static void compare_random(std::mt19937 &random) {
    std::vector<unsigned char> bytes(random() % 70 + 1);
    std::list<double> reals(random() % 4);
    for (auto &byte : bytes)
        byte = static_cast<unsigned char>(random());
    for (auto &real : reals)
        real = static_cast<int>(random()) / 4096.0;
    const size_t per_line = random() % 20 + 1;
    const microseconds took(random() * 20);
    SAME("{} {::#x} {:n:+9.2e}", reals, bytes, reals);
    SAME("{} {:*>20} {:%T|%R|%M:%S|%Q %q}", took, -took, took);
    SAME("{} {:.2}", duration<double>(took), duration<double, std::milli>(took));
    DUMP("{}", bytes);
    DUMP("{:Xs}", bytes, per_line);
    DUMP("{:a}", bytes.begin(), bytes.end(), per_line);
    DUMP("{:psa}", bytes, per_line);
    DUMP("{:n}|", bytes);
    DUMP("{:ns}|", bytes);
}

int main(int argc, char **argv) {
    std::mt19937 random(33);
    for (int round = 0; argc > 1 && round < atoi(argv[1]); round++)
        compare_random(random);
    const std::vector<std::string> words{"a\n", "", "b\""};
    const int plain[2][2] = {{1, 2}, {3, 4}};
    SAME("{0} {0::>4} {1} {2}", words, std::vector<char>{'a', '\t'}, std::array<bool, 2>{true, false});
    SAME("{} {} {}", std::map<std::string, std::set<int>>{{"a", {2, 1}}, {"b", {}}}, std::make_pair(1, "x"), std::make_tuple('c', 2.5f, 1.5L, 7u));
    SAME("{:::.1f} {} {}", std::vector<std::vector<double>>{{1}, {}, {2, 3}}, plain, std::vector<milliseconds>{1ms, 2ms});
    SAME("{} {} {} {}", 42ns, 3h, duration<int, std::ratio<1, 3>>(2), duration<int, std::ratio<7>>(2));
    SAME_BY(hpclog::join, fmt::join, "<{}>", words, "; ");
    SAME_BY(hpclog::join, fmt::join, "{:02x}", plain[1], plain[1] + 2, "");
    // Here Debian's {fmt} lacks a feature, or differs from std::format.
    WANT("3min 2d 27:46:40 1 03:46:40 -00:01.500000 01.23", "{} {} {:%T} {:%j %T} {:%M:%S} {:.2%S}", 3min, duration<int, std::ratio<86400>>(2), 100000s, 100000s,
         duration<double>(-1.5), duration<float>(1.239f));
    WANT("  [cell 1]|1, 2|[true]|[0.5]", "{:>10}|{:n}|{}|{}", std::vector<Cell>{{1}}, std::make_pair(1, 2), std::vector<bool>{true}, std::valarray<double>{0.5});
    for (double residual : {0.5, std::numeric_limits<double>::quiet_NaN()})
        HPCLOG_INFO("odd", "residuals {}", std::vector<double>{1, residual});
    HPCLOG_INFO("long", "{}", std::vector<double>(1 << 20, 0.5));
    HPCLOG_INFO("long", "{:n}", hpclog::to_hex(std::string(1 << 20, 7)));
}
