/* A writer for each signature of up to three arguments. C cannot choose one by type as it
 * compiles, so hpclog_site_printf jumps to the one that the site names. Most statements have one. */
#include "internal.h"

#ifndef HAS_TYPED_PRINTF

printf_function *hl_typed_printf(uint64_t signature) {
    (void)signature;
    return NULL;
}

#else

_Static_assert(offsetof(hpclog_site, library_) + 8 * SITE_PRINTF == 64, "the jump reads another word");
__asm__(".pushsection .text\n"
        ".globl hpclog_site_printf\n"
        ".type hpclog_site_printf, @function\n"
        ".p2align 4\n"
        "hpclog_site_printf:\n"
        ".cfi_startproc\n"
        "    endbr64\n"
        "    movq 64(%rdi), %r11\n"
        "    testq %r11, %r11\n"
        "    jz hl_printf\n"
        "    jmp *%r11\n"
        ".cfi_endproc\n"
        ".size hpclog_site_printf, . - hpclog_site_printf\n"
        ".popsection");

enum { MOST_ARGUMENTS = 3 };

static unsigned count_arguments(unsigned signature) { return (unsigned)(31 - __builtin_clz(signature)) / 2; }

/* Calls the writer once more, since its code is in the cache. Doubles have registers of their own, so their order among the others does not matter. */
static void write_again(hpclog_site *site, const char *format, unsigned signature, const uint64_t *bits) {
    uint64_t whole[MOST_ARGUMENTS] = {0};
    double real[MOST_ARGUMENTS] = {0};
    for (unsigned i = 0, wholes = 0, reals = 0; i < MOST_ARGUMENTS; i++)
        memcpy((signature >> 2 * i & 3) == ARGUMENT_DOUBLE ? (void *)&real[reals++] : (void *)&whole[wholes++], &bits[i], 8);
    hl_typed_printf(signature)(site, format, whole[0], whole[1], whole[2], real[0], real[1], real[2]);
}

__attribute__((noinline, cold)) static void write_slowly(hpclog_site *site, const char *format, unsigned signature, uint64_t a, uint64_t b, uint64_t c) {
    int saved_errno = errno;
    const uint64_t bits[] = {a, b, c};
    if (hl_renew_room(site, HPCLOG_VALUE_ROOM_ * (MOST_ARGUMENTS + 1))) {
        errno = saved_errno;
        write_again(site, format, signature, bits);
        return;
    }
    hpclog_field values[MOST_ARGUMENTS];
    for (unsigned i = 0; i < MOST_ARGUMENTS; i++) {
        const unsigned type = signature >> 2 * i & 3;
        values[i] = type == ARGUMENT_STRING ? hpclog_str(NULL, (const char *)bits[i]) : hpclog_uint(NULL, bits[i]);
        if (type == ARGUMENT_DOUBLE)
            values[i].kind = J_KIND_FLOAT;
    }
    struct statement s = hl_statement(site, format);
    s.arguments = values;
    s.argument_count = count_arguments(signature);
    hl_record(site, &s);
    errno = saved_errno;
}

static inline HPCLOG_INLINE_ void write_typed(hpclog_site *site, const char *format, unsigned signature, va_list *list) {
    const unsigned count = count_arguments(signature);
    hpclog_field v[MOST_ARGUMENTS] = {{0}};
    if (count > 0)
        v[0] = hl_argument(signature & 3, list);
    if (count > 1)
        v[1] = hl_argument(signature >> 2 & 3, list);
    if (count > 2)
        v[2] = hl_argument(signature >> 4 & 3, list);
    if (unlikely(!hpclog_write_inline_(site, v, count)))
        write_slowly(site, format, signature, v[0].value.natural, v[1].value.natural, v[2].value.natural);
}

/* Each puts the types of more arguments before those of a signature, and appends their letters to its name. */
#define ONE_MORE(use, name, signature) use(name##i, signature * 4 + ARGUMENT_INT) use(name##l, signature * 4 + ARGUMENT_LONG) \
                                       use(name##d, signature * 4 + ARGUMENT_DOUBLE) use(name##s, signature * 4 + ARGUMENT_STRING)
#define TWO_MORE(use, name, signature) ONE_MORE(use, name##i, (signature * 4 + ARGUMENT_INT)) ONE_MORE(use, name##l, (signature * 4 + ARGUMENT_LONG)) \
                                       ONE_MORE(use, name##d, (signature * 4 + ARGUMENT_DOUBLE)) ONE_MORE(use, name##s, (signature * 4 + ARGUMENT_STRING))
#define EACH_SIGNATURE(use)                                                                         \
    use(write_, 1) ONE_MORE(use, write_, 1) TWO_MORE(use, write_, 1)                                \
    TWO_MORE(use, write_i, (4 + ARGUMENT_INT)) TWO_MORE(use, write_l, (4 + ARGUMENT_LONG))          \
    TWO_MORE(use, write_d, (4 + ARGUMENT_DOUBLE)) TWO_MORE(use, write_s, (4 + ARGUMENT_STRING))

#define DEFINE(name, signature)                                    \
    static void name(hpclog_site *site, const char *format, ...) { \
        va_list list;                                              \
        va_start(list, format);                                    \
        write_typed(site, format, signature, &list);               \
        va_end(list);                                              \
    }
EACH_SIGNATURE(DEFINE)

printf_function *hl_typed_printf(uint64_t signature) {
#define CHOOSE(name, its_signature) \
    case its_signature:             \
        return name;
    switch (signature) { EACH_SIGNATURE(CHOOSE) }
    return NULL;
}

#endif
