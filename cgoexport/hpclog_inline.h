/* The writer that is compiled into a program's statements. Include hpclog.h:
 * nothing here is for use.
 *
 * A statement's first record goes through the library, which then stores the
 * statement's shape in its site. The shape is a hash that begins with the layout's
 * number. A library with another layout would never store one that matches,
 * and so would get every call. */
#ifndef HPCLOG_INLINE_H
#define HPCLOG_INLINE_H

/* Programs that compile without a warning must still do so, whatever they warn of. */
#ifndef HPCLOG_OWN_RINGS_
#pragma GCC system_header
#endif

enum {
    HPCLOG_LAYOUT_ = 1,
    HPCLOG_MOST_VALUES_ = 8,
    HPCLOG_SHORT_TEXT_ = 12,      /* up to this length, a loop is quicker than strlen and memcpy */
    HPCLOG_LONG_TEXT_ = 16 << 10, /* the library takes longer strings, since it may have to cut them */
    HPCLOG_VALUE_ROOM_ = 16,      /* for a number, a short string, or a record's header */
    /* The words of hpclog_site.library_. */
    HPCLOG_SITE_DEFINED_ = 0, /* the journal's serial << 32 | the site's id << 3 | level */
    HPCLOG_SITE_INLINE_ = 3,  /* the shape that may be written inline, or 0 */
    HPCLOG_SITE_RING_ = 5     /* the lowest bit chooses one of the thread's rings */
};

/* A thread's view of a ring. */
typedef struct hpclog_ring_ {
    unsigned char *cursor, *limit; /* the room at hand */
    uint64_t head, *shared_head;
    uint64_t thread;           /* as it stands in a record's header */
    const uint32_t *attention; /* unless this is 0, the library wants to hear of each record */
    uint32_t serial;
    unsigned char busy; /* set in mid-record, so that a signal handler that logs uses another ring */
} hpclog_ring_;

/* The ring that the drain empties, and the one for records that only the flight recorder wants. */
extern HPCLOG_API_ __thread hpclog_ring_ *hpclog_rings_[2] __attribute__((tls_model("initial-exec")));

/* Returns 0 if the record that ends at head must be written again. */
HPCLOG_API_ int hpclog_ring_written(hpclog_ring_ *ring, uint64_t head, int level);

#define HPCLOG_STEP_ static inline __attribute__((always_inline, unused))
#define HPCLOG_WORD_(site, index) __atomic_load_n(&(site)->library_[index], __ATOMIC_ACQUIRE)
#define HPCLOG_UNROLLED_ _Pragma("GCC unroll 8")

HPCLOG_STEP_ uint64_t hpclog_counter_(void) {
    uint64_t count = 0;
#if defined(__x86_64__)
    count = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ __volatile__("isb; mrs %0, cntvct_el0" : "=r"(count));
#endif
    return count;
}

HPCLOG_STEP_ uint64_t hpclog_shape_(uint64_t shape, const hpclog_field *field) {
    const uint64_t mixed = (shape ^ HPCLOG_BITS_(uintptr_t, field->key)) * 0x9e3779b97f4a7c15u;
    return (mixed ^ mixed >> 32) + field->kind * 2 + field->literal_key;
}

/* This is hpclog_rings_[index]. Written so, a compiler could keep its address for a fiber
 * that moves to another thread, and gcc would refuse it in an OpenMP target region. */
HPCLOG_STEP_ hpclog_ring_ *hpclog_thread_ring_(uint64_t index) {
    hpclog_ring_ *ring;
#if defined(HPCLOG_OWN_RINGS_)
    ring = HPCLOG_OWN_RINGS_[index];
#elif defined(__x86_64__)
    __asm__ __volatile__("{movq hpclog_rings_@gottpoff(%%rip), %0|mov %0, qword ptr [rip + hpclog_rings_@gottpoff]}\n\t"
                         "{movq %%fs:(%0,%1,8), %0|mov %0, qword ptr fs:[%0 + %1 * 8]}" : "=&r"(ring) : "r"(index));
#else
    uintptr_t offset;
    __asm__ __volatile__("mrs %0, tpidr_el0\n\tadrp %1, :gottprel:hpclog_rings_\n\tldr %1, [%1, :gottprel_lo12:hpclog_rings_]\n\t"
                         "add %0, %0, %1\n\tldr %0, [%0, %2, lsl 3]" : "=&r"(ring), "=&r"(offset) : "r"(index));
#endif
    return ring;
}

/* Takes the site's ring for one record, or returns NULL. */
HPCLOG_STEP_ hpclog_ring_ *hpclog_take_ring_(const hpclog_site *site, uint64_t defined) {
    hpclog_ring_ *ring = hpclog_thread_ring_(HPCLOG_WORD_(site, HPCLOG_SITE_RING_) & 1);
    if (!HPCLOG_LIKELY_(ring->serial == defined >> 32) || !HPCLOG_LIKELY_(!__atomic_load_n(&ring->busy, __ATOMIC_ACQUIRE)))
        return HPCLOG_NULL_;
    __atomic_store_n(&ring->busy, 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* set busy before reading the cursor, or a signal handler could move it */
    return ring;
}

/* Returns the end of the copy, or NULL if the library has to write the record. Beyond
 * limit there is room for this value and each that follows, if they are short. */
static __attribute__((noinline, unused)) unsigned char *hpclog_put_text_(unsigned char *out, const unsigned char *limit, const char *text, size_t length) {
    uint32_t stored;
    if (!HPCLOG_LIKELY_(text != HPCLOG_NULL_))
        return HPCLOG_NULL_;
    if (length == SIZE_MAX) {
        _Pragma("GCC unroll 12") for (stored = 0; stored < HPCLOG_SHORT_TEXT_; stored++) {
            if (!(out[4 + stored] = HPCLOG_CAST_(unsigned char, text[stored]))) {
                __builtin_memcpy(out, &stored, 4);
                return out + 4 + stored;
            }
        }
        length = __builtin_strlen(text);
    }
    if (length > HPCLOG_LONG_TEXT_ || HPCLOG_CAST_(ptrdiff_t, length) > limit - out)
        return HPCLOG_NULL_;
    stored = HPCLOG_CAST_(uint32_t, length);
    __builtin_memcpy(out, &stored, 4);
    return HPCLOG_CAST_(unsigned char *, __builtin_memcpy(out + 4, text, length)) + length;
}

/* Whether a value is NaN or infinite. It goes by the bits, since -ffast-math would drop a comparison. */
HPCLOG_STEP_ int hpclog_is_odd_(const hpclog_field *field) {
    uint64_t bits;
    __builtin_memcpy(&bits, &field->value, 8);
    return field->kind == 3 ? (bits >> 52 & 0x7ff) == 0x7ff : field->kind == 8 && (bits >> 23 & 0xff) == 0xff;
}

HPCLOG_STEP_ unsigned char *hpclog_put_(unsigned char *out, const unsigned char *limit, const hpclog_field *field) {
    if (field->kind == 6)
        return hpclog_put_text_(out, limit, field->value.text, field->length);
    __builtin_memcpy(out, &field->value, 8);
    return HPCLOG_LIKELY_(!hpclog_is_odd_(field)) ? out + 8 : HPCLOG_NULL_;
}

/* Publishes the record at the cursor, whose values are in place. */
HPCLOG_STEP_ void hpclog_commit_(hpclog_ring_ *ring, unsigned char *record, size_t bytes, uint32_t site_and_level, uint64_t tick) {
    const uint64_t header = bytes / 8 | HPCLOG_CAST_(uint64_t, site_and_level) << 17 | ring->thread;
    const uint64_t head = ring->head + bytes + (HPCLOG_CAST_(uint64_t, 1) << 32);
    __builtin_memcpy(record, &header, 8);
    __builtin_memcpy(record + 8, &tick, 8);
    ring->cursor = record + bytes;
    ring->head = head;
    /* Pairs with the drain's load of head, after which it sees every byte below. */
    __atomic_store_n(ring->shared_head, head, __ATOMIC_RELEASE);
    /* The next cache lines are in the drain's cache, so ask for them early. gcc's own
     * prefetch would ask only for a copy to read. */
#if defined(__x86_64__) && !defined(HPCLOG_NO_ASSEMBLY_)
    __asm__("prefetchw %0" : : "m"(record[512]));
#else
    __builtin_prefetch(record + 512, 1);
#endif
}

/* Gives the ring back, after committing the record that ends at end unless that is NULL. Returns whether it is written. */
HPCLOG_STEP_ int hpclog_finish_(hpclog_ring_ *ring, unsigned char *record, const unsigned char *end, uint64_t defined, uint64_t tick) {
    uint64_t head;
    if (HPCLOG_LIKELY_(end != HPCLOG_NULL_))
        hpclog_commit_(ring, record, HPCLOG_CAST_(size_t, end - record + 7) / 8 * 8, HPCLOG_CAST_(uint32_t, defined), tick);
    head = ring->head;
    __atomic_store_n(&ring->busy, 0, __ATOMIC_RELEASE);
    return end && (HPCLOG_LIKELY_(!__atomic_load_n(ring->attention, __ATOMIC_ACQUIRE)) || hpclog_ring_written(ring, head, defined & 7));
}

/* count and the kinds are constants here, so that only a store is left of each number. */
HPCLOG_STEP_ int hpclog_write_inline_(hpclog_site *site, const hpclog_field *values, size_t count) {
    const uint64_t defined = HPCLOG_WORD_(site, HPCLOG_SITE_DEFINED_);
    const ptrdiff_t room = HPCLOG_CAST_(ptrdiff_t, HPCLOG_VALUE_ROOM_ * (count + 1));
    uint64_t shape = HPCLOG_LAYOUT_;
    hpclog_ring_ *ring;
    unsigned char *record, *limit, *out;
    size_t i;
    HPCLOG_UNROLLED_ for (i = 0; i < count; i++)
        shape = hpclog_shape_(shape, &values[i]);
    if (!HPCLOG_LIKELY_(HPCLOG_WORD_(site, HPCLOG_SITE_INLINE_) == shape) || !(ring = hpclog_take_ring_(site, defined)))
        return 0;
    record = ring->cursor, limit = ring->limit;
    out = HPCLOG_LIKELY_(limit - record >= room) ? record + 16 : HPCLOG_NULL_;
    HPCLOG_UNROLLED_ for (i = 0; i < count; i++)
        out = HPCLOG_LIKELY_(out != HPCLOG_NULL_) ? hpclog_put_(out, limit - room, &values[i]) : out;
    return hpclog_finish_(ring, record, out, defined, hpclog_counter_());
}

HPCLOG_STEP_ void hpclog_event_inline_(hpclog_site *site, const char *message, const hpclog_field *fields, size_t count) {
    hpclog_field copy[HPCLOG_MOST_VALUES_ + 1]; /* for the library, so that fields need never be in memory */
    size_t i;
    if (count > HPCLOG_MOST_VALUES_) {
        hpclog_site_event(site, message, fields);
    } else if (!HPCLOG_LIKELY_(hpclog_write_inline_(site, fields, count))) {
        HPCLOG_UNROLLED_ for (i = 0; i < count; i++)
            copy[i] = fields[i];
        copy[count].kind = 0;
        hpclog_site_event(site, message, copy);
    }
}

#ifdef __cplusplus
extern "C++" {
template <size_t size> HPCLOG_STEP_ void hpclog_event_of_list_(hpclog_site *site, const char *message, const hpclog_field (&fields)[size]) {
    hpclog_event_inline_(site, message, fields, size - 1);
}

/* A type that is not listed, and no enumeration, gets the kind 0. That matches no shape. */
template <bool is_enum> struct hpclog_unlisted_ {
    template <class T> static hpclog_field field(const T &) { return hpclog_field_(nullptr, 0); }
};
template <> struct hpclog_unlisted_<true> {
    template <class T> static hpclog_field field(T value) { return hpclog_int(nullptr, static_cast<int64_t>(value)); }
};
template <class T> HPCLOG_STEP_ hpclog_field hpclog_argument_(T value) { return hpclog_unlisted_<__is_enum(T)>::field(value); }
#define HPCLOG_ARGUMENT_(type, field) \
    HPCLOG_STEP_ hpclog_field hpclog_argument_(type value) { return field; }
#define HPCLOG_INTEGER_ARGUMENT_(type) HPCLOG_ARGUMENT_(type, hpclog_int(nullptr, static_cast<int64_t>(value)))
HPCLOG_INTEGER_ARGUMENT_(bool)
HPCLOG_INTEGER_ARGUMENT_(char)
HPCLOG_INTEGER_ARGUMENT_(signed char)
HPCLOG_INTEGER_ARGUMENT_(unsigned char)
HPCLOG_INTEGER_ARGUMENT_(short)
HPCLOG_INTEGER_ARGUMENT_(unsigned short)
HPCLOG_INTEGER_ARGUMENT_(int)
HPCLOG_INTEGER_ARGUMENT_(unsigned)
HPCLOG_INTEGER_ARGUMENT_(long)
HPCLOG_INTEGER_ARGUMENT_(unsigned long)
HPCLOG_INTEGER_ARGUMENT_(long long)
HPCLOG_INTEGER_ARGUMENT_(unsigned long long)
HPCLOG_ARGUMENT_(float, hpclog_double(nullptr, static_cast<double>(value)))
HPCLOG_ARGUMENT_(double, hpclog_double(nullptr, value))
HPCLOG_ARGUMENT_(char *, hpclog_str(nullptr, value))
HPCLOG_ARGUMENT_(const char *, hpclog_str(nullptr, value))
template <class T> HPCLOG_ARGUMENT_(T *, hpclog_int(nullptr, reinterpret_cast<intptr_t>(value)))

/* The library's function, without the check of a format that is no literal here. */
void HPCLOG_API_ hpclog_printf_untyped_(hpclog_site *, const char *, ...) __asm__("hpclog_site_printf");

/* The same, for arguments that no template takes, such as an array of variable length. */
void HPCLOG_API_ hpclog_printf_typed_(hpclog_site *, const char *, ...) __asm__("hpclog_site_printf");

/* Statements with the same types share one copy of this, unless the compiler finds it worth inlining. */
template <class... Arguments> static inline void hpclog_printf_typed_(hpclog_site *site, const char *format, Arguments... arguments) {
    const hpclog_field values[] = {hpclog_argument_(arguments)..., hpclog_field_(nullptr, 0)};
    if (sizeof...(arguments) > HPCLOG_MOST_VALUES_ || !HPCLOG_LIKELY_(hpclog_write_inline_(site, values, sizeof...(arguments))))
        hpclog_printf_untyped_(site, format, arguments...);
}
}
#endif

#endif
