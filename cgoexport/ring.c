/* Rings: making them, and who owns which. */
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
bool hl_logs_seldom, hl_keeps_rings;

__thread hpclog_ring_ *hpclog_rings_[2] __attribute__((used, tls_model("initial-exec"))) = {&unasked.view, &unasked.view};
extern __thread hpclog_ring_ *hl_rings[2] __attribute__((alias("hpclog_rings_")));

/* Returns 0 if the process may not have that ring. Adds what it takes from the budget to *charge. */
static size_t size_of_ring(struct journal *j, int folder, size_t index, bool large, uint32_t *charge) {
    const struct j_table *t = j->table;
    if (index >= J_MAX_RINGS) { /* a thread can do without a flight ring, so the others come first */
        size_t bytes = (size_t)1 << t->flight_shift, earlier = (index - J_MAX_RINGS) * bytes;
        bool allowed = t->flight_shift && earlier < J_FLIGHT_BUDGET_BYTES;
        return allowed && hl_room(folder) >= (int64_t)bytes + t->budget_kib * 1024ll ? bytes : 0;
    }
    if (index >= J_FIRST_COMMON_RING)
        return hl_room(folder) >= t->common_bytes ? t->common_bytes : 0;
    uint32_t bytes = t->ring_bytes, taken = load(&j->control->ring_kib);
    if (large && taken >= t->budget_kib / 2)
        return 0;
    if (!large)
        bytes /= taken >= t->budget_kib / 4 * 3 ? J_TINY_RING_DIVISOR : J_SMALL_RING_DIVISOR;
    bytes = bytes > J_MIN_RING_BYTES ? bytes : J_MIN_RING_BYTES;
    *charge = bytes >> 10;
    return add(&j->control->ring_kib, *charge) <= t->budget_kib && hl_room(folder) >= (int64_t)bytes + t->common_bytes ? bytes : 0;
}

static int create_ring(struct journal *j, int folder, const char *name, size_t index, bool large) {
    uint32_t charge = 0;
    size_t bytes = size_of_ring(j, folder, index, large, &charge);
    int file = -1, error = ENOSPC;
    if (bytes) {
        file = hl_open(folder, name, O_RDWR | O_CREAT | O_EXCL);
        error = file < 0 ? errno : hl_allocate(file, sizeof(struct j_ring) + bytes);
    }
    if (!error)
        return file;
    add(&j->control->ring_kib, -charge);
    if (file >= 0) {
        unlinkat(folder, name, 0);
        close(file);
    }
    errno = error;
    return -1;
}

/* Returns false if no ring can be had from this index up. */
static bool map_ring(struct journal *j, size_t index, bool large) {
    char name[16];
    snprintf(name, sizeof name, "%s.%u", index < J_MAX_RINGS ? "ring" : "flight", (unsigned)(index % J_MAX_RINGS));
    int folder = hl_open_folder(j);
    if (folder < 0)
        return false;
    int file = hl_open(folder, name, O_RDWR);
    if (file < 0)
        file = create_ring(j, folder, name, index, large);
    bool more = file >= 0 || errno == EEXIST;
    struct stat info;
    if (file >= 0 && fstat(file, &info) == 0 && info.st_size > (off_t)sizeof(struct j_ring)) {
        size_t bytes = (size_t)info.st_size, size = bytes - sizeof(struct j_ring);
        int populate = large ? MAP_POPULATE : 0; /* or each page's first record would take microseconds */
        void *memory = size & (size - 1) ? NULL : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | populate, file, 0);
        more = memory != MAP_FAILED;
        if (memory && more) {
            madvise(memory, bytes, MADV_DONTFORK);
            j->writers[index].size = size;
            j->writers[index].overwrites = index >= J_MAX_RINGS;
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
    pid_t ours = (pid_t)(w->view.thread >> J_THREAD_SHIFT); /* still right after a stray write to owner */
    if (owner >> 32 == j->image ? is_alive(j, (pid_t)owner) : ours && is_alive(j, ours))
        return false;
    uint64_t head = load(&w->shared->head);
    if (!hl_is_possible(w, w->overwrites ? head : load(&w->shared->tail), head) ||
        !replace(&w->shared->owner, owner, (uint64_t)j->image << 32 | (uint32_t)thread))
        return false;
    static const uint32_t always = 1;
    (void)exchange(&w->view.busy, 0); /* pairs with the last owner's release */
    w->view.cursor = w->view.limit = (uint8_t *)(w->shared + 1);
    w->view.head = head;
    w->view.shared_head = &w->shared->head;
    w->view.thread = (uint64_t)thread << J_THREAD_SHIFT;
    w->view.attention = w->overwrites ? &j->table->retired : j->table->sync_level < J_LEVEL_WARN ? &always : &j->control->attention;
    w->view.serial = j->table->serial;
    w->clock = (uint8_t)j->table->clock;
    w->may_grow = !w->overwrites && w->size < j->table->ring_bytes && !hl_logs_seldom;
    w->was_crowded = false;
    w->journal = j;
    return true;
}

static struct writer *claim(struct journal *j, size_t first, size_t end, bool large, pid_t thread) {
    for (size_t index = first; index < end; index++) {
        struct writer *w = &j->writers[index];
        if (!w->shared && !map_ring(j, index, large))
            break;
        if (w->shared && (!large || w->size >= j->table->ring_bytes) && take(j, w, thread))
            return w;
    }
    return NULL;
}

/* The drain finds a ring by its file, which a clean-up may remove. So wait
 * until the drain has mapped the process's first ring of each kind. */
static void show_to_drain(struct journal *j, const struct writer *w) {
    if (!exchange(&j->has_ring[w->overwrites], 1) && j->table->block)
        hl_sync(j, false);
    else if (load(&w->shared->head) == 0)
        hl_ring_doorbell(j);
}

/* Making a large ring takes up to a millisecond, and most threads log little. So
 * only the first begins with one, and the others move to one when they fill theirs. */
static struct writer *first_ring(struct journal *j) {
    const pid_t thread = hl_thread_id();
    if (hl_logs_seldom)
        return claim(j, FIRST_SMALL_RING, J_FIRST_COMMON_RING, false, thread);
    struct writer *w = load(&hl_keeps_rings) || !load(&j->has_ring[DRAINED]) ? claim(j, 0, J_FIRST_COMMON_RING, true, thread) : NULL;
    return w ? w : claim(j, 0, J_FIRST_COMMON_RING, false, thread);
}

/* The small ring stays the thread's own, since a statement that a signal has interrupted may still use it. */
static struct writer *grow(struct journal *j, struct writer *small) {
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    struct writer *large = exchange(&small->may_grow, false) ? claim(j, 0, J_FIRST_COMMON_RING, true, hl_thread_id()) : NULL;
    for (unsigned ring = DRAINED; large && ring <= FLIGHT; ring++)
        if (hl_writer(ring) == small)
            hl_rings[ring] = &large->view;
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    if (large)
        show_to_drain(j, large);
    return hl_writer(DRAINED);
}

/* Returns NULL if the thread has to use the common ring. */
struct writer *hl_own_writer(struct journal *j) {
    struct writer *w = hl_writer(DRAINED);
    if (likely(w->journal == j))
        return unlikely(w->may_grow && w->was_crowded && !load(&hl_keeps_rings)) ? grow(j, w) : w;
    const uint32_t retry_every = 4096;
    if (w == &refused && add(&j->common_writes, 1) % retry_every != 0)
        return NULL;
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    if ((w = hl_writer(DRAINED))->journal != j) { /* a signal handler may have been quicker */
        w = first_ring(j);
        hl_rings[DRAINED] = w ? &w->view : &refused.view;
        hl_rings[FLIGHT] = &unasked.view;
        if (w && hl_catches_signals())
            hl_give_signal_stack(&w->signal_stack, SIGNAL_STACK_BYTES);
    }
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    if (w)
        show_to_drain(j, w);
    return w;
}

/* The thread gets its other ring first, which it will need if it crashes. Without
 * a flight ring it writes to that one, and the drain records for it. */
struct writer *hl_flight_writer(struct journal *j) {
    struct writer *drained = hl_own_writer(j), *w = NULL;
    if (drained && hl_writer(FLIGHT)->journal != j) {
        struct interruptions held;
        hl_hold_interruptions(&held);
        hl_lock(&hl_setup_lock);
        if (hl_writer(FLIGHT)->journal != j) {
            w = hl_logs_seldom ? NULL : claim(j, J_MAX_RINGS, count_of(j->writers), false, hl_thread_id());
            hl_rings[FLIGHT] = w ? &w->view : &drained->view;
        }
        hl_unlock(&hl_setup_lock);
        hl_allow_interruptions(&held);
        if (w)
            show_to_drain(j, w);
    }
    return drained && hl_writer(FLIGHT)->overwrites ? hl_writer(FLIGHT) : NULL;
}

/* Only under common_lock. */
struct writer *hl_common_writer(struct journal *j) {
    if (!j->common) /* the main thread's id stands for "as long as the process lives" */
        j->common = claim(j, J_FIRST_COMMON_RING, J_MAX_RINGS, false, j->pid);
    if (j->common)
        j->common->view.thread = (uint64_t)hl_thread_id() << J_THREAD_SHIFT;
    return j->common;
}

static void release(struct writer *w) {
    w->view.thread = 0;
    store(&w->shared->owner, 0);
}

/* Without this, each load and unload of a plugin would use up rings. */
void hl_release_rings(struct journal *j) {
    struct interruptions held;
    hl_hold_interruptions(&held);
    if (!hl_rings[DRAINED]->busy && !hl_rings[FLIGHT]->busy) {
        for (unsigned ring = DRAINED; ring <= FLIGHT; ring++) {
            if (hl_writer(ring)->journal == j)
                release(hl_writer(ring));
            hl_rings[ring] = &unasked.view;
        }
    }
    hl_lock(&j->common_lock);
    if (j->common)
        release(j->common);
    j->common = NULL;
    hl_unlock(&j->common_lock);
    hl_allow_interruptions(&held);
}

/* Call it only once no thread can run this copy's code. A thread that still lives keeps its signal stack. */
void hl_unmap_rings(struct journal *j) {
    for (struct writer *w = j->writers; w < j->writers + count_of(j->writers); w++) {
        pid_t thread = (pid_t)(w->view.thread >> J_THREAD_SHIFT);
        if (w->signal_stack && thread && !is_alive(j, thread))
            hl_unmap_stack(w->signal_stack, SIGNAL_STACK_BYTES);
        if (thread)
            replace(&w->shared->owner, (uint64_t)j->image << 32 | (uint32_t)thread, 0);
        if (w->shared)
            munmap(w->shared, sizeof *w->shared + w->size);
    }
    hl_rings[DRAINED] = hl_rings[FLIGHT] = &unasked.view;
}
