// Packs the arguments that are no single number or string. Include hpclog.hpp.
//
// The caller only copies their elements, and the drain formats those. docs/formats.md has the letters.
#ifndef HPCLOG_COMPOSITE_HPP
#define HPCLOG_COMPOSITE_HPP

#include "hpclog_value.hpp"

#include <utility>

namespace hpclog_ {

template <class First, class Last> struct joined {
    First first;
    Last last;
    std::string_view separator;
};
template <class First, class Last> struct dumped {
    First first;
    Last last;
    size_t per_line;
};

using std::begin;
using std::end;
using std::get;
template <class T> auto first_of(const T &range) -> decltype(begin(range)) { return begin(range); }
template <class T> auto last_of(const T &range) -> decltype(end(range)) { return end(range); }

} // namespace hpclog_

namespace hpclog {

// The elements with a separator between them. A specification applies to each: "{:.2f}".
template <class First, class Last> hpclog_::joined<First, Last> join(First first, Last last, std::string_view separator) { return {first, last, separator}; }
template <class Range> auto join(const Range &range, std::string_view separator) { return hpclog::join(hpclog_::first_of(range), hpclog_::last_of(range), separator); }

// Bytes in hexadecimal. The specification takes X for upper case, s for no spaces, p for no positions, n for one line, and a for ASCII too.
template <class Iterator> hpclog_::dumped<Iterator, Iterator> to_hex(Iterator first, Iterator last, size_t per_line = 32) {
    static_assert(sizeof *first == 1, "hpclog: to_hex takes bytes");
    return {first, last, per_line};
}
template <class Range> auto to_hex(const Range &bytes, size_t per_line = 32) { return hpclog::to_hex(hpclog_::first_of(bytes), hpclog_::last_of(bytes), per_line); }

} // namespace hpclog

namespace hpclog_ {

// These go by what a type has, which spares every program the headers of containers and of chrono.
template <class T, class = void> constexpr bool is_range = false;
template <class T> constexpr bool is_range<T, std::void_t<decltype(hpclog_::first_of(std::declval<const T &>()) != hpclog_::last_of(std::declval<const T &>()))>> = true;
template <class T, class = void> constexpr bool is_tuple = false;
template <class T> constexpr bool is_tuple<T, std::void_t<decltype(std::tuple_size<T>::value)>> = true;
template <class T, class = void> constexpr bool is_duration = false;
template <class T> constexpr bool is_duration<T, std::void_t<decltype(T::period::den + std::declval<const T &>().count())>> = true;
template <class T, class = void> constexpr bool is_set = false;
template <class T> constexpr bool is_set<T, std::void_t<typename T::key_type>> = true;
template <class T, class = void> constexpr bool is_map = false;
template <class T> constexpr bool is_map<T, std::void_t<typename T::mapped_type>> = true;
template <class T> constexpr bool is_joined = false;
template <class First, class Last> constexpr bool is_joined<joined<First, Last>> = true;
template <class T> constexpr bool is_dumped = false;
template <class First, class Last> constexpr bool is_dumped<dumped<First, Last>> = true;

// An operator<< of the program's own comes first. That of C++20 for durations would lose the specification.
template <class T, class Streamer> constexpr bool is_streamed =
    std::is_invocable_v<Streamer, std::ostream &, const T &> && !std::is_arithmetic_v<T> && !std::is_array_v<T> && !(is_duration<T> && __cplusplus > 201703L);

template <class T, class Streamer> std::string streamed(const T &value, Streamer streamer) {
    hpclog_stream_ stream;
    streamer(stream.text, value);
    return stream.text.str();
}

template <char first, char... shape> composite<first, shape...> behind(const composite<shape...> &) { return {}; }

// Only the type of the result counts.
template <class T, class Streamer> auto shape_of([[maybe_unused]] const T &value, [[maybe_unused]] Streamer streamer) {
    if constexpr (is_known<T>)
        return composite<letter_of<decltype(hpclog_::simplified(value))>()>{};
    else if constexpr (is_streamed<T, Streamer>)
        return composite<'s'>{};
    else if constexpr (is_joined<T>)
        return hpclog_::behind<'J'>(hpclog_::shape_of(*value.first, streamer));
    else if constexpr (is_dumped<T>)
        return composite<'H'>{};
    else if constexpr (is_duration<T>)
        return hpclog_::behind<'D'>(hpclog_::shape_of(value.count(), streamer));
    else if constexpr (is_range<T>)
        return hpclog_::behind<'['>(hpclog_::shape_of(*hpclog_::first_of(value), streamer));
    else
        return composite<'('>{};
}

template <class Streamer> struct packer {
    std::string &bytes;
    Streamer streamer;

    // The library cuts what is longer, and marks that.
    static constexpr size_t most_bytes = (256 << 10) + 1;

    template <class T> void put_bits(T bits) { bytes.append(reinterpret_cast<const char *>(&bits), sizeof bits); }

    void put_text(std::string_view text) {
        text = text.substr(0, most_bytes);
        put_bits(static_cast<uint32_t>(text.size()));
        bytes += text;
    }

    template <class T> void put_known(const T &value) {
        const hpclog_field field = field_of(value);
        bytes += letter_of<T>();
        if (field.kind != 6)
            put_bits(field.value.natural);
        else if (field.length != SIZE_MAX)
            put_text({field.value.text, field.length});
        else
            put_text(field.value.text ? field.value.text : "(null)");
    }

    template <class First, class Last> void put_elements(First first, const Last &last) {
        for (; first != last && bytes.size() < most_bytes; ++first)
            put(*first);
        bytes += ')';
    }

    template <class T, size_t... indexes> void put_members([[maybe_unused]] const T &tuple, std::index_sequence<indexes...>) {
        (put(get<indexes>(tuple)), ...);
        bytes += ')';
    }

    template <class T> void put([[maybe_unused]] const T &value) {
        if constexpr (is_known<T> && !std::is_same_v<T, hpclog_field>) {
            put_known(hpclog_::simplified(value));
        } else if constexpr (is_streamed<T, Streamer>) {
            bytes += 'S';
            put_text(hpclog_::streamed(value, streamer));
        } else if constexpr (is_joined<T>) {
            bytes += 'J';
            put_text(value.separator);
            put_elements(value.first, value.last);
        } else if constexpr (is_dumped<T>) {
            std::string dump;
            for (auto at = value.first; at != value.last && dump.size() < most_bytes; ++at)
                dump += static_cast<char>(*at);
            bytes += 'H';
            put_bits(uint64_t{value.per_line});
            put_text(dump);
        } else if constexpr (is_duration<T>) {
            bytes += 'D';
            put_bits(int64_t{T::period::num});
            put_bits(int64_t{T::period::den});
            put(value.count());
        } else if constexpr (is_range<T>) {
            bytes += is_map<T> ? 'M' : is_set<T> ? '{' : '[';
            put_elements(hpclog_::first_of(value), hpclog_::last_of(value));
        } else if constexpr (is_tuple<T>) {
            bytes += '(';
            put_members(value, std::make_index_sequence<std::tuple_size<T>::value>());
        } else {
            static_assert(is_tuple<T>, "hpclog: an argument has a type that neither std::format nor an operator<< takes");
        }
    }
};

template <class T, class Streamer> decltype(auto) made_known(const T &value, [[maybe_unused]] Streamer streamer) {
    if constexpr (is_known<T>) {
        return value;
    } else if constexpr (is_streamed<T, Streamer>) {
        return hpclog_::streamed(value, streamer);
    } else {
        const int saved_errno = errno;
        decltype(hpclog_::shape_of(value, streamer)) packed;
        packer<Streamer>{packed.bytes, streamer}.put(value);
        packed.bytes += ';';
        errno = saved_errno;
        return packed;
    }
}

// Without static, GCC would make these unique symbols: see HPCLOG_STATIC_.
template <char... shape> static constexpr char shape_text[] = {shape..., 0};
template <char... shape> static constexpr const char *shape_in(const composite<shape...> *) { return shape_text<shape...>; }
static constexpr const char *shape_in(...) { return ""; }

} // namespace hpclog_

#endif
