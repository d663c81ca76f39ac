/* Rings: who owns which, and where the next record goes. */
#include "stacks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Writers without room, for a thread that has not asked for a ring and one that got none. */
static struct writer unasked, refused;

/* Small rings have numbers of their own, so that no busy thread takes one over. */
enum { FIRST_SMALL_RING = J_FIRST_COMMON_RING - 8 };
bool hl_logs_seldom;

__thread struct writer *hl_writer __attribute__((tls_model("initial-exec"))) = &unasked;

static bool possible(const struct writer *w, uint64_t tail, uint64_t head) {
    uint32_t bytes = (uint32_t)(head - tail);
    return bytes <= w->size && (head | tail) % 8 == 0 && (head - tail) / J_RECORD_UNIT <= bytes / J_HEADER_BYTES;
}

static int create_ring(struct journal *j, int folder, const char *name, bool common) {
    const struct j_table *t = j->table;
    uint32_t bytes = common ? t->common_bytes : t->ring_bytes, *taken = &j->control->ring_kib;
    if (!common && (hl_logs_seldom || load(taken) >= t->budget_kib / 2))
        bytes = bytes / J_LATE_RING_DIVISOR > J_MIN_RING_BYTES ? bytes / J_LATE_RING_DIVISOR : J_MIN_RING_BYTES;
    uint32_t charge = common ? 0 : bytes >> 10;
    int file = -1, error = ENOSPC;
    if ((add(taken, charge) <= t->budget_kib || common) && hl_room(folder) >= (int64_t)bytes + (common ? 0 : t->common_bytes)) {
        file = hl_open(folder, name, O_RDWR | O_CREAT | O_EXCL);
        error = file < 0 ? errno : hl_allocate(file, sizeof(struct j_ring) + bytes);
    }
    if (!error)
        return file;
    add(taken, -charge);
    if (file >= 0) {
        unlinkat(folder, name, 0);
        close(file);
    }
    errno = error;
    return -1;
}

/* Returns false if no ring can be had from this index up. */
static bool map_ring(struct journal *j, size_t index) {
    char name[16];
    snprintf(name, sizeof name, "ring.%u", (uint8_t)index);
    int folder = hl_open_folder(j), populate = 0;
    if (folder < 0)
        return false;
    int file = hl_open(folder, name, O_RDWR);
    if (file < 0) {
        file = create_ring(j, folder, name, index >= J_FIRST_COMMON_RING);
        populate = MAP_POPULATE; /* or each page's first record would take microseconds */
    }
    bool more = file >= 0 || errno == EEXIST;
    struct stat info;
    if (file >= 0 && fstat(file, &info) == 0 && info.st_size > (off_t)sizeof(struct j_ring)) {
        size_t bytes = (size_t)info.st_size, size = bytes - sizeof(struct j_ring);
        void *memory = size & (size - 1) ? NULL : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | populate, file, 0);
        more = memory != MAP_FAILED;
        if (memory && more) {
            madvise(memory, bytes, MADV_DONTFORK);
            j->writers[index].size = size;
            store(&j->writers[index].shared, memory);
            add(&j->control->rings_added, 1);
        }
    }
    if (file >= 0)
        close(file);
    close(folder);
    return more;
}

/* A ring is free once its owner has ended. Asking the kernel needs no hook at
 * thread exit, and so nothing that a dlclose could leave dangling. */
static bool is_alive(const struct journal *j, pid_t thread) { return syscall(SYS_tgkill, j->pid, thread, 0) == 0 || errno != ESRCH; }

static bool take(struct journal *j, struct writer *w, pid_t thread) {
    uint64_t owner = load(&w->shared->owner);
    pid_t ours = (pid_t)(w->thread >> J_THREAD_SHIFT); /* still right after a stray write to owner */
    if (owner >> 32 == j->image ? is_alive(j, (pid_t)owner) : ours && is_alive(j, ours))
        return false;
    uint64_t head = load(&w->shared->head);
    if (!possible(w, load(&w->shared->tail), head) || !replace(&w->shared->owner, owner, (uint64_t)j->image << 32 | (uint32_t)thread))
        return false;
    (void)exchange(&w->busy, 0); /* pairs with the last owner's release */
    w->head = head;
    w->room = 0;
    w->thread = (uint64_t)thread << J_THREAD_SHIFT;
    w->attention = &j->control->attention;
    w->serial = j->table->serial;
    w->clock = (uint8_t)j->table->clock;
    w->sync_level = (uint8_t)j->table->sync_level;
    w->journal = j;
    return true;
}

static struct writer *claim(struct journal *j, size_t first, size_t end, pid_t thread) {
    for (size_t index = first; index < end; index++) {
        struct writer *w = &j->writers[index];
        if (!w->shared && !map_ring(j, index))
            break;
        if (w->shared && take(j, w, thread))
            return w;
    }
    return NULL;
}

/* Returns NULL if the thread has to use the common ring. */
struct writer *hl_own_writer(struct journal *j) {
    struct writer *w = hl_writer;
    if (likely(w->journal == j))
        return w;
    const uint32_t retry_every = 4096;
    if (w == &refused && add(&j->common_writes, 1) % retry_every != 0)
        return NULL;
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    if ((w = hl_writer)->journal != j) { /* a signal handler may have been quicker */
        w = claim(j, hl_logs_seldom ? FIRST_SMALL_RING : 0, J_FIRST_COMMON_RING, hl_thread_id());
        hl_writer = w ? w : &refused;
        if (w && hl_catches_signals())
            hl_give_signal_stack(&w->signal_stack, SIGNAL_STACK_BYTES);
    }
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    /* The drain finds a ring by its file, which a clean-up may remove. So wait until
     * the drain has mapped the process's first ring. */
    if (w && !exchange(&j->has_ring, 1) && j->table->block)
        hl_sync(j, false);
    else if (w && load(&w->shared->head) == 0)
        hl_ring_doorbell(j);
    return w;
}

/* Only under common_lock. */
struct writer *hl_common_writer(struct journal *j) {
    if (!j->common) /* the main thread's id stands for "as long as the process lives" */
        j->common = claim(j, J_FIRST_COMMON_RING, J_MAX_RINGS, j->pid);
    if (j->common)
        j->common->thread = (uint64_t)hl_thread_id() << J_THREAD_SHIFT;
    return j->common;
}

bool hl_make_room(struct writer *w, size_t bytes) {
    /* Pairs with the drain's store of tail: only what it has written out is overwritten. */
    uint64_t tail = load(&w->shared->tail);
    if (!possible(w, tail, w->head)) {
        store(&w->shared->head, w->head); /* after a stray write, each side restores its own cursor */
        return false;
    }
    uint8_t *data = (uint8_t *)(w->shared + 1);
    size_t used = (uint32_t)(w->head - tail), to_end = w->size - (w->head & (w->size - 1));
    if (to_end < bytes && used + to_end + bytes <= w->size) {
        uint64_t padding = (uint64_t)J_SITE_PADDING << J_SITE_SHIFT;
        memcpy(data + w->size - to_end, &padding, sizeof padding);
        w->head += to_end;
        used += to_end;
        to_end = w->size;
    }
    w->cursor = data + w->size - to_end;
    /* Coming back after a quarter of the ring wakes the drain before it is full. */
    w->room = least(least(to_end, w->size - used), bytes > w->size / 4 ? bytes : w->size / 4);
    if (used > w->size / 4 && w->room >= bytes)
        hl_ring_doorbell(w->journal);
    return w->room >= bytes;
}

/* Without this, each load and unload of a plugin would use up rings. */
void hl_release_rings(struct journal *j) {
    struct interruptions held;
    hl_hold_interruptions(&held);
    if (hl_writer->journal == j && !hl_writer->busy) {
        hl_writer->thread = 0;
        store(&hl_writer->shared->owner, 0);
        hl_writer = &unasked;
    }
    hl_lock(&j->common_lock);
    if (j->common) {
        j->common->thread = 0;
        store(&j->common->shared->owner, 0);
    }
    j->common = NULL;
    hl_unlock(&j->common_lock);
    hl_allow_interruptions(&held);
}

/* Call it only once no thread can run this copy's code. A thread that still lives keeps its signal stack. */
void hl_unmap_rings(struct journal *j) {
    for (struct writer *w = j->writers; w < j->writers + J_MAX_RINGS; w++) {
        pid_t thread = (pid_t)(w->thread >> J_THREAD_SHIFT);
        if (w->signal_stack && thread && !is_alive(j, thread))
            hl_unmap_stack(w->signal_stack, SIGNAL_STACK_BYTES);
        if (thread)
            replace(&w->shared->owner, (uint64_t)j->image << 32 | (uint32_t)thread, 0);
        if (w->shared)
            munmap(w->shared, sizeof *w->shared + w->size);
    }
    hl_writer = &unasked;
}
