// Logs random formats, each twice, and then the text that a reference gives for it. It prints each format
// that only one of hpclog and the reference takes. The reference is std::format with STANDARD, and otherwise {fmt}.
// usage: formats COUNT
#include <hpclog.hpp>

#include <charconv>
#include <cmath>
#include <iostream>
#include <limits>
#include <random>
#include <vector>

#ifdef STANDARD
#include <format>
namespace reference = std;
#else
#define FMT_HEADER_ONLY
#include <fmt/format.h>
namespace reference = fmt;
#endif

static std::mt19937_64 generator(17);

template <class T> static T pick(std::initializer_list<T> choices) { return choices.begin()[generator() % choices.size()]; }
static std::string sometimes(unsigned one_in, std::string text) { return generator() % one_in == 0 ? text : ""; }
static bool has(const std::string &text, const char *any_of) { return text.find_first_of(any_of) != text.npos; }

struct specification {
    std::string align, sign, alternate, zero, width, precision, locale, type;
    std::string text() const { return align + sign + alternate + zero + width + precision + locale + type; }
};

static specification random_specification(const std::string &likely_types) {
    const std::string types = generator() % 8 ? likely_types : "aAbBcdeEfFgGopPsxX?nz";
    return {sometimes(3, sometimes(2, pick({"*", "0", " ", "<", ":", "é", "→"})) + pick({"<", "^", ">"})),
            sometimes(4, pick({"+", "-", " "})),
            sometimes(4, "#"),
            sometimes(4, "0"),
            sometimes(2, pick({"1", "5", "8", "13", "24", "120", "{1}"})),
            sometimes(has(likely_types, "es") ? 2 : 20, pick({".0", ".1", ".2", ".3", ".6", ".17", ".40", ".{1}", "."})),
            sometimes(20, "L"),
            sometimes(4, "-").empty() ? types.substr(generator() % types.size(), 1) : ""};
}

// Whether the reference is no guide for this case. The run against std::format covers those in which {fmt} 9 departs from the standard.
template <class T> static bool references_differ([[maybe_unused]] const specification &s, [[maybe_unused]] T value) {
#ifdef STANDARD
    if constexpr (std::is_integral_v<T> && sizeof(T) > 1)
        return s.type == "c" && (value < 0 || value > 127); // it throws
    if (s.type == "?" && !s.precision.empty())
        return true; // GCC 16 lets a wide character pass the precision
    if constexpr (std::is_floating_point_v<T>) {
        if (std::abs(value) == std::numeric_limits<T>::max() && !s.alternate.empty())
            return true; // GCC 16 may begin with a zero byte
        // hpclog refuses the first, and the standard leaves the second open.
        return has(s.type, "aA") && (std::is_same_v<T, long double> || std::fpclassify(value) == FP_SUBNORMAL);
    }
    return false;
#else
    if (has(s.type, "?P") || !s.locale.empty() || (!s.zero.empty() && !s.align.empty()))
        return true;
    if constexpr (std::is_floating_point_v<T>)
        return has(s.type, "aA") || (s.type.empty() && s.precision.empty()) || (!s.alternate.empty() && !has(s.type, "eEfF")) ||
               (!std::isfinite(value) && !s.width.empty()) || std::is_same_v<T, long double>;
    else if constexpr (std::is_integral_v<T>)
        return s.type == "c" || (!std::is_signed_v<T> && !s.sign.empty()) || (sizeof(T) == 1 && (s.type.empty() || s.type == "s" || !s.sign.empty()) && !(s.sign + s.alternate + s.zero).empty());
    else
        return !(s.sign + s.alternate + s.zero).empty() || (s.type == "p" && std::is_same_v<T, const char *>);
#endif
}

template <class... Values> static void log(const std::string &format, const Values &...values) {
    hpclog_site *site = new hpclog_site;
    *site = HPCLOG_SITE_VALUE_((*site), "test", HPCLOG_LEVEL_INFO);
    for (int round = 0; round < 2 && hpclog_site_enabled_(site); round++)
        hpclog_::write(site, format.c_str(), hpclog_::simplified(values)...);
}

static void expect(const std::string &format, const std::string &text) {
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "wanted", HPCLOG_STR("format", format), HPCLOG_STR("text", text));
}

template <class T> static void try_value(T value, const char *likely_types) {
    const specification s = random_specification(likely_types);
    int count = pick({1, 2, 9, 30});
    if (references_differ(s, value))
        return;
    std::string format = "{{{0:" + s.text() + "}}}|{1}|", wanted;
    if (generator() % 2 && !has(s.text(), "{"))
        format = "a}}{:" + s.text() + "}{}|";
    bool valid = true;
    try {
        wanted = reference::vformat(format, reference::make_format_args(value, count));
    } catch (const reference::format_error &) {
        valid = false;
    }
    const char *letters = hpclog_::letters<decltype(hpclog_::simplified(value)), int64_t>;
    if (valid != (hpclog_::format_checker(format.c_str(), letters).check() == hpclog_::fault::none)) {
        std::cout << format << " for " << letters << (valid ? " is refused\n" : " is taken\n");
    } else if (valid) {
        log(format, value, count);
        expect(format, wanted);
    }
}

template <class T> static T random_real() {
    using limits = std::numeric_limits<T>;
    const T digits = static_cast<T>(generator() >> generator() % 64);
    return pick<T>({1, -1}) * pick<T>({0, 1, T(0.1L), T(2.5), T(0.125), T(100000), T(999999.5), T(1e16), limits::max(), limits::min(), limits::infinity(),
                                       limits::quiet_NaN(), limits::denorm_min() * 12345, digits, digits, digits / 1000, digits / T(1e20),
                                       std::ldexp(digits, static_cast<int>(generator() % 200) - 150)});
}

// What {} gives for a real is defined by to_chars, which every compiler here has.
template <class T> static void try_shortest() {
    char text[64];
    const T value = random_real<T>();
    log("{}", value);
    expect("{}", std::string(text, std::to_chars(text, text + sizeof text, value).ptr));
}

int main(int, char **argv) {
    for (int left = atoi(argv[1]); left > 0; left--) {
        const uint64_t bits = generator() >> generator() % 64;
        const char *integers = "bBcdoxX", *reals = "aAeEfFgG";
#ifdef STANDARD
        const char *text = pick({"", "cg", "a longer name", "größe", "網格 mesh", "e\u0301e\u0301e\u0301", "\u0301x", "\t\"q\" \\ '\x01\u00a0", "🙂🙂"});
        const char letter = pick({'a', '\'', '"', '\n', '\0', '\xe9'});
#else
        const char *text = pick({"", "cg", "a longer name", "größe"}), letter = pick({'a', '\'', '~'});
#endif
        try_value(pick<long long>({0, INT64_MIN, static_cast<long long>(bits), -static_cast<long long>(bits / 2)}), integers);
        try_value(static_cast<int>(bits), integers);
        try_value(static_cast<short>(bits), integers);
        try_value(bits, integers);
        try_value(bits % 2 == 0, "sbdx");
        try_value(letter, "c?dx");
        try_value(random_real<double>(), reals);
        try_value(random_real<double>(), reals);
        try_value(random_real<float>(), reals);
        try_value(random_real<long double>(), reals);
        try_value(text, "s?");
        try_value(std::string(text), "s?");
        try_value(reinterpret_cast<const void *>(bits), "pP");
        try_shortest<float>();
        try_shortest<double>();
        if (left % 8 == 0)
            try_shortest<long double>();
    }
}
