// hpclog for C++17: all of hpclog.h, whose statements now also take the formats of std::format.
//
//     HPCLOG_INFO("solver", "step {:04} residual {:.3e} by {}", step, r, name);
//     HPCLOG_EVERY(100, "solver", level, "cells {}", sizes, HPCLOG_DOUBLE("dt", dt));
//
// A format whose conversions, such as %d, take the arguments is printf's. Otherwise the compiler checks its braces against
// the arguments, which fields may follow. The caller copies the arguments, and the drain formats. One
// of a type with an operator<< of its own is formatted by that in the caller, and then counts as a string.
#ifndef HPCLOG_HPP
#define HPCLOG_HPP

#if __cplusplus < 201703L
#error "hpclog.hpp needs C++17. hpclog.h works from C++11 on."
#endif

#include "hpclog.h"
#include "hpclog_composite.hpp"
#include "hpclog_format.hpp"

// (channel, format, arguments...). These never take the format for printf's, and it may be any constant string.
// HPCLOG_FMT_FATAL waits until the record is written, and aborts.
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

#define HPCLOG_FMT_(channel, level, ...)                                                              \
    do {                                                                                              \
        HPCLOG_SITE_(channel, level);                                                                 \
        HPCLOG_CONSTANT_FORMAT_(__VA_ARGS__)                                                          \
        if (HPCLOG_ON_)                                                                               \
            ::hpclog_::check_and_write<hpclog_format_>(&hpclog_site_, HPCLOG_STREAMER_, __VA_ARGS__); \
    } while (0)

// The struct carries the format into a template, where it is still a constant.
#define HPCLOG_CONSTANT_FORMAT_(...)                                                             \
    static constexpr const char *hpclog_text_ = hpclog_constant_(HPCLOG_FIRST_(__VA_ARGS__, 0)); \
    struct hpclog_format_ {                                                                      \
        [[maybe_unused]] static constexpr const char *text() { return hpclog_text_; }            \
    };
#define HPCLOG_FIRST_(first, ...) first

// The lambda finds each operator<< that the statement sees, also one declared after this header.
#define HPCLOG_STREAMER_ \
    [](std::ostream &hpclog_out_, const auto &hpclog_value_) -> decltype(void(hpclog_out_ << hpclog_value_)) { hpclog_out_ << hpclog_value_; }

// The statements of hpclog.h go through these.
#undef HPCLOG_FORMAT_
#undef HPCLOG_WRITE_
#undef HPCLOG_WRITE_WITH_
#undef HPCLOG_EVENT
#define HPCLOG_FORMAT_(...)                                                      \
    HPCLOG_CONSTANT_FORMAT_(__VA_ARGS__)                                         \
    using hpclog_syntax_ = ::hpclog_::syntax<::hpclog_::is_only_printf(hpclog_text_)>; \
    (false ? (hpclog_syntax_::check_format(__VA_ARGS__), hpclog_syntax_::check_types(__VA_ARGS__)) : void());
#define HPCLOG_WRITE_(...) hpclog_syntax_::template writer<hpclog_format_>(HPCLOG_STREAMER_)(&hpclog_site_, __VA_ARGS__)
#define HPCLOG_WRITE_WITH_(field, ...) hpclog_syntax_::template writer_with<hpclog_format_>(HPCLOG_STREAMER_)(&hpclog_site_, field, __VA_ARGS__)
#define HPCLOG_EVENT(channel, level, ...)                                                            \
    do {                                                                                             \
        HPCLOG_SITE_(channel, level);                                                                \
        HPCLOG_CONSTANT_FORMAT_("" __VA_ARGS__)                                                      \
        if (HPCLOG_ON_)                                                                              \
            ::hpclog_::write_event<hpclog_format_>(&hpclog_site_, HPCLOG_STREAMER_, "" __VA_ARGS__); \
    } while (0)

namespace hpclog_ {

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
        hpclog_::check_and_write<Format>(site, 0, 0, hpclog_::made_known(arguments, streamer)...);
    } else {
        constexpr const char *shapes[] = {hpclog_::shape_in(static_cast<const Arguments *>(nullptr))..., ""};
        constexpr fault found = format_checker(Format::text(), letters<decltype(hpclog_::simplified(arguments))...>, shapes, sizeof...(arguments)).check();
        static_assert(found != fault::too_long, "hpclog: a format takes up to 32 KiB and 64 arguments");
        static_assert(found != fault::field_first, "hpclog: fields must come after the format's arguments");
        static_assert(found != fault::brace, "hpclog: the format has a lone brace: write {{ or }} for one");
        static_assert(found != fault::too_few, "hpclog: the format needs more arguments");
        static_assert(found != fault::too_many, "hpclog: the format does not use all arguments");
        static_assert(found != fault::numbering, "hpclog: the format must number all of its fields, or none");
        static_assert(found != fault::specification, "hpclog: a specification in the format is wrong, or does not suit its argument's type");
        hpclog_::write(site, Format::text(), hpclog_::simplified(arguments)...);
    }
}

template <class... Arguments> constexpr bool are_fields = (std::is_convertible_v<const Arguments &, hpclog_field> && ...);

// With nothing but fields, the message is no format.
template <class Format, class Streamer, class... Arguments>
HPCLOG_INLINE_ static inline void write_event(hpclog_site *site, [[maybe_unused]] Streamer streamer, const char *message, const Arguments &...arguments) {
    if constexpr (!are_fields<Arguments...>) {
        hpclog_::check_and_write<Format>(site, streamer, 0, arguments...);
    } else {
        const hpclog_field fields[] = {arguments..., hpclog_field_(nullptr, 0)};
#ifdef HPCLOG_INLINES_
        hpclog_event_inline_(site, message, fields, sizeof...(arguments));
#else
        hpclog_site_event(site, message, fields);
#endif
    }
}

// A call through this type has no check of a format that is no literal here.
using printf_function = void(hpclog_site *, const char *, ...);
using printf_with_function = void(hpclog_site *, hpclog_field, const char *, ...);

constexpr bool is_only_printf(const char *text) { return !has_replacement(text) && suits_printf(text, nullptr); }

template <bool is_printf> struct syntax;

#if defined(__GNUC__) && !defined(__clang__) && !defined(__EDG__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsuggest-attribute=format"
#endif

// A statement calls what writer returns. The two checks are never called.
template <> struct syntax<true> {
    HPCLOG_PRINTF_(1) static void check_format(const char *, ...) {}
    static void check_types(...) {} // for arguments that no template takes, such as an array of variable length
    template <class... Arguments> static void check_types(Arguments... arguments) { hpclog_refuse_classes_(arguments...); }

    struct typed {
        operator printf_function *() const { return hpclog_site_printf; }
#ifdef HPCLOG_INLINES_
        template <class... Arguments> HPCLOG_INLINE_ void operator()(hpclog_site *site, const char *format, Arguments... arguments) const {
            hpclog_printf_typed_(site, format, arguments...);
        }
#endif
    };
    template <class, class Streamer> HPCLOG_INLINE_ static typed writer(Streamer) { return {}; }
    template <class, class Streamer> HPCLOG_INLINE_ static printf_with_function *writer_with(Streamer) { return hpclog_site_printf_with; }
};

#if defined(__GNUC__) && !defined(__clang__) && !defined(__EDG__)
#pragma GCC diagnostic pop
#endif

template <class Format> [[deprecated("hpclog: the format does not use its arguments")]] constexpr void ignore_arguments(Format) {}

template <class T> constexpr char printf_type() {
    using Passed = std::decay_t<T>;
    return std::is_integral_v<Passed> || std::is_enum_v<Passed> ? 'i' : std::is_floating_point_v<Passed> ? 'f' : std::is_pointer_v<Passed> || std::is_null_pointer_v<Passed> ? 'p' : '?';
}

// A format is printf's after all if its conversions take the arguments, or if there is nothing to put in its braces.
template <class Format, class... Arguments> constexpr bool is_printf_after_all() {
    constexpr char types[] = {printf_type<Arguments>()..., 0};
    constexpr bool has_no_use = sizeof...(Arguments) > 0 && !has_replacement(Format::text()) && !(are_fields<Arguments> || ...);
    if constexpr (has_no_use)
        hpclog_::ignore_arguments(Format());
    return sizeof...(Arguments) == 0 || has_no_use || suits_printf(Format::text(), types);
}

template <> struct syntax<false> {
    template <class... Arguments> static void check_format(const Arguments &...) {}
    template <class... Arguments> static void check_types(const Arguments &...) {}

    template <class Format, class Streamer> struct braces {
        Streamer streamer;

        template <class... Arguments> HPCLOG_INLINE_ void operator()(hpclog_site *site, [[maybe_unused]] const char *text, const Arguments &...arguments) const {
            if constexpr (is_printf_after_all<Format, Arguments...>()) {
                hpclog_refuse_classes_(arguments...);
                syntax<true>::typed()(site, text, arguments...);
            } else {
                hpclog_::check_and_write<Format>(site, streamer, 0, arguments...);
            }
        }

        template <class... Arguments> void operator()(hpclog_site *site, hpclog_field field, [[maybe_unused]] const char *text, const Arguments &...arguments) const {
            if constexpr (is_printf_after_all<Format, Arguments...>()) {
                hpclog_refuse_classes_(arguments...);
                syntax<true>::writer_with<Format>(0)(site, field, text, arguments...);
            } else {
                hpclog_::check_and_write<Format>(site, streamer, 0, arguments..., field);
            }
        }
    };
    template <class Format, class Streamer> HPCLOG_INLINE_ static braces<Format, Streamer> writer(Streamer streamer) { return {streamer}; }
    template <class Format, class Streamer> HPCLOG_INLINE_ static braces<Format, Streamer> writer_with(Streamer streamer) { return {streamer}; }
};

} // namespace hpclog_

#endif
