// hpclog for C++17: all of hpclog.h, and statements with the formats of std::format.
//
//     HPCLOG_FMT_INFO("solver", "step {:04} residual {:.3e} by {}", step, r, name);
//
// The channel and the format are constant strings. The compiler checks the format against
// the arguments. The caller copies them, and the drain formats. An argument of a type that
// std::format lacks is formatted in the caller by its operator<<, and then counts as a string.
#ifndef HPCLOG_HPP
#define HPCLOG_HPP

#if __cplusplus < 201703L
#error "hpclog.hpp needs C++17. hpclog.h works from C++11 on."
#endif

#include "hpclog.h"
#include "hpclog_format.hpp"

#include <cfloat>
#include <cstring>
#include <string_view>
#include <type_traits>

// (channel, format, arguments...). HPCLOG_FMT_FATAL waits until the record is written, and aborts.
#define HPCLOG_FMT_TRACE(channel, ...) HPCLOG_FMT_(channel, HPCLOG_LEVEL_TRACE, __VA_ARGS__)
#define HPCLOG_FMT_DEBUG(channel, ...) HPCLOG_FMT_(channel, HPCLOG_LEVEL_DEBUG, __VA_ARGS__)
#define HPCLOG_FMT_INFO(channel, ...) HPCLOG_FMT_(channel, HPCLOG_LEVEL_INFO, __VA_ARGS__)
#define HPCLOG_FMT_WARN(channel, ...) HPCLOG_FMT_(channel, HPCLOG_LEVEL_WARN, __VA_ARGS__)
#define HPCLOG_FMT_ERROR(channel, ...) HPCLOG_FMT_(channel, HPCLOG_LEVEL_ERROR, __VA_ARGS__)
#define HPCLOG_FMT_FATAL(channel, ...)                         \
    do {                                                       \
        HPCLOG_FMT_(channel, HPCLOG_LEVEL_FATAL, __VA_ARGS__); \
        abort();                                               \
    } while (0)

// The rest serves the macros.

// The struct carries the format into a template, where it is still a constant. The
// lambda finds each operator<< that the statement sees, also one declared after this header.
#define HPCLOG_FMT_(channel, level, ...)                                                              \
    do {                                                                                              \
        HPCLOG_SITE_(channel, level);                                                                 \
        static constexpr const char *hpclog_text_ = hpclog_constant_(HPCLOG_FIRST_(__VA_ARGS__, 0));  \
        struct hpclog_format_ {                                                                       \
            static constexpr const char *text() { return hpclog_text_; }                              \
        };                                                                                            \
        if (HPCLOG_ON_(level))                                                                        \
            ::hpclog_::check_and_write<hpclog_format_>(&hpclog_site_, HPCLOG_STREAMER_, __VA_ARGS__); \
    } while (0)
#define HPCLOG_STREAMER_ \
    [](std::ostream &hpclog_out_, const auto &hpclog_value_) -> decltype(void(hpclog_out_ << hpclog_value_)) { hpclog_out_ << hpclog_value_; }
#define HPCLOG_FIRST_(first, ...) first

namespace hpclog_ {

template <class T> constexpr bool is_string = false;
template <class Traits, class Allocator> constexpr bool is_string<std::basic_string<char, Traits, Allocator>> = true;
template <class Traits> constexpr bool is_string<std::basic_string_view<char, Traits>> = true;

template <class T, class... Others> constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);

// Brings an argument to one of the few types that the drain knows, or else to void. Statements with the same such types share their code.
template <class Given> HPCLOG_INLINE_ inline auto simplified([[maybe_unused]] const Given &value) {
    using T = std::decay_t<const Given>;
    if constexpr (is_one_of<T, bool, char, float, double>)
        return value;
    else if constexpr (std::is_same_v<T, long double> && (LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113))
        return value;
    else if constexpr (is_one_of<T, signed char, short, int, long, long long>)
        return int64_t{value};
    else if constexpr (is_one_of<T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>)
        return uint64_t{value};
    else if constexpr (is_one_of<T, char *, const char *>)
        return static_cast<const char *>(value);
    else if constexpr (is_string<T>)
        return std::string_view(value.data(), value.size());
    else if constexpr (std::is_null_pointer_v<T> || (std::is_pointer_v<T> && !std::is_array_v<Given> && std::is_convertible_v<T, const volatile void *>))
        return static_cast<const volatile void *>(value);
}
template <class T> constexpr bool is_known = !std::is_void_v<decltype(hpclog_::simplified(std::declval<const T &>()))>;

template <class T, class Streamer> decltype(auto) known_or_streamed(const T &value, [[maybe_unused]] Streamer streamer) {
    if constexpr (is_known<T>) {
        return value;
    } else {
        constexpr bool can_stream = std::is_invocable_v<Streamer, std::ostream &, const T &> && !std::is_arithmetic_v<T> && !std::is_array_v<T>;
        static_assert(can_stream, "hpclog: an argument has a type that neither std::format nor an operator<< takes");
        hpclog_stream_ stream;
        if constexpr (can_stream)
            streamer(stream.text, value);
        return stream.text.str();
    }
}

// The drain knows the types by these letters.
template <class T> constexpr char letter_of() {
    return std::is_same_v<T, int64_t> ? 'i' : std::is_same_v<T, uint64_t> ? 'u' : std::is_same_v<T, bool> ? 'b' : std::is_same_v<T, char> ? 'c'
         : std::is_same_v<T, float> ? 'f' : std::is_same_v<T, double> ? 'd' : std::is_same_v<T, long double> ? (LDBL_MANT_DIG == 64 ? 'L' : 'Q')
         : std::is_same_v<T, const volatile void *> ? 'p' : 's';
}
// Without static, GCC would make it a unique symbol: see HPCLOG_STATIC_.
template <class... Values> static constexpr char letters[] = {letter_of<Values>()..., 0};

// Floating-point numbers are only copied, since the program may trap any arithmetic on a NaN.
template <class T> HPCLOG_INLINE_ static inline hpclog_field field_of(const T &value) {
    if constexpr (std::is_same_v<T, int64_t>) {
        return hpclog_int(nullptr, value);
    } else if constexpr (std::is_same_v<T, uint64_t>) {
        return hpclog_uint(nullptr, value);
    } else if constexpr (std::is_same_v<T, bool>) {
        return hpclog_bool(nullptr, value);
    } else if constexpr (std::is_same_v<T, char>) {
        return hpclog_int(nullptr, static_cast<unsigned char>(value));
    } else if constexpr (std::is_same_v<T, float>) {
        uint32_t bits;
        std::memcpy(&bits, &value, sizeof bits);
        hpclog_field field = hpclog_field_(nullptr, 8);
        field.value.natural = bits;
        return field;
    } else if constexpr (std::is_same_v<T, double>) {
        return hpclog_double(nullptr, value);
    } else if constexpr (std::is_same_v<T, long double>) {
        return hpclog_strn(nullptr, reinterpret_cast<const char *>(&value), LDBL_MANT_DIG == 64 ? 10 : 16);
    } else if constexpr (std::is_same_v<T, const volatile void *>) {
        return hpclog_ptr(nullptr, value);
    } else {
        return hpclog_string_(nullptr, value);
    }
}

// Inlining this at each statement would save 3 ns, but make a file slower to compile than with Quill.
template <class... Values> static inline void write(hpclog_site *site, const char *format, Values... values) {
#ifdef HPCLOG_INLINES_
    if constexpr (sizeof...(values) <= HPCLOG_MOST_VALUES_) {
        const hpclog_field fields[] = {field_of(values)..., hpclog_field_(nullptr, 0)};
        if (HPCLOG_LIKELY_(hpclog_write_inline_(site, fields, sizeof...(values))))
            return;
    }
#endif
    const hpclog_field arguments[] = {field_of(values)..., hpclog_field_(nullptr, 0)};
    hpclog_site_format(site, format, letters<Values...>, arguments);
}

template <class Format, class Streamer, class Text, class... Arguments>
HPCLOG_INLINE_ static inline void check_and_write(hpclog_site *site, [[maybe_unused]] Streamer streamer, const Text &, const Arguments &...arguments) {
    if constexpr (!(is_known<Arguments> && ...)) {
        hpclog_::check_and_write<Format>(site, 0, 0, hpclog_::known_or_streamed(arguments, streamer)...);
    } else {
        constexpr fault found = format_checker(Format::text(), letters<decltype(hpclog_::simplified(arguments))...>).check();
        static_assert(found != fault::too_long, "hpclog: a format takes up to 32 KiB and 64 arguments");
        static_assert(found != fault::brace, "hpclog: the format has a lone brace: write {{ or }} for one");
        static_assert(found != fault::too_few, "hpclog: the format needs more arguments");
        static_assert(found != fault::too_many, "hpclog: the format does not use all arguments");
        static_assert(found != fault::numbering, "hpclog: the format must number all of its fields, or none");
        static_assert(found != fault::specification, "hpclog: a specification in the format is wrong, or does not suit its argument's type");
        hpclog_::write(site, Format::text(), hpclog_::simplified(arguments)...);
    }
}

} // namespace hpclog_

#endif
