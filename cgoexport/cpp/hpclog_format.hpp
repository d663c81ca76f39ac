// Checks a format of std::format while the program compiles. Include hpclog.hpp: nothing here is for use.
#ifndef HPCLOG_FORMAT_HPP
#define HPCLOG_FORMAT_HPP

#include <cstddef>
#include <cstdint>

namespace hpclog_ {

constexpr bool is_among(char c, const char *choices) {
    while (*choices && *choices != c)
        choices++;
    return *choices;
}

constexpr const char *after(const char *text, const char *choices) {
    while (is_among(*text, choices))
        text++;
    return text;
}

// Whether the text has such as {}, {0} or {:5}. The braces of JSON are none of these.
constexpr bool has_replacement(const char *text) {
    for (; *text; text++)
        if (*text == '{' && is_among(*after(text + 1, "0123456789"), ":}"))
            return true;
    return false;
}

// Whether the text has conversions of printf, and unless types is null, whether they take just those: i for an
// integer, f for a real and p for a pointer. Beside braces, those with a space are not enough, as in "{}% done".
constexpr bool suits_printf(const char *text, const char *types) {
    const bool has_braces = has_replacement(text);
    bool has_conversion = false, suits = true;
    for (; *text; text++) {
        const char *const verb = *text == '%' ? after(text + 1, "-+ #0123456789.*$'IhlqLjzZt") : text;
        if (*text != '%' || !is_among(*verb, "diouxXcCbBweEfFgGaAsSpnm%"))
            continue;
        has_conversion = has_conversion || (*verb != '%' && !(has_braces && text[1] == ' '));
        const char wanted = is_among(*verb, "sSpn") ? 'p' : is_among(*verb, "eEfFgGaA") ? 'f' : 'i';
        for (; text < verb && types; text++) {
            if (text[1] == '$')
                return true;
            if (text[1] == '*' || (text + 1 == verb && !is_among(*verb, "m%")))
                suits = suits && *types && *types++ == (text[1] == '*' ? 'i' : wanted);
        }
        text = verb;
    }
    return has_conversion && suits && !(types && *types);
}

enum class fault { none, too_long, field_first, brace, too_few, too_many, numbering, specification };

class format_checker {
  public:
    // letters has the type of each argument and field: see letter_of. For each of the type R, composites has its shape.
    constexpr format_checker(const char *format, const char *letters, const char *const *composites = nullptr, size_t with_fields = 0)
        : start(format), at(format), types(letters), shapes(composites) {
        while (types[count])
            count++;
        for (size_t i = count; i < with_fields; i++)
            require(!types[i], fault::field_first);
    }

    constexpr fault check() {
        require(count <= 64, fault::too_long);
        while (*at && found == fault::none) {
            const char c = *at++;
            if (c == '{' && !take("{"))
                field();
            else if (c == '}')
                require(take("}"), fault::brace);
            require(at - start <= 32 << 10, fault::too_long);
        }
        for (size_t i = 0; i < count && found == fault::none; i++)
            require(used >> i & 1, fault::too_many);
        return found;
    }

  private:
    const char *start, *at, *types;
    const char *const *shapes;
    size_t count = 0, next = 0, last = 0;
    bool in_composite = false;
    uint64_t used = 0;
    bool numbered = false;
    fault found = fault::none;

    constexpr void require(bool holds, fault otherwise) {
        if (!holds && found == fault::none)
            found = otherwise;
    }

    // Consumes the next character if it is among choices, and otherwise returns 0.
    constexpr char take(const char *choices) { return is_among(*at, choices) ? *at++ : '\0'; }

    constexpr bool at_digit() const { return *at >= '0' && *at <= '9'; }

    constexpr size_t number() {
        size_t n = 0;
        for (; at_digit() && found == fault::none; at++) {
            n = n * 10 + static_cast<size_t>(*at - '0');
            require(n <= INT32_MAX, fault::specification);
        }
        return n;
    }

    // Returns the type of the argument that a field means.
    constexpr char argument() {
        const bool has_number = at_digit();
        const size_t index = !has_number ? next++ : take("0") ? 0 : number();
        numbered = numbered || has_number;
        require(*at, fault::brace);
        require(!numbered || next == 0, fault::numbering);
        require(index < count, fault::too_few);
        if (found != fault::none)
            return 's';
        used |= uint64_t{1} << index;
        last = index;
        return types[index];
    }

    constexpr bool width_or_precision() {
        if (!take("{")) {
            const bool is_there = at_digit();
            number();
            return is_there;
        }
        require(!in_composite && is_among(argument(), "iu") && take("}"), fault::specification);
        return true;
    }

    constexpr void fill_and_align() {
        const char *after_fill = at + (*at != 0);
        while ((*after_fill & 0xc0) == 0x80) // the rest of a character in UTF-8
            after_fill++;
        if (*at != '{' && *at != '}' && is_among(*after_fill, "<^>"))
            at = after_fill;
        take("<^>");
    }

    static constexpr const char *presentations(char type) {
        return is_among(type, "iu") ? "bBcdoxX" : type == 'b' ? "bBdosxX" : type == 'c' ? "bBcdoxX?" : type == 's' ? "s?" : type == 'p' ? "pP"
             : is_among(type, "fd") ? "aAeEfFgG" : "eEfFgG";
    }

    constexpr void specification(char type) {
        fill_and_align();
        const bool has_sign = take("+- "), is_alternate = take("#"), has_zero = take("0");
        require(*at != '0', fault::specification);
        width_or_precision();
        const bool has_precision = take(".");
        require(!has_precision || width_or_precision(), fault::specification);
        const bool has_locale = take("L");
        const char presentation = take(presentations(type));

        const bool is_real = is_among(type, "fdLQ");
        const bool as_number = is_real || is_among(type, "iu") || is_among(presentation, "bBdoxX");
        require(as_number || !(has_sign || is_alternate || (has_zero && type != 'p')), fault::specification);
        require(!has_precision || is_real || type == 's', fault::specification);
        require(!has_locale || !is_among(type, "sp"), fault::specification);
    }

    constexpr void duration_specification(char type) {
        fill_and_align();
        width_or_precision();
        require(!take(".") || (is_among(type, "fdLQ") && width_or_precision()), fault::specification);
        require(is_among(*at, "%}"), fault::specification);
        while (*at && *at != '}' && found == fault::none)
            require(*at != '{' && (*at++ != '%' || take("HMSTRQqjnt%")), fault::specification);
    }

    constexpr void composite_specification(const char *shape) {
        if (*shape == 'J') {
            composite_specification(shape + 1);
        } else if (*shape == 'D') {
            duration_specification(shape[1]);
        } else if (*shape == 'H') {
            at = after(at, "Xspna");
        } else if (*shape == '[' || *shape == '(') {
            if (*at != ':')
                fill_and_align();
            width_or_precision();
            take("n");
            if (*shape == '[' && take(":"))
                composite_specification(shape + 1);
        } else {
            specification(*shape);
        }
    }

    constexpr void field() {
        const char type = argument();
        in_composite = type == 'R';
        if (take(":"))
            in_composite ? composite_specification(shapes[last]) : specification(type);
        require(*at, fault::brace);
        require(take("}"), fault::specification);
    }
};

} // namespace hpclog_

#endif
