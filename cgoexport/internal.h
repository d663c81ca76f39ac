/* What the library's files share. All of it may run in a signal handler: no
 * malloc, no stdio streams, and no lock that is held with signals unblocked. */
#ifndef HPCLOG_INTERNAL_H
#define HPCLOG_INTERNAL_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

/* Another copy of the library may interpose hpclog_rings_, so this one uses an alias of its own. */
extern __thread struct hpclog_ring_ *hl_rings[2] __attribute__((tls_model("initial-exec"), visibility("hidden")));
#define HPCLOG_OWN_RINGS_ hl_rings

#include "hpclog.h"
#include "hpclog_inline.h"
#include "journal_layout.h"

_Static_assert(J_HEADER_BYTES == 16 && J_LEVEL_SHIFT == 17 && J_RECORD_UNIT == 1ull << 32 && J_KIND_STRING == 6,
               "hpclog_inline.h has these numbers, so they need a new HPCLOG_LAYOUT_");

#pragma GCC visibility push(hidden)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define add(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_ACQ_REL)
#define exchange(place, value) __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL)
#define replace(place, old, value) __sync_bool_compare_and_swap(place, old, value)
#define least(a, b) ((a) < (b) ? (a) : (b))
#define count_of(array) (sizeof(array) / sizeof *(array))

/* The words of hpclog_site that are the library's. A limited statement is never written inline, so it uses two of them for its own ends. */
enum {
    SITE_DEFINED = HPCLOG_SITE_DEFINED_,
    SITE_SHAPE, /* a format's signature, or the shape of an event */
    SITE_PRINTF, /* a function that knows the types of the arguments, or 0 */
    SITE_INLINE = HPCLOG_SITE_INLINE_,
    SITE_RING = HPCLOG_SITE_RING_, /* the epoch of the rules << 32 | DRAINED or FLIGHT */
    SITE_CALLS = SITE_PRINTF,
    SITE_NEXT_TIME = SITE_INLINE,
    SITE_HELD
};

enum { DRAINED, FLIGHT };

/* A mapped ring and its writer's own view of it. A fork child sees zeros. */
struct writer {
    hpclog_ring_ view;
    struct j_ring *shared;
    uint8_t clock;
    bool overwrites; /* it is a flight ring */
    bool may_grow, was_crowded;
    size_t size;
    struct journal *journal;
    char *signal_stack;
} __attribute__((aligned(64)));

enum { PATH_BYTES = 1024, NAME_BYTES = 96 };

/* The process's journal. It is never freed, and a fork child sees zeros. */
struct journal {
    pid_t pid;
    uint32_t image;
    struct j_control *control; /* NULL if no drain could start */
    const struct j_table *table;
    uint32_t drain_is_gone; /* the drain died, and no other would start */
    uint64_t unwritten;

    uint32_t next_definition, allocated, has_ring[2];
    uint64_t announced[256]; /* hashes of channel names */
    uint32_t common_lock, common_writes;
    struct writer *common;
    struct writer writers[J_MAX_RINGS + J_MAX_FLIGHT_RINGS];
    char path[PATH_BYTES];
};

/* All that a definition holds. */
struct statement {
    const char *channel, *file, *function, *text;
    const char *types; /* NULL, or text is a std::format, and this has a letter for each argument */
    uint32_t line;
    uint8_t level, kind;
    bool literal, at_caller;
    const hpclog_field *arguments, *fields; /* of the format, and with keys */
    size_t argument_count, field_count;
    const uint8_t *raw; /* the values of the first raw_fields fields, ready made */
    size_t raw_bytes, raw_fields;
};

static inline bool hl_is_text(uint32_t kind) { return kind == J_KIND_STRING || kind >= J_KIND_JSON; }

/* Bytes past the limit are counted but not written. */
struct buffer {
    uint8_t *start;
    size_t size, limit;
};

static inline void hl_put(struct buffer *b, const void *bytes, size_t count) {
    if (likely(b->size + count <= b->limit))
        memcpy(b->start + b->size, bytes, count);
    b->size += count;
}

/* system.c */
struct interruptions {
    sigset_t mask;
    int cancel_state;
};
void hl_hold_interruptions(struct interruptions *); /* blocks signals and thread cancellation */
void hl_allow_interruptions(const struct interruptions *);
void hl_lock(uint32_t *lock); /* only while interruptions are held */
void hl_unlock(uint32_t *lock);
pid_t hl_thread_id(void);
int64_t hl_nanos(clockid_t);
void hl_futex_wait(const uint32_t *word, uint32_t seen, int millis);
void hl_futex_wake(uint32_t *word);
int hl_open(int folder, const char *name, int flags);
void *hl_map_private(size_t bytes);
int64_t hl_room(int folder);
int hl_allocate(int file, size_t bytes);
bool hl_clean(const char *value, char *text, size_t size);
bool hl_setting(const char *name, char *text, size_t size);
extern char hl_given_journal_dir[PATH_BYTES], hl_given_drain[PATH_BYTES]; /* by hpclog_configure */
int hl_launched_rank(void);
void hl_each_mapping(void (*visit)(uintptr_t start, uintptr_t end, const char *line, void *context), void *context);

static inline uint64_t hl_tick(unsigned clock) { return likely(clock == J_CLOCK_COUNTER) ? hpclog_counter_() : (uint64_t)hl_nanos(CLOCK_MONOTONIC); }

/* journal.c */
extern uint32_t hl_quiet_epoch, hl_setup_lock, hl_finalized;
extern uint64_t hl_rank; /* 1 << 63 | size << 32 | rank, once set */
struct journal *hl_current(void);
bool hl_has_journal(void); /* also if another copy of the library, or hpclog run, has made it */
struct journal *hl_journal(bool needed); /* NULL only if not needed */

/* configure.c */
bool hl_is_configured(void);
void hl_repeat_configuration(struct journal *); /* to a new journal, under the setup lock */

/* folder.c */
int hl_open_folder(const struct journal *);
void hl_name_journal(char name[NAME_BYTES]); /* of the calling process */
int hl_find_journal(struct journal *, const char *name, bool create);
const char *hl_describe_error(int error); /* of hl_find_journal */
bool hl_map_table(struct journal *);
extern const char hl_ended_early[], hl_removed[];
const char *hl_await_table(struct journal *);
void hl_abandon(struct journal *);

/* spawn.c */
/* Returns why it failed. A drain that it starts also gets the descriptor waiter, unless that is -1.
 * With again, a drain that refuses the journal is silent: the first has said why. */
const char *hl_ensure_drain(struct journal *, int waiter, bool again, char *detail, size_t size);

/* wait.c */
struct patience {
    uint32_t progress;
    int64_t idle_nanos;
};
struct patience hl_begin_wait(const struct journal *);
bool hl_await(struct journal *, struct patience *);
void hl_ring_doorbell(const struct journal *);
bool hl_sync(struct journal *, bool flush);
void hl_await_retirement(struct journal *);

/* ring.c */
extern bool hl_logs_seldom; /* this copy of the library makes do with small rings */
extern bool hl_keeps_rings; /* this copy uses a ring's header too, so its threads never move to another */
struct writer *hl_own_writer(struct journal *);
struct writer *hl_flight_writer(struct journal *); /* NULL if the thread has no flight ring */
struct writer *hl_common_writer(struct journal *);
void hl_release_rings(struct journal *);
void hl_unmap_rings(struct journal *);

static inline struct writer *hl_writer(unsigned ring) { return (struct writer *)hl_rings[ring]; }

/* room.c */
bool hl_is_possible(const struct writer *, uint64_t tail, uint64_t head);
bool hl_make_room(struct writer *, size_t bytes);
bool hl_renew_room(const hpclog_site *site, size_t bytes);

static inline size_t hl_room_at_hand(const struct writer *w) { return (uintptr_t)w->view.limit - (uintptr_t)w->view.cursor; }

/* Publishes the record at the cursor, whose values are in place. */
static inline void hl_commit(struct writer *w, size_t bytes, uint32_t site_and_level) {
    hpclog_commit_(&w->view, w->view.cursor, bytes, site_and_level, hl_tick(w->clock));
}

/* channel.c */
int hl_kept_level(struct journal *, const char *channel);
unsigned hl_choose_ring(const struct journal *, hpclog_site *, const char *channel, int level);

/* site.c */
void hl_put_definition(struct buffer *, const struct statement *);
size_t hl_definition_bytes(const struct statement *);
uint32_t hl_site_id(struct journal *, hpclog_site *, const struct statement *);
bool hl_decide(struct journal *, const char *channel, int64_t level); /* whether it is enabled */
bool hl_tracing_asked(void);

/* context.c */
void hl_show_context(const struct journal *); /* unless that journal has the thread's, as a new one does not */
void hl_note_dropped_context(const struct journal *);
size_t hl_context(const hpclog_field **fields); /* returns their number */
void hl_release_contexts(void);

/* record.c */
const char *hl_fit_text(const hpclog_field *, size_t allowed, size_t *fitting, bool *is_cut);
void hl_put_values(struct buffer *, const hpclog_field *values, size_t count, size_t *text_budget);
bool hl_record(hpclog_site *, const struct statement *); /* without a site, the definition goes inline */
void hl_record_or_print(hpclog_site *, const struct statement *);
/* Writes a later record of a site if nothing stands in the way. message may be NULL. It keeps errno. */
bool hl_record_quickly(hpclog_site *, const hpclog_field *message, const hpclog_field *fields, size_t count);
uint64_t hl_shape_of(const hpclog_field *values, size_t count); /* as the inline writer works it out */
void hl_allow_inline(hpclog_site *, uint64_t shape);
struct statement hl_statement(const hpclog_site *, const char *text);

/* typed.c and printf.c. A signature packs the types of a format's arguments, two
 * bits each from the lowest bit up, with a 1 bit above the last. */
enum argument { ARGUMENT_INT, ARGUMENT_LONG, ARGUMENT_DOUBLE, ARGUMENT_STRING };
typedef void printf_function(hpclog_site *, const char *, ...);
printf_function *hl_typed_printf(uint64_t signature); /* NULL if there is none */
printf_function hl_printf;

/* C cannot pass its variable arguments on, so only assembly reaches those functions. */
#if defined(__x86_64__) && !defined(HPCLOG_NO_ASSEMBLY_)
#define HAS_TYPED_PRINTF
#endif

static inline HPCLOG_INLINE_ hpclog_field hl_argument(enum argument type, va_list *list) {
    return type == ARGUMENT_INT      ? hpclog_int(NULL, va_arg(*list, int))
           : type == ARGUMENT_LONG   ? hpclog_int(NULL, va_arg(*list, long))
           : type == ARGUMENT_DOUBLE ? hpclog_double(NULL, va_arg(*list, double))
                                     : hpclog_str(NULL, va_arg(*list, const char *));
}

/* direct.c */
void hl_print(const struct statement *); /* of a printf format, it prints the first argument */
void hl_say(const char *format, ...) HPCLOG_PRINTF_(1);

/* memory.c */
extern uint32_t hl_memory_missed; /* a statement on the channel mem was found disabled */
void hl_tell_of_gap(void);

/* gpu.c */
const char *hl_opencl_name(int code); /* NULL if it has none */

/* loads.c */
struct link_map;
void hl_log_load(const char *file, int line, const char *format, const char *text);
/* Gives the drain what it needs to retrace a load. A NULL library is the program, and module is any that is loaded. */
void hl_describe_load(struct statement, const char *library, const char *caller, const char *error, const struct link_map *module);
void hl_await_diagnosis(void);

/* trail.c */
struct trail {
    uint64_t *frames; /* an address within each call, innermost first */
    size_t most_in_c, most;
    size_t in_c, count;
};
void hl_follow_trail(struct trail *, uintptr_t return_address); /* from a call that the thread is in, outwards */
extern char *_cgo_topofstack(void) __attribute__((weak, visibility("default")));
static inline bool hl_is_in_go(void) { return _cgo_topofstack; }

/* signals.c and fault.c */
bool hl_catches_signals(void);
void hl_catch_from_environment(void);
int hl_catch_configured(const char *list);
void hl_release_signals(void);
void hl_own_signals(void); /* for a fork child */
void hl_report_fault(int kind, const siginfo_t *, void *context);
void hl_report_leaving(const char *call, uintptr_t return_address);
void hl_escape_if_unwinding(const siginfo_t *);
bool hl_is_in_handler(uintptr_t stack_pointer, const sigset_t *mask);

/* unload.c */
bool hl_can_be_unloaded(void);
bool hl_is_being_unloaded(void);
void *hl_table_place(void);

#pragma GCC visibility pop

/* What libhpclog-preload calls. */
typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);
HPCLOG_API_ int hpclog_private_sigaction(sigaction_function *real, int signal, const struct sigaction *, struct sigaction *old);
HPCLOG_API_ int hpclog_private_catches(int signal);
HPCLOG_API_ void hpclog_private_exiting(void);
HPCLOG_API_ void hpclog_private_exited(int status, void *unused);
HPCLOG_API_ void hpclog_private_failing(uintptr_t return_address);
HPCLOG_API_ void hpclog_private_failing_at_once(uintptr_t return_address);
HPCLOG_API_ void hpclog_private_reaped(pid_t child, int wait_status, int64_t peak_bytes);

#endif
