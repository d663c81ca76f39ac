/* A GPU's allocations and their reference counts, for the channel mem. */
#include "layer.h"

#include <pthread.h>

struct block {
    uintptr_t handle, parent, owner;
    size_t holds;
    bool logged;
    char space[24];
    struct block *next;
};

enum { BUCKETS = 1 << 14 };
static struct block *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool hl_follows_blocks(void) {
    HPCLOG_SITE_(J_MEMORY_CHANNEL, HPCLOG_LEVEL_DEBUG);
    return HPCLOG_ON_;
}

static struct block **link_to(uintptr_t handle) {
    struct block **link = &buckets[(handle * 0x9e3779b97f4a7c15 >> 40) % BUCKETS];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

/* Writes the same records as cgoexport/memory.c. With 0 bytes, the record is of a free. */
static void write_block(struct place place, const struct block *b, size_t bytes) {
    hpclog_field size = hpclog_uint(J_BYTES_KEY, bytes), address = hpclog_ptr(J_ADDRESS_KEY, (void *)b->handle);
    const hpclog_field values[] = {size, address, hpclog_str(J_SPACE_KEY, b->space), address, size};
    struct statement s = {.channel = J_MEMORY_CHANNEL, .level = J_LEVEL_DEBUG, .kind = J_RECORD_FREED, .text = "nativeFree: %p",
                          .arguments = values + 1, .argument_count = 1, .fields = values + 2, .field_count = 2};
    if (bytes)
        s.kind = J_RECORD_ALLOCATED, s.text = "nativeAlloc: %Y %p", s.arguments = values, s.argument_count = 2, s.field_count = 3;
    hl_tell_of_gap();
    hl_log_at(s.text, place, s);
}

void hl_block_made(struct place place, struct allocation made) {
    struct block *b = made.handle && hl_follows_blocks() ? calloc(1, sizeof *b) : NULL;
    if (!b)
        return;
    *b = (struct block){.handle = made.handle, .parent = made.parent, .owner = made.owner, .holds = 1, .logged = made.bytes > 0};
    strncat(b->space, made.space, sizeof b->space - 1);
    if (b->logged)
        write_block(place, b, made.bytes);
    hl_block_retained(made.parent);
    pthread_mutex_lock(&lock);
    struct block **link = link_to(made.handle), *stale = *link; /* stale was freed by a call that we did not see */
    b->next = stale ? stale->next : NULL;
    *link = b;
    pthread_mutex_unlock(&lock);
    if (stale && stale->logged)
        write_block(place, stale, 0);
    free(stale);
}

void hl_block_retained(uintptr_t handle) {
    pthread_mutex_lock(&lock);
    struct block *b = *link_to(handle);
    if (b)
        b->holds++;
    pthread_mutex_unlock(&lock);
}

void hl_block_released(struct place place, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    struct block **link = link_to(handle), *b = *link && --(*link)->holds == 0 ? *link : NULL;
    if (b)
        *link = b->next;
    pthread_mutex_unlock(&lock);
    if (b && b->logged)
        write_block(place, b, 0);
    if (b && b->parent)
        hl_block_released(place, b->parent);
    free(b);
}

void hl_owner_gone(struct place place, uintptr_t owner) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct block **link = &buckets[i], *b; (b = *link);) {
            if (!owner || b->owner != owner) {
                link = &b->next;
                continue;
            }
            *link = b->next;
            if (b->logged)
                write_block(place, b, 0);
            free(b);
        }
    }
    pthread_mutex_unlock(&lock);
}
