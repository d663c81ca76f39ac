// Brings the arguments of a {} format to the few types that the drain knows. Include hpclog.hpp: nothing here is for use.
#ifndef HPCLOG_VALUE_HPP
#define HPCLOG_VALUE_HPP

#include "hpclog.h"

#include <cfloat>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace hpclog_ {

template <class T> constexpr bool is_string = false;
template <class Traits, class Allocator> constexpr bool is_string<std::basic_string<char, Traits, Allocator>> = true;
template <class Traits> constexpr bool is_string<std::basic_string_view<char, Traits>> = true;

template <class T, class... Others> constexpr bool is_one_of = (std::is_same_v<T, Others> || ...);

// A range, a tuple, a duration or a dump of bytes, as hpclog_composite.hpp packs it. The letters of its shape are for the format's check.
template <char... shape> struct composite {
    std::string bytes;
};
struct composite_view {
    std::string_view bytes;
};
template <class T> constexpr bool is_composite = false;
template <char... shape> constexpr bool is_composite<composite<shape...>> = true;

// Brings an argument to one of the few types that the drain knows, or else to void. Statements with the same such types share their code.
template <class Given> HPCLOG_INLINE_ inline auto simplified([[maybe_unused]] const Given &value) {
    using T = std::decay_t<const Given>;
    if constexpr (is_one_of<T, bool, char, float, double, hpclog_field>)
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
    else if constexpr (is_composite<T>)
        return composite_view{value.bytes};
    else if constexpr (std::is_null_pointer_v<T> || (std::is_pointer_v<T> && !std::is_array_v<Given> && std::is_convertible_v<T, const volatile void *>))
        return static_cast<const volatile void *>(value);
}
template <class T> constexpr bool is_known = !std::is_void_v<decltype(hpclog_::simplified(std::declval<const T &>()))>;

// The drain knows the types by these letters. The first field ends them.
template <class T> constexpr char letter_of() {
    return std::is_same_v<T, int64_t> ? 'i' : std::is_same_v<T, uint64_t> ? 'u' : std::is_same_v<T, bool> ? 'b' : std::is_same_v<T, char> ? 'c'
         : std::is_same_v<T, float> ? 'f' : std::is_same_v<T, double> ? 'd' : std::is_same_v<T, long double> ? (LDBL_MANT_DIG == 64 ? 'L' : 'Q')
         : std::is_same_v<T, const volatile void *> ? 'p' : std::is_same_v<T, composite_view> ? 'R' : std::is_same_v<T, hpclog_field> ? '\0' : 's';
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
    } else if constexpr (std::is_same_v<T, composite_view>) {
        return hpclog_string_(nullptr, value.bytes);
    } else if constexpr (std::is_same_v<T, hpclog_field>) {
        return value;
    } else {
        return hpclog_string_(nullptr, value);
    }
}

} // namespace hpclog_

#endif
