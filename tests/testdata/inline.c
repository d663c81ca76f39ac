/* Statements for the inline writer, in C and in C++. Each runs many times with
 * random values, and the program then prints how many events reached the library.
 * Link it with --wrap=hpclog_site_event. The argument is the seed. */
#include <hpclog.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#ifdef __cplusplus
#include <map>
#include <string>
extern "C" {
#endif

static long library_calls;

void __real_hpclog_site_event(hpclog_site *, const char *, const hpclog_field *);
void __wrap_hpclog_site_event(hpclog_site *site, const char *message, const hpclog_field *fields) {
    library_calls++;
    __real_hpclog_site_event(site, message, fields);
}

#ifdef __cplusplus
}
#endif

enum colour { RED = -1, GREEN };
struct flags {
    int small : 3;
    unsigned long wide : 40;
};

static uint64_t bits(void) { return ((uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random()) >> random() % 64; }

/* Mostly near the length at which the writer changes its way. */
static const char *some_text(void) {
    static char texts[4][17 << 10];
    static unsigned turn;
    char *text = texts[turn++ % 4];
    size_t length = (size_t)(random() % 50 ? random() % (random() % 4 ? 16 : 600) : (16 << 10) - 4 + random() % 8);
    memset(text, 'a' + (int)(random() % 26), length);
    text[length] = 0;
    return random() % 40 ? text : NULL;
}

static void usual(void) {
    const int i = (int)bits();
    const long l = -(long)(bits() / 2);
    const double d = (double)i / 7;
    const char *a = some_text(), *b = some_text();
    const struct flags flags = {i % 4, (unsigned long)l & 0xff};
    HPCLOG_INFO("test", "nothing");
    HPCLOG_INFO("test", "%d %f %s", i, d, a);
    HPCLOG_INFO("test", "%s|%s", a, b);
    HPCLOG_INFO("test", "%u %x %hhd", (unsigned)-i, i, (signed char)i);
    HPCLOG_INFO("test", "%d %i %5d", (unsigned)-i, (unsigned)-i, (unsigned)-i);
    HPCLOG_INFO("test", "%ld %zu %p", l, (size_t)l, (void *)l);
    HPCLOG_INFO("test", "%c %g %d", (char)('a' + (i & 7)), (float)d, i > 0);
    HPCLOG_INFO("test", "%d %d %*d %s %e %lld %s", flags.small, RED, i % 9, i, b, d, (long long)l, "constant");
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "bare");
    HPCLOG_EVENT("test", HPCLOG_LEVEL_DEBUG, "event", HPCLOG_INT("i", l), HPCLOG_UINT("u", l), HPCLOG_DOUBLE("d", d), HPCLOG_BOOL("b", i & 1),
                 HPCLOG_PTR("p", (void *)l), HPCLOG_STR("s", a), HPCLOG_STRN("n", "abcdef", (size_t)(i & 3)));
}

/* The types do not tell how to copy these, or the statement has several shapes. */
static void odd(int round) {
    int once = 0;
    char unended[2] = {'o', 'k'};
    HPCLOG_INFO("test", "%p", (char *)(uintptr_t)(round + 1));
    double square[round + 1][round + 1];
    HPCLOG_INFO("test", "%d %p %d %d", round, (char *)8, 5, GREEN);
    HPCLOG_INFO("test", "%p", round < 0 ? square : NULL);
    HPCLOG_INFO("test", "%s", (const unsigned char *)"bytes");
    HPCLOG_INFO("test", "%.2s %.*s", unended, round % 3, unended);
    HPCLOG_INFO("test", "%Lf %d", (long double)round, once++);
    HPCLOG_INFO("test", "%d %d %d %d %d %d %d %d %d", once, 2, 3, 4, 5, 6, 7, 8, round);
    HPCLOG_INFO("test", "%d", once++);
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "keys", round % 3 ? HPCLOG_INT("one", once++) : HPCLOG_INT("other", once++));
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "kinds", round % 2 ? HPCLOG_INT("key", once) : HPCLOG_STR("key", "text"));
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "made key", hpclog_int(strcpy(unended, round % 2 ? "x" : "y"), round));
#define THREE HPCLOG_INT("a", 1), HPCLOG_INT("b", 2), HPCLOG_INT("c", 3)
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "nine", THREE, THREE, THREE);
#ifdef __cplusplus
    HPCLOG_INFO("test", "%zu %s", std::map<int, int>{{1, 2}, {3, 4}}.size(), std::to_string(round).c_str());
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "temporary", HPCLOG_STR("s", std::string(40, 'x').c_str()));
#else
    HPCLOG_INFO("test", "%s %d", (const char *[]){"even", "odd"}[round % 2], (int[]){1, 2}[1]);
#endif
}

#ifdef _OPENMP
void on_the_host_as_target(int step) {
#pragma omp target
    HPCLOG_EVENT("test", HPCLOG_LEVEL_INFO, "target", HPCLOG_INT("step", step));
}
#endif

int main(int argc, char **argv) {
    enum { ROUNDS = 1000 };
    srandom((unsigned)atoi(argv[argc - 1]));
    errno = EDOM;
    for (int round = 0; round < ROUNDS; round++)
        usual();
    fprintf(stderr, "%ld of %d events called the library\n", library_calls, 2 * ROUNDS);
    for (int round = 0; round < 12; round++)
        odd(round);
    return errno != EDOM;
}
