/* What layers share. A layer logs calls on behalf of a program that knows nothing of hpclog, so its
 * call sites are return addresses. Each layer has its own copy of libhpclog, without startup.c. */
#ifndef HPCLOG_LAYER_H
#define HPCLOG_LAYER_H

#include "../internal.h"

#pragma GCC visibility push(hidden)

/* Return addresses in one module, innermost first. The drain takes the first that is the program's own. */
enum { PLACE_FRAMES = 6 };
struct place {
    uintptr_t frames[PLACE_FRAMES];
};

static inline struct place hl_place(uintptr_t address) { return (struct place){{address}}; }

/* Like hl_place, but if Go code has made the call, the place also has the lines of Go that led to it. */
struct place hl_place_of_call(uintptr_t address);
uintptr_t hl_key_of(struct place);

/* Unwinds past the layer, and past modules whose name contains one of these strings. The list ends with NULL. */
struct place hl_place_outside(const char *const *libraries);

/* One kind of record from one place in the program. */
struct caller {
    uintptr_t address;
    const void *kind;
    hpclog_site site;
};

enum { CALLERS = 1 << 14, CALLER_TEXT_BYTES = 4096 + 256 };
extern struct caller hl_callers[CALLERS];

/* Returns NULL if the table has no room. */
struct caller *hl_add_caller(const void *kind, uintptr_t address);

static inline size_t hl_caller_index(const void *kind, uintptr_t address) {
    return ((address ^ (uintptr_t)kind) * 0x9e3779b97f4a7c15 >> 40) % CALLERS;
}

static inline struct caller *hl_caller(const void *kind, uintptr_t address) {
    struct caller *c = &hl_callers[hl_caller_index(kind, address)];
    return likely(load(&c->kind) == kind && c->address == address) ? c : hl_add_caller(kind, address);
}

static inline bool hl_is_defined(const struct caller *c, uint32_t serial) {
    uint64_t defined = c ? load(&c->site.library_[SITE_DEFINED]) : 0;
    return defined && defined >> 32 == serial;
}

/* Adds the place to s, for the drain to turn into a file and line. s then points into text, a buffer of CALLER_TEXT_BYTES. */
void hl_locate(struct statement *s, struct place, char *text);

/* Logs s at a place. Records with the same kind must have the same text
 * and keys, since they share a site. Pass a NULL kind if those vary. */
void hl_log_at(const void *kind, struct place, struct statement s);

/* Logs an error, if the channel is enabled for errors. With no_memory, the drain adds a report of what is allocated. */
void hl_error_at(const char *channel, struct place, const char *message, const hpclog_field *fields, size_t count, bool no_memory);

/* Returns the copy of a thread's call that the drain is not reading. Fill it, and then call hl_end_change. */
static inline struct j_call *hl_begin_change(struct j_calls *calls) {
    const uint32_t changes = calls->changes | 1;
    store(&calls->changes, changes);
    /* Pairs with the drain's second load of changes: a drain that has copied any byte written later also sees the new count. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return &calls->copies[(changes / 2 + 1) % 2];
}

/* Pairs with the drain's first load of changes: a drain that sees this count sees the whole copy. */
static inline void hl_end_change(struct j_calls *calls) { store(&calls->changes, calls->changes + 1); }

/* shown.c. The statement is of the kind J_RECORD_CALL, and its last field is the duration, which is left out. The result may be NULL. */
struct j_calls *hl_show_call(hpclog_site *, const struct statement *);
void hl_leave_call(struct j_calls *);

/* kernels.c: waits for a GPU, and the kernels that they may be for. A queue belongs to an owner, such as a CUDA context. */
struct queue {
    uintptr_t owner, id;
};
#define EVERY_QUEUE UINTPTR_MAX /* as an id */
bool hl_watches_hangs(void);
void hl_note_launch(struct queue, const char *kernel, size_t length);
void hl_begin_gpu_wait(const char *channel, const char *call, struct place); /* the address of call must stay the same */
void hl_end_gpu_wait(const struct queue *emptied); /* NULL unless the wait shows that a queue's kernels have finished */

/* blocks.c: a GPU's allocations, for the channel mem. Unknown handles are ignored. */
struct allocation {
    const char *space;
    uintptr_t handle;
    size_t bytes;     /* if 0, the allocation is tracked but not logged */
    uintptr_t parent; /* an allocation that this one keeps alive, or 0 */
    uintptr_t owner;  /* what frees it by ending, such as a CUDA context, or 0 */
};
bool hl_follows_blocks(void);
void hl_block_made(struct place, struct allocation);
void hl_block_retained(uintptr_t handle);
void hl_block_released(struct place, uintptr_t handle);
void hl_owner_gone(struct place, uintptr_t owner);

#pragma GCC visibility pop

#endif
