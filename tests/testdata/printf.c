/* Logs random formats, and writes what snprintf makes of each to stdout,
 * ended by a zero byte. The argument is the seed. */
#include "scenario.h"

#include <hpclog.h>
#include <math.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static int below(int limit) { return (int)(random() % limit); }
static uint64_t bits(void) { return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random(); }
#define PICK(array) (array)[below(sizeof(array) / sizeof *(array))]

static double some_double(void) {
    static const double edges[] = {0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 0.5, 1.5, 2.5, 0.0000005, 0.9999995, 1e-5, 1e-4,
                                   99999.95, 1e15, 1e21, 4.9e-324, 2.2e-308, 1.7976931348623157e308};
    uint64_t raw = bits();
    double x;
    memcpy(&x, &raw, sizeof x);
    const double choices[] = {PICK(edges), x, ldexp(below(2000001) - 1000000, below(40) - 30), (double)random() / 1e6,
                              ldexp((double)(raw >> 11), below(140) - 130)};
    return PICK(choices);
}

static char *add_count(char *out, int *stars, int *star_count) {
    if (below(3) > 0)
        return out + sprintf(out, "%d", 1 + below(24));
    stars[(*star_count)++] = below(50) - 20;
    return stpcpy(out, "*");
}

/* The second call takes the fast path where there is one. */
#define BOTH(...)                                                                \
    for (int round = 0; round < 2; round++) {                                    \
        printf("%.*s%c", snprintf(text, sizeof text, format, __VA_ARGS__), text, 0); \
        if (hpclog_site_enabled_(site))                                          \
            hpclog_site_printf(site, format, __VA_ARGS__);                       \
    }
#define WITH_STARS(value)                          \
    if (star_count == 0) {                         \
        BOTH(value, 7)                             \
    } else if (star_count == 1) {                  \
        BOTH(stars[0], value, 7)                   \
    } else {                                       \
        BOTH(stars[0], stars[1], value, 7)         \
    }

static void try_one(hpclog_site *site) {
    static const char *const lengths[] = {"", "", "hh", "h", "l", "ll", "j", "z", "t"};
    static const char *const strings[] = {"", "a", "solver", "exactly12chr", "a string of more than twelve bytes", NULL};
    char format[64] = "<%%%", *out = format + 4, text[1024], verb = "diouxXcspfffFeEggGaA"[below(20)];
    int stars[2], star_count = 0, plain = below(4) == 0;
    for (const char *flag = "-+ #0"; *flag && !plain; flag++)
        if (below(4) == 0)
            *out++ = *flag;
    if (!plain && below(2))
        out = add_count(out, stars, &star_count);
    if (!plain && below(2))
        out = below(4) ? add_count(stpcpy(out, "."), stars, &star_count) : stpcpy(out, below(2) ? "." : ".0");
    const char *length = strchr("diouxX", verb) ? PICK(lengths) : "";
    sprintf(out, "%s%c|%%d>", length, verb);

    uint64_t integer = below(8) ? bits() >> below(64) : 0;
    integer = below(3) ? integer : -integer;
    double real = some_double();
    const char *string = PICK(strings);
    int letter = 'a' + below(26);
    if (verb == 's') {
        WITH_STARS(string)
    } else if (verb == 'c') {
        WITH_STARS(letter)
    } else if (strchr("fFeEgGaA", verb)) {
        WITH_STARS(real)
    } else if (verb == 'p' || (*length && *length != 'h')) {
        WITH_STARS(integer)
    } else {
        WITH_STARS((int)integer)
    }
}

SCENARIO(random) {
    static hpclog_site sites[20000];
    srandom((unsigned)n);
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        sites[i] = (hpclog_site)HPCLOG_SITE_VALUE_(sites[i], "test", HPCLOG_LEVEL_INFO);
        try_one(&sites[i]);
    }
}
