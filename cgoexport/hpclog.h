/* hpclog: structured logging for HPC programs.
 *
 *     HPCLOG_INFO("solver", "step %d residual %g", i, r);
 *
 * Link with -lhpclog; there is no set-up call. HPCLOG_TRACE turns channels on
 * and HPCLOG_OUTPUT says where records go.
 *
 * Any thread may log, also from a signal handler, a constructor or a
 * destructor. Every argument is copied before the call returns, and from then
 * on the record is safe from the death of the process. No call changes errno,
 * and none is collective.
 *
 * In the macros, channel, format, message and keys are string literals and the
 * level is a constant. In C++ the channel may be any constexpr string and the level
 * any number, and hpclog.hpp adds {} formats. A disabled statement does not evaluate its arguments.
 * Names that end in an underscore are not for use. */
#ifndef HPCLOG_H
#define HPCLOG_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define HPCLOG_VERSION "0.3.0"

#define HPCLOG_LEVEL_TRACE 0
#define HPCLOG_LEVEL_DEBUG 1
#define HPCLOG_LEVEL_INFO 2
#define HPCLOG_LEVEL_WARN 3
#define HPCLOG_LEVEL_ERROR 4
#define HPCLOG_LEVEL_FATAL 5

/* Statements below this level are compiled out; fatal ones never are. */
#ifndef HPCLOG_MIN_LEVEL
#define HPCLOG_MIN_LEVEL HPCLOG_LEVEL_TRACE
#endif

/* Define HPCLOG_NO_INLINE for smaller and slower code, in which each statement calls the library. */

/* Statements with a printf format: (channel, format, arguments...). The
 * message is what printf would print in the "C" locale. %n is refused.
 * HPCLOG_FATAL waits until the record is written, and aborts. */
#define HPCLOG_TRACE(channel, ...) HPCLOG_TRACE_IF(1, channel, __VA_ARGS__)
#define HPCLOG_DEBUG(channel, ...) HPCLOG_DEBUG_IF(1, channel, __VA_ARGS__)
#define HPCLOG_INFO(channel, ...) HPCLOG_INFO_IF(1, channel, __VA_ARGS__)
#define HPCLOG_WARN(channel, ...) HPCLOG_WARN_IF(1, channel, __VA_ARGS__)
#define HPCLOG_ERROR(channel, ...) HPCLOG_ERROR_IF(1, channel, __VA_ARGS__)
#define HPCLOG_FATAL(channel, ...) HPCLOG_FATAL_IF(1, channel, __VA_ARGS__)

/* The same with the level as an argument: (channel, level, format, arguments...). It never aborts. */
#define HPCLOG_LOG(channel, level, ...) HPCLOG_IF_(1, channel, level, __VA_ARGS__)

/* The same if condition holds, which a disabled statement does not evaluate. */
#define HPCLOG_TRACE_IF(condition, channel, ...) HPCLOG_IF_(condition, channel, HPCLOG_LEVEL_TRACE, __VA_ARGS__)
#define HPCLOG_DEBUG_IF(condition, channel, ...) HPCLOG_IF_(condition, channel, HPCLOG_LEVEL_DEBUG, __VA_ARGS__)
#define HPCLOG_INFO_IF(condition, channel, ...) HPCLOG_IF_(condition, channel, HPCLOG_LEVEL_INFO, __VA_ARGS__)
#define HPCLOG_WARN_IF(condition, channel, ...) HPCLOG_IF_(condition, channel, HPCLOG_LEVEL_WARN, __VA_ARGS__)
#define HPCLOG_ERROR_IF(condition, channel, ...) HPCLOG_IF_(condition, channel, HPCLOG_LEVEL_ERROR, __VA_ARGS__)
#define HPCLOG_FATAL_IF(condition, channel, ...)                            \
    do {                                                                    \
        if (condition) {                                                    \
            HPCLOG_IF_(1, channel, HPCLOG_LEVEL_FATAL, __VA_ARGS__);        \
            abort();                                                        \
        }                                                                   \
    } while (0)

/* Both always evaluate condition, once. If it is false, CHECK logs an error,
 * and ASSERT logs a fatal record and aborts, NDEBUG or not. The record has the
 * condition's text in the field "failed". */
#define HPCLOG_CHECK(condition, channel, ...)                                     \
    do {                                                                          \
        if (!(condition))                                                         \
            HPCLOG_FAILED_(#condition, channel, HPCLOG_LEVEL_ERROR, __VA_ARGS__); \
    } while (0)
#define HPCLOG_ASSERT(condition, channel, ...)                                    \
    do {                                                                          \
        if (!(condition)) {                                                       \
            HPCLOG_FAILED_(#condition, channel, HPCLOG_LEVEL_FATAL, __VA_ARGS__); \
            abort();                                                              \
        }                                                                         \
    } while (0)

/* Limited statements log their first call, and then none, every nth, or at most
 * one in so many seconds. The calls held back are given in the field
 * "held_back" of the next record, or in a last record when the process ends. */
#define HPCLOG_ONCE(channel, level, ...) HPCLOG_LIMITED_(UINT64_MAX, 0, channel, level, __VA_ARGS__)
#define HPCLOG_EVERY(n, channel, level, ...) HPCLOG_LIMITED_(HPCLOG_CAST_(uint64_t, n), 0, channel, level, __VA_ARGS__)
#define HPCLOG_AT_MOST_EVERY(seconds, channel, level, ...) HPCLOG_LIMITED_(0, seconds, channel, level, __VA_ARGS__)

/* A constant message with typed fields: (channel, level, message, fields...).
 * Here and below, the level HPCLOG_LEVEL_FATAL does not abort. */
#define HPCLOG_EVENT(channel, level, ...) HPCLOG_EVENT_(channel, level, __VA_ARGS__, hpclog_field_(HPCLOG_NULL_, 0))

#define HPCLOG_INT(key, value) hpclog_literal_key_(hpclog_int("" key, HPCLOG_CAST_(int64_t, value)))
#define HPCLOG_UINT(key, value) hpclog_literal_key_(hpclog_uint("" key, HPCLOG_CAST_(uint64_t, value)))
#define HPCLOG_DOUBLE(key, value) hpclog_literal_key_(hpclog_double("" key, HPCLOG_CAST_(double, value)))
#define HPCLOG_BOOL(key, value) hpclog_literal_key_(hpclog_bool("" key, !!(value)))
#define HPCLOG_PTR(key, value) hpclog_literal_key_(hpclog_ptr("" key, value))
#define HPCLOG_STR(key, value) hpclog_literal_key_(HPCLOG_STRING_("" key, value))
#define HPCLOG_STRN(key, value, length) hpclog_literal_key_(hpclog_strn("" key, value, length))

/* A span logs name with span=begin, and at its end with span=end and duration_ns.
 * HPCLOG_SPAN_BEGIN(span, channel, level, name, fields...) declares the variable
 * span, and gives the first record the fields. */
#define HPCLOG_SPAN_BEGIN(span, channel, level, ...) \
    HPCLOG_SPAN_(span, channel, level, __VA_ARGS__, HPCLOG_STR("span", "begin"), hpclog_field_(HPCLOG_NULL_, 0))
#define HPCLOG_SPAN_END(span) hpclog_span_end_(&(span))

/* Allocations, on the channel mem at level debug. While that is traced or
 * recorded, hpclog warns of a double or unknown free, and reports what is still
 * live at exit, at a crash and at a failed allocation.
 *
 * space is a string: "host", "pinned", "device 0" or a name of your own. ptr is
 * a pointer or a handle, and is always evaluated. Log an allocation after it is
 * made and a free before. A NULL ptr logs a failed allocation, as an error. */
#define HPCLOG_MEM_ALLOCATED(space, ptr, bytes)                                                               \
    do {                                                                                                      \
        HPCLOG_SITE_PAIR_(hpclog_sites_, "mem", HPCLOG_LEVEL_DEBUG, HPCLOG_LEVEL_ERROR);                      \
        const uintptr_t hpclog_address_ = HPCLOG_ADDRESS_(ptr);                                               \
        if (hpclog_address_ ? HPCLOG_SITE_ON_(&hpclog_sites_[0], HPCLOG_LEVEL_DEBUG)                          \
                            : HPCLOG_SITE_ON_(&hpclog_sites_[1], HPCLOG_LEVEL_ERROR))                         \
            hpclog_site_allocated(&hpclog_sites_[!hpclog_address_], space, hpclog_address_, HPCLOG_CAST_(size_t, bytes)); \
    } while (0)
#define HPCLOG_MEM_FREED(space, ptr)                                  \
    do {                                                              \
        HPCLOG_SITE_("mem", HPCLOG_LEVEL_DEBUG);                      \
        const uintptr_t hpclog_address_ = HPCLOG_ADDRESS_(ptr);       \
        if (HPCLOG_ON_)                                               \
            hpclog_site_freed(&hpclog_site_, space, hpclog_address_); \
    } while (0)

/* dlopen and dlsym, with each step and the real cause of a failure on the
 * channel unified at level debug. They call the loader from your module, so they
 * find the same files, and dlerror works as ever. Not for signal handlers. */
#define hpclog_dlopen(file, flags) hpclog_dlopen_(file, flags, __FILE__, __LINE__)
#define hpclog_dlsym(handle, symbol) hpclog_dlsym_(handle, symbol, __FILE__, __LINE__)

#ifdef __cplusplus
extern "C" {
#define HPCLOG_CAST_(type, value) static_cast<type>(value)
#define HPCLOG_BITS_(type, value) reinterpret_cast<type>(value)
#define HPCLOG_ADDRESS_(value) hpclog_address_of_(value)
#define HPCLOG_NULL_ nullptr
#define HPCLOG_STRING_ hpclog_string_
#define HPCLOG_CHANNEL_(variable, channel) static constexpr const char *variable HPCLOG_UNUSED_ = hpclog_constant_(channel);
#define HPCLOG_CHANNEL_NAME_(variable, channel) variable
#define HPCLOG_FORMAT_(...) (false ? hpclog_refuse_classes_(__VA_ARGS__) : void());
#else
#define HPCLOG_CAST_(type, value) ((type)(value))
#define HPCLOG_BITS_(type, value) ((type)(value))
#define HPCLOG_ADDRESS_(value) ((uintptr_t)(value))
#define HPCLOG_NULL_ NULL
#define HPCLOG_STRING_ hpclog_str
#define HPCLOG_CHANNEL_(variable, channel)
#define HPCLOG_CHANNEL_NAME_(variable, channel) "" channel
#define HPCLOG_FORMAT_(...)
#endif

#ifdef __GNUC__
#define HPCLOG_API_ __attribute__((visibility("default")))
#define HPCLOG_PRINTF_(at) __attribute__((format(printf, at, at + 1)))
#define HPCLOG_LIKELY_(condition) __builtin_expect(condition, 1)
#define HPCLOG_INLINE_ __attribute__((always_inline))
#define HPCLOG_UNUSED_ __attribute__((unused))
#else
#define HPCLOG_API_
#define HPCLOG_PRINTF_(at)
#define HPCLOG_LIKELY_(condition) (condition)
#define HPCLOG_INLINE_
#define HPCLOG_UNUSED_
#endif

#if defined(__GNUC__) && !defined(__clang__) && !defined(__EDG__) && __GNUC__ >= 6
#define HPCLOG_DIRECT_ __attribute__((noplt))
#else
#define HPCLOG_DIRECT_
#endif

struct hpclog_site;

/* A key and a typed value. Make one with the functions below. */
typedef struct hpclog_field {
    const char *key;
    uint32_t kind;
    uint32_t literal_key;
    union {
        int64_t integer;
        uint64_t natural;
        double real;
        const volatile void *pointer;
        const char *text;
    } value;
    size_t length; /* of text, or SIZE_MAX if it ends with a zero */
} hpclog_field;

static inline hpclog_field hpclog_field_(const char *key, uint32_t kind) {
    hpclog_field field = {key, kind, 0, {0}, 0};
    return field;
}
static inline hpclog_field hpclog_literal_key_(hpclog_field field) {
    field.literal_key = 1;
    return field;
}
#define HPCLOG_FIELD_FUNCTION_(name, type, kind, member)            \
    static inline hpclog_field name(const char *key, type value) {  \
        hpclog_field field = hpclog_field_(key, kind);              \
        field.value.member = value;                                 \
        return field;                                               \
    }
HPCLOG_FIELD_FUNCTION_(hpclog_int, int64_t, 1, integer)
HPCLOG_FIELD_FUNCTION_(hpclog_uint, uint64_t, 2, natural)
HPCLOG_FIELD_FUNCTION_(hpclog_double, double, 3, real)
HPCLOG_FIELD_FUNCTION_(hpclog_bool, int, 4, integer)
HPCLOG_FIELD_FUNCTION_(hpclog_ptr, const volatile void *, 5, pointer)
static inline hpclog_field hpclog_strn(const char *key, const char *value, size_t length) {
    hpclog_field field = hpclog_field_(key, 6);
    field.value.text = value;
    field.length = length;
    return field;
}
static inline hpclog_field hpclog_str(const char *key, const char *value) { return hpclog_strn(key, value, SIZE_MAX); }

/* Plain functions, for names known only at run time and for other languages.
 * They look the names up at each call, so the macros are faster. */

/* Returns 1 if a record of this level would be written or recorded, else 0. */
HPCLOG_API_ int hpclog_enabled(const char *channel, int level);

/* Logs message as it is, if the level is enabled. file may be NULL. */
HPCLOG_API_ void hpclog_write(const char *channel, int level, const char *file, int line, const char *message);

/* The same with count fields. */
HPCLOG_API_ void hpclog_write_event(const char *channel, int level, const char *file, int line, const char *message,
                                    const hpclog_field *fields, size_t count);

/* A caller that can keep a handle looks a statement up once. Of the fields, only
 * keys and kinds count here. All names are copied, and the same ones give the same
 * site, which lives as long as the library. file and function may be NULL.
 *
 * Returns NULL once some thousands of sites exist: use hpclog_write_event then. */
HPCLOG_API_ struct hpclog_site *hpclog_define(const char *channel, int level, const char *file, int line, const char *function,
                                              const hpclog_field *fields, size_t count);

/* Logs length bytes of message, or up to its zero with SIZE_MAX, if the site is
 * enabled. fields has as many as the site, with the same keys. */
HPCLOG_API_ void hpclog_write_defined(struct hpclog_site *site, const char *message, size_t length, const hpclog_field *fields);

/* A thread's context is fields that each of its later records gets: also those of MPI and
 * the other layers, and its crash report. A statement's own field of the same key wins.
 *
 *     hpclog_context_set(hpclog_int("step", i));
 *
 * Setting a key again replaces its value. The key and up to 256 bytes of a string are copied.
 * A new thread begins without a context, and a child of fork keeps it. Not for signal handlers.
 *
 * Returns 0, -ENOSPC for a 17th key, -EINVAL for a field without a key, or -ENOMEM.
 * The process's first failure gets a message. */
HPCLOG_API_ int hpclog_context_set(hpclog_field field);

/* Removes a key from the thread's context, or with NULL all keys. */
HPCLOG_API_ void hpclog_context_clear(const char *key);

/* Returns the context's field, or one whose key is NULL. Its strings are valid until the context changes. */
HPCLOG_API_ hpclog_field hpclog_context_get(const char *key);

/* Gives a setting from the program, by its flag's name: ("trace", "solver=info") or
 * ("output", "logs/%n.log"). It replaces what an earlier call gave, and NULL takes that
 * back. The environment wins: for the channels and signals that it covers, and any other
 * variable that is set replaces the value. Records logged before the call keep the earlier
 * settings. A child of fork has them too. Not for signal handlers.
 *
 * Returns 0, or after a message: -EINVAL for a bad name or item (the good items apply all
 * the same), -EBUSY if it is too late for this setting, or -EIO if no drain answers. */
HPCLOG_API_ int hpclog_configure(const char *name, const char *value);

/* Returns once the outputs have every record logged before, or have made no
 * progress for 10 seconds. exit does this by itself. */
HPCLOG_API_ void hpclog_flush(void);

/* Gives the process's rank and the job's size where the launcher does not, or
 * gives others. Call it before the first record: files that have the rank in
 * their name are begun anew. */
HPCLOG_API_ void hpclog_set_rank(int rank, int size);

/* Gives signals a crash report, after which the earlier handler or the default
 * action runs. signals is a list such as "SEGV,FPE", "8,11" or "default"; NULL
 * means HPCLOG_SIGNALS, or "default" if that is unset. Call it again after a
 * library has installed handlers of its own. It also gives the calling thread a
 * stack on which an overflow can be reported. Not for signal handlers.
 *
 * Returns 0, or -EINVAL after a message about each bad item; the good ones
 * apply all the same. */
HPCLOG_API_ int hpclog_catch_signals(const char *signals);

/* Returns the library's HPCLOG_VERSION. */
HPCLOG_API_ const char *hpclog_version(void);

/* The rest serves the macros. Programs have it compiled in, and must be compiled anew if it changes. */

typedef struct hpclog_site {
    /* While the settings stay as they are, state is *epoch for a disabled
     * statement and *epoch + 1 for an enabled one. */
    const uint32_t *epoch;
    uint32_t state;
    uint32_t line;
    const char *channel, *file, *function;
    int64_t level;
    uint64_t library_[6];
} hpclog_site;

typedef struct hpclog_span {
    hpclog_site *site;
    const char *name;
    int64_t began;
} hpclog_span;

HPCLOG_API_ int hpclog_site_resolve(hpclog_site *site);
HPCLOG_API_ void hpclog_site_printf(hpclog_site *site, const char *format, ...) HPCLOG_PRINTF_(2) HPCLOG_DIRECT_;
HPCLOG_API_ void hpclog_site_printf_with(hpclog_site *site, hpclog_field extra, const char *format, ...) HPCLOG_PRINTF_(3);
HPCLOG_API_ void hpclog_site_text(hpclog_site *site, const char *text, size_t length);
HPCLOG_API_ void hpclog_site_event(hpclog_site *site, const char *message, const hpclog_field *fields);
HPCLOG_API_ int hpclog_site_admit(hpclog_site *site, uint64_t every, double seconds, hpclog_field *held);
HPCLOG_API_ int64_t hpclog_site_begin(hpclog_site *site, const char *name, const hpclog_field *fields);
HPCLOG_API_ void hpclog_site_end(hpclog_site *site, const char *name, int64_t began);
HPCLOG_API_ void hpclog_site_format(hpclog_site *site, const char *format, const char *types, const hpclog_field *arguments);
HPCLOG_API_ int hpclog_list_begin(const char *channel, size_t channel_length, int level, const char *file, size_t file_length, int line,
                                  uint64_t every, double seconds);
HPCLOG_API_ void hpclog_list_end(hpclog_field *items, size_t count);
HPCLOG_API_ void hpclog_site_allocated(hpclog_site *site, const char *space, uintptr_t address, size_t bytes);
HPCLOG_API_ void hpclog_site_freed(hpclog_site *site, const char *space, uintptr_t address);
HPCLOG_API_ int hpclog_load_begin(const char *file, int line, const char *library, const char *symbol);
HPCLOG_API_ void hpclog_load_end(const char *file, int line, const char *library, void *handle, const char *error);

/* Reading the loader's error clears it, so a failed call is made again. The
 * volatile keeps that from becoming a jump, which would hide the calling module. */
static inline void *hpclog_dlopen_(const char *library, int flags, const char *file, int line) {
    const int traced = hpclog_load_begin(file, line, library, HPCLOG_NULL_);
    void *volatile handle = dlopen(library, flags);
    if (traced)
        hpclog_load_end(file, line, library, handle, handle ? HPCLOG_NULL_ : dlerror());
    if (traced && !handle)
        handle = dlopen(library, flags);
    return handle;
}

static inline void *hpclog_dlsym_(void *handle, const char *symbol, const char *file, int line) {
    const int traced = hpclog_load_begin(file, line, HPCLOG_NULL_, symbol);
    void *volatile address = dlsym(handle, symbol);
    if (traced && !address) {
        hpclog_load_end(file, line, HPCLOG_NULL_, HPCLOG_NULL_, dlerror());
        address = dlsym(handle, symbol);
    }
    return address;
}

#if defined(__ATOMIC_RELAXED) && !defined(__NVCOMPILER)
#define HPCLOG_LOAD_(type, place) __atomic_load_n(place, __ATOMIC_RELAXED)
#else
#define HPCLOG_LOAD_(type, place) (*HPCLOG_CAST_(type const volatile *, place))
#endif

static inline HPCLOG_INLINE_ int hpclog_site_enabled_(hpclog_site *site) {
    uint32_t state = HPCLOG_LOAD_(uint32_t, &site->state);
    uint32_t epoch = HPCLOG_LOAD_(uint32_t, HPCLOG_LOAD_(const uint32_t *, &site->epoch));
    if (HPCLOG_LIKELY_(state == epoch))
        return 0;
    return HPCLOG_LIKELY_(state == epoch + 1) || hpclog_site_resolve(site);
}

static inline hpclog_span hpclog_span_begin_(hpclog_site *first, hpclog_site *last, const char *name, const hpclog_field *fields) {
    hpclog_span span = {HPCLOG_NULL_, name, 0};
    if (fields) {
        span.site = last;
        span.began = hpclog_site_begin(first, name, fields);
    }
    return span;
}

static inline void hpclog_span_end_(hpclog_span *span) {
    if (span->site)
        hpclog_site_end(span->site, span->name, span->began);
    span->site = HPCLOG_NULL_;
}

/* The inline writer needs the optimiser of gcc or clang. A thread sanitizer would not see
 * the library's side of it, and a device's compiler has no thread-local variables. */
#ifdef __clang__
#if __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define HPCLOG_SANITIZED_
#endif
#if !__has_extension(gnu_asm)
#define HPCLOG_NO_ASSEMBLY_
#endif
#endif
#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__linux__) && defined(__LP64__) && defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#if (__GNUC__ >= 8 || defined(__clang__)) && !defined(HPCLOG_NO_INLINE) && !defined(HPCLOG_NO_ASSEMBLY_) && !defined(HPCLOG_SANITIZED_) && \
    !defined(__SANITIZE_THREAD__) && !defined(__CUDACC__) && !defined(__HIP__) && !defined(SYCL_LANGUAGE_VERSION) && !defined(__EDG__)
#define HPCLOG_INLINES_
#include "hpclog_inline.h"
#endif
#endif

#ifndef HPCLOG_INLINES_
#define HPCLOG_WRITE_EVENT_(message, ...) hpclog_site_event(&hpclog_site_, message, HPCLOG_FIELDS_(__VA_ARGS__))
#elif defined(__cplusplus)
#define HPCLOG_WRITE_EVENT_(message, ...) hpclog_event_of_list_(&hpclog_site_, message, {__VA_ARGS__})
#else
#define HPCLOG_WRITE_EVENT_(message, ...) \
    hpclog_event_inline_(&hpclog_site_, message, HPCLOG_FIELDS_(__VA_ARGS__), sizeof HPCLOG_FIELDS_(__VA_ARGS__) / sizeof(hpclog_field) - 1)
#endif

#if defined(HPCLOG_INLINES_) && defined(__cplusplus)
/* The first call is never made. It has the compiler check the format. */
#define HPCLOG_WRITE_(...) (false ? hpclog_site_printf(&hpclog_site_, __VA_ARGS__) : hpclog_printf_typed_(&hpclog_site_, __VA_ARGS__))
#else
/* In C, _Generic would need the arguments one by one, and a macro would split (int[]){1, 2}[i] at its comma. */
#define HPCLOG_WRITE_(...) hpclog_site_printf(&hpclog_site_, __VA_ARGS__)
#endif

#define HPCLOG_WRITE_WITH_(field, ...) hpclog_site_printf_with(&hpclog_site_, field, __VA_ARGS__)

/* A new site watches its own line number, which its state never matches. */
#define HPCLOG_SITE_IN_(self, function, channel, level) {&self.line, 0, __LINE__, channel, __FILE__, function, level, {0}}
#define HPCLOG_SITE_VALUE_(self, channel, level) HPCLOG_SITE_IN_(self, __func__, channel, level)

/* HPCLOG_STATIC_ declares a static variable. Its value may use HPCLOG_FUNCTION_(name), the name of the enclosing function.
 * In an inline function or a template, GCC would make the variable a unique symbol, and the loader
 * never unloads a library that has one. A hidden class prevents that. */
#if defined(__cplusplus) && defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER)
#define HPCLOG_FUNCTION_(name) name##function
#define HPCLOG_STATIC_(type, name, ...)                        \
    static constexpr const char *name##function HPCLOG_UNUSED_ = __builtin_FUNCTION(); /* __func__ fails in generic lambdas */ \
    struct __attribute__((visibility("hidden"))) name##holder { \
        HPCLOG_INLINE_ static type &get() {                    \
            static type name = __VA_ARGS__;                    \
            return name;                                       \
        }                                                      \
    };                                                         \
    type &name = name##holder::get()
#else
#define HPCLOG_FUNCTION_(name) __func__
#define HPCLOG_STATIC_(type, name, ...) static type name = __VA_ARGS__
#endif

typedef hpclog_site hpclog_site_pair_[2];
#define HPCLOG_SITE_PAIR_(name, channel, first_level, second_level)                                               \
    HPCLOG_STATIC_(hpclog_site_pair_, name, {HPCLOG_SITE_IN_(name[0], HPCLOG_FUNCTION_(name), channel, first_level), \
                                             HPCLOG_SITE_IN_(name[1], HPCLOG_FUNCTION_(name), channel, second_level)})

/* HPCLOG_NAMED_SITE_ declares a site, and its level as name##level. */
#ifndef __cplusplus
#define HPCLOG_NAMED_SITE_(name, channel, given_level) \
    enum { name##level = (given_level) };              \
    static hpclog_site name = HPCLOG_SITE_VALUE_(name, channel, name##level)
#else
#ifdef __GNUC__
#define HPCLOG_FIXED_(level) (__builtin_constant_p(level) ? level : -1)
#else
#define HPCLOG_FIXED_(level) (level)
#endif
#define HPCLOG_NAMED_SITE_(name, channel, given_level)                                                                            \
    const int name##level = hpclog_level_of_(given_level);                                                                        \
    constexpr int name##fixed = HPCLOG_FIXED_(name##level);                                                                       \
    HPCLOG_STATIC_(hpclog_sites_of_<name##fixed>, name##all, {__LINE__, channel, __FILE__, HPCLOG_FUNCTION_(name##all)}); \
    hpclog_site &name = name##all.of(name##level)
#endif

#define HPCLOG_SITE_(channel, level)          \
    HPCLOG_CHANNEL_(hpclog_channel_, channel) \
    HPCLOG_NAMED_SITE_(hpclog_site_, HPCLOG_CHANNEL_NAME_(hpclog_channel_, channel), level)
#define HPCLOG_SITE_ON_(site, level) \
    ((level) >= (HPCLOG_MIN_LEVEL < HPCLOG_LEVEL_FATAL ? HPCLOG_MIN_LEVEL : HPCLOG_LEVEL_FATAL) && hpclog_site_enabled_(site))
#define HPCLOG_ON_ HPCLOG_SITE_ON_(&hpclog_site_, hpclog_site_level)

#define HPCLOG_IF_(condition, channel, level, ...)              \
    do {                                                        \
        HPCLOG_SITE_(channel, level);                           \
        HPCLOG_FORMAT_("" __VA_ARGS__)                          \
        if (HPCLOG_ON_)                                         \
            if (condition)                                      \
                HPCLOG_WRITE_("" __VA_ARGS__);                  \
    } while (0)

#define HPCLOG_FAILED_(text, channel, level, ...)                                               \
    do {                                                                                        \
        HPCLOG_SITE_(channel, level);                                                           \
        HPCLOG_FORMAT_("" __VA_ARGS__)                                                          \
        if (HPCLOG_ON_)                                                                         \
            HPCLOG_WRITE_WITH_(HPCLOG_STR("failed", text), "" __VA_ARGS__);                     \
    } while (0)

#define HPCLOG_LIMITED_(every, seconds, channel, level, ...)                                      \
    do {                                                                                          \
        HPCLOG_SITE_(channel, level);                                                             \
        hpclog_field hpclog_held_;                                                                \
        HPCLOG_FORMAT_("" __VA_ARGS__)                                                            \
        if (HPCLOG_ON_ && hpclog_site_admit(&hpclog_site_, every, seconds, &hpclog_held_))        \
            HPCLOG_WRITE_WITH_(hpclog_held_, "" __VA_ARGS__);                                     \
    } while (0)

#define HPCLOG_EVENT_(channel, level, message, ...)       \
    do {                                                  \
        HPCLOG_SITE_(channel, level);                     \
        if (HPCLOG_ON_)                                   \
            HPCLOG_WRITE_EVENT_("" message, __VA_ARGS__); \
    } while (0)

#define HPCLOG_SPAN_(span, channel, given_level, name, ...)                                                                    \
    HPCLOG_CHANNEL_(hpclog_##span##_channel_, channel)                                                                         \
    HPCLOG_NAMED_SITE_(hpclog_##span##_first_, HPCLOG_CHANNEL_NAME_(hpclog_##span##_channel_, channel), given_level);          \
    HPCLOG_NAMED_SITE_(hpclog_##span##_last_, HPCLOG_CHANNEL_NAME_(hpclog_##span##_channel_, channel), hpclog_##span##_first_level); \
    hpclog_span span = hpclog_span_begin_(&hpclog_##span##_first_, &hpclog_##span##_last_, "" name,                             \
                                          HPCLOG_SITE_ON_(&hpclog_##span##_first_, hpclog_##span##_first_level) ? HPCLOG_FIELDS_(__VA_ARGS__) : HPCLOG_NULL_)

#ifndef __cplusplus
#define HPCLOG_FIELDS_(...) ((const hpclog_field[]){__VA_ARGS__})
#else
}

extern "C++" {
#include <cerrno>
#include <initializer_list>
#include <sstream>

/* The list lives until the call returns, and so do temporaries in its fields. */
#define HPCLOG_FIELDS_(...) (std::initializer_list<hpclog_field>{__VA_ARGS__}.begin())

/* HPCLOG_STREAM("solver", HPCLOG_LEVEL_INFO, "step " << i); */
#define HPCLOG_STREAM(channel, level, ...)                      \
    do {                                                        \
        HPCLOG_SITE_(channel, level);                           \
        if (HPCLOG_ON_) {                                       \
            hpclog_stream_ hpclog_message_;                     \
            hpclog_message_.text << __VA_ARGS__;                \
            hpclog_message_.write(&hpclog_site_);               \
        }                                                       \
    } while (0)

/* A span that ends with the enclosing block: (channel, level, name, fields...). */
#define HPCLOG_SCOPE(channel, level, ...) HPCLOG_SCOPE_AT_(__LINE__, channel, level, __VA_ARGS__)
#define HPCLOG_SCOPE_AT_(line, channel, level, ...) HPCLOG_SCOPE_NAMED_(line, channel, level, __VA_ARGS__)
#define HPCLOG_SCOPE_NAMED_(line, channel, level, ...)                 \
    HPCLOG_SPAN_BEGIN(hpclog_span##line, channel, level, __VA_ARGS__); \
    const hpclog_scope_ hpclog_scope##line = {&hpclog_span##line}

/* Sets a field of the thread's context until the enclosing block ends, and then gives its key the earlier value. */
#define HPCLOG_CONTEXT(...) const hpclog_context_scope_ HPCLOG_JOIN_(hpclog_context_at_, __LINE__){__VA_ARGS__}
#define HPCLOG_JOIN_(name, line) HPCLOG_PASTE_(name, line)
#define HPCLOG_PASTE_(name, line) name##line

template <class T> constexpr int hpclog_level_of_(T level) { return static_cast<int>(level); }

/* A statement has one site, or if its level is no constant, one for each level. */
#define HPCLOG_SITE_AT_(index, level) {&sites[index].line, 0, line, channel, file, function, level, {0}}
template <int fixed> struct hpclog_sites_of_ {
    hpclog_site sites[1];
    constexpr hpclog_sites_of_(uint32_t line, const char *channel, const char *file, const char *function) : sites{HPCLOG_SITE_AT_(0, fixed)} {}
    HPCLOG_INLINE_ hpclog_site &of(int) { return sites[0]; }
};
template <> struct hpclog_sites_of_<-1> {
    hpclog_site sites[6];
    constexpr hpclog_sites_of_(uint32_t line, const char *channel, const char *file, const char *function)
        : sites{HPCLOG_SITE_AT_(0, 0), HPCLOG_SITE_AT_(1, 1), HPCLOG_SITE_AT_(2, 2), HPCLOG_SITE_AT_(3, 3), HPCLOG_SITE_AT_(4, 4), HPCLOG_SITE_AT_(5, 5)} {}
    HPCLOG_INLINE_ hpclog_site &of(int level) { return sites[level < 0 ? 0 : level > HPCLOG_LEVEL_FATAL ? HPCLOG_LEVEL_FATAL : level]; }
};

/* std::string and std::string_view are known by their traits_type, which spares C++11 the name of the second. */
inline hpclog_field hpclog_string_(const char *key, const char *text) { return hpclog_str(key, text); }
template <class T, class = typename T::traits_type> auto hpclog_string_(const char *key, const T &text) -> decltype(hpclog_strn(key, text.data(), text.size())) {
    return hpclog_strn(key, text.data(), text.size());
}

/* This is not constexpr, so the compiler names it in its error. */
inline const char *hpclog_a_constant_string_must_end_with_a_zero_() { return nullptr; }
constexpr const char *hpclog_constant_(const char *text) { return text; }
template <class T, class = typename T::traits_type> constexpr const char *hpclog_constant_(T text) {
    return text.data()[text.size()] == 0 ? text.data() : hpclog_a_constant_string_must_end_with_a_zero_();
}

/* printf would read the bytes of such an object as if they were a pointer or a number. */
template <class T, class = typename T::traits_type> constexpr bool hpclog_is_printable_(int) { return false; }
template <class T> constexpr bool hpclog_is_printable_(long) { return __is_trivially_copyable(T); }
template <class T> constexpr bool hpclog_is_field_(const T *) { return false; }
constexpr bool hpclog_is_field_(const hpclog_field *) { return true; }
template <class T> struct hpclog_printable_ {
    static_assert(!hpclog_is_field_(static_cast<const T *>(nullptr)), "hpclog: fields go with a {} format of hpclog.hpp, or with HPCLOG_EVENT");
    static_assert(hpclog_is_printable_<T>(0), "hpclog: a printf format takes no std::string or other object: use c_str(), or a {} format with hpclog.hpp");
};
inline void hpclog_refuse_classes_(...) {} /* for arguments that no template takes */
template <class... Arguments> void hpclog_refuse_classes_(Arguments...) { (void)std::initializer_list<size_t>{sizeof(hpclog_printable_<Arguments>)...}; }

template <class T> uintptr_t hpclog_address_of_(T *pointer) { return reinterpret_cast<uintptr_t>(pointer); }
template <class T> uintptr_t hpclog_address_of_(T handle) { return static_cast<uintptr_t>(handle); }
inline uintptr_t hpclog_address_of_(decltype(nullptr)) { return 0; }

struct hpclog_stream_ {
    int saved_errno = errno;
    std::ostringstream text{};
    void write(hpclog_site *site) const {
        const std::string message = text.str();
        hpclog_site_text(site, message.data(), message.size());
    }
    ~hpclog_stream_() { errno = saved_errno; }
};

class hpclog_context_scope_ {
  public:
    explicit hpclog_context_scope_(hpclog_field field) : earlier(hpclog_context_get(field.key)), key(field.key ? field.key : ""), text() {
        if (earlier.length > 0) /* only text has one */
            text.assign(earlier.value.text, earlier.length);
        hpclog_context_set(field);
    }
    hpclog_context_scope_(const hpclog_context_scope_ &) = delete;
    void operator=(const hpclog_context_scope_ &) = delete;
    ~hpclog_context_scope_() {
        if (!earlier.key) {
            hpclog_context_clear(key.c_str());
            return;
        }
        earlier.key = key.c_str();
        if (earlier.length > 0)
            earlier.value.text = text.data();
        hpclog_context_set(earlier);
    }

  private:
    hpclog_field earlier;
    std::string key, text;
};

struct hpclog_scope_ {
    hpclog_span *span;
    ~hpclog_scope_() { hpclog_span_end_(span); }
};
}
#endif

#endif
