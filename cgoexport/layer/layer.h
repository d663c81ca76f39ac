/* What layers share. A layer logs calls on behalf of a program that knows
 * nothing of hpclog, so its call sites are return addresses. It has its own copy
 * of the library, built with HPCLOG_LAYER. */
#ifndef HPCLOG_LAYER_H
#define HPCLOG_LAYER_H

#include "../internal.h"

#pragma GCC visibility push(hidden)

/* One kind of record from one place in the program. */
struct caller {
    uintptr_t address;
    const void *kind;
    hpclog_site site;
};

enum { CALLERS = 1 << 14, CALLER_TEXT_BYTES = 4096 + 128 };
extern struct caller hl_callers[CALLERS];

/* Returns NULL once there are too many. */
struct caller *hl_add_caller(const void *kind, uintptr_t address);

static inline size_t hl_caller_index(const void *kind, uintptr_t address) {
    return ((address ^ (uintptr_t)kind) * 0x9e3779b97f4a7c15 >> 40) % CALLERS;
}

static inline struct caller *hl_caller(const void *kind, uintptr_t address) {
    struct caller *c = &hl_callers[hl_caller_index(kind, address)];
    return likely(load(&c->kind) == kind && c->address == address) ? c : hl_add_caller(kind, address);
}

/* Returns a statement whose place the drain looks up. text holds it, and has CALLER_TEXT_BYTES. */
struct statement hl_statement_at(const char *channel, uint8_t level, const char *message, uintptr_t address, char *text);

static inline bool hl_is_defined(const struct caller *c, uint32_t serial) {
    uint64_t defined = c ? load(&c->site.library_[SITE_DEFINED]) : 0;
    return defined && defined >> 32 == serial;
}

/* Logs a record whose kind always has the same message and keys. */
void hl_log_at(const char *channel, const void *kind, const char *message, uintptr_t address, const hpclog_field *fields, size_t count);

#pragma GCC visibility pop

#endif
