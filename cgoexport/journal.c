/* Joining the process's journal, and leaving it at fork and exit. */
#include "internal.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

/* What sites watch while there is no journal. A Go host's log.Start finds the
 * word by its section and changes it. */
uint32_t hl_quiet_epoch __attribute__((section("hpclog_epoch"))) = 1u << 31;
uint32_t hl_setup_lock, hl_finalized;
uint64_t hl_rank;

static struct journal *current;
static uint32_t quiet_at;           /* the epoch at which no journal was wanted */
static const void *last_table;      /* outlives a fork, unlike *current */
static struct journal without_memory;

struct journal *hl_current(void) {
    struct journal *j = load(&current);
    return j && j->pid && !(j->table && load(&j->table->retired)) ? j : NULL;
}

static void publish_rank(struct journal *j) {
    uint64_t rank = load(&hl_rank);
    if (rank) {
        store(&j->control->rank, (int32_t)rank);
        store(&j->control->size, (int32_t)(rank >> 32) & INT32_MAX);
        store(&j->control->rank_set, J_MARKER);
    }
}

static void note_finalized(struct j_control *c) {
    if (hl_can_be_unloaded())
        replace(&c->finalized_by, 0, J_FINALIZED_BY_UNLOAD);
    else
        store(&c->finalized_by, J_FINALIZED_BY_EXIT);
    if (load(&c->writers) == 0 && load(&c->finalized_by) == J_FINALIZED_BY_EXIT)
        store(&c->exited, J_MARKER);
}

static void join(struct journal *j) {
    struct j_control *c = j->control;
    uintptr_t mixed = getauxval(AT_ENTRY) ^ getauxval(AT_RANDOM);
    j->image = (uint32_t)(mixed ^ mixed >> 32) | 1;
    if (exchange(&c->image, j->image) != j->image) {
        store(&c->writers, 0); /* the copies that were counted ended with the program before the exec */
        store(&c->finalized_by, 0);
    }
    if (!load(&hl_finalized))
        add(&c->writers, 1);
    store(&c->exited, 0);
    if (load(&hl_finalized))
        note_finalized(c);
    publish_rank(j);
    j->next_definition = J_DEFINITIONS_START;
}

static const char *start_drain(struct journal *j, char *detail, size_t size) {
    const char *failure = hl_ended_early;
    for (int tries = 0; failure == hl_ended_early && tries < J_START_TRIES; tries++) /* it may have been killed */
        if (!(failure = hl_ensure_drain(j, -1, tries > 0, detail, size)))
            failure = hl_await_table(j);
    return failure;
}

static void connect_drain(struct journal *j, int error) {
    char detail[256] = "";
    const char *failure = NULL;
    const bool said = secure_getenv(J_NO_DRAIN_VAR);
    if (getauxval(AT_SECURE)) {
        failure = "the program has privileges that its user does not";
    } else if (error) {
        failure = "no journal in /dev/shm or /tmp: ";
        snprintf(detail, sizeof detail, "%s", hl_describe_error(error));
    } else if (j->control->version != J_VERSION && j->control->guard == J_MARKER) {
        failure = "the process has a journal of another release of hpclog: ";
        snprintf(detail, sizeof detail, "it has version %u, and this libhpclog " HPCLOG_VERSION " writes version %d (use one release for all)",
                 j->control->version, J_VERSION);
    } else if (said) {
        failure = "hpclog run has waited for one in vain";
    } else {
        join(j);
        failure = start_drain(j, detail, sizeof detail);
    }
    if (!failure) {
        hl_sync(j, false); /* the drain learns of an exec or a rank before the rules are read */
        hl_repeat_configuration(j);
        return;
    }
    if (j->control)
        hl_abandon(j);
    if (!said)
        hl_say("no drain: %s%s; warnings and above go to stderr", failure, detail);
}

/* Whether an entry of the environment says nothing of what to log, and so needs no drain. */
static bool is_passive(const char *name) {
    static const char *const starts[] = {J_JOURNAL_DIR_VAR "=", J_DRAIN_VAR "=", J_SIGNALS_VAR "=", J_INSTALL_VARIABLES};
    for (size_t i = 0; i < count_of(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* A misspelled variable counts too, so that a drain starts and points it out. */
static bool any_setting(void) {
    char text[1], name[64];
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "HPCLOG_", 7) != 0 || is_passive(*entry))
            continue;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (hl_setting(name, text, sizeof text))
            return true;
    }
    return hl_setting(J_ARRAY_FIRE_VAR, text, sizeof text) || hl_catches_signals() || hl_is_configured();
}

static struct journal *attach(bool needed) {
    if (current && current->pid)
        hl_await_retirement(current);
    uint32_t epoch = load(&hl_quiet_epoch);
    struct journal *j = hl_map_private(sizeof *j);
    if (j)
        madvise(j, sizeof *j, MADV_WIPEONFORK); /* for forks that run no handler */
    else
        j = &without_memory;

    needed = needed || any_setting();
    char name[NAME_BYTES];
    hl_name_journal(name);
    int error = j == &without_memory ? ENOMEM : getauxval(AT_SECURE) ? EPERM : hl_find_journal(j, name, needed);
    if (error && !needed) {
        if (j != &without_memory)
            munmap(j, sizeof *j);
        store(&quiet_at, epoch);
        return NULL;
    }
    j->pid = getpid();
    connect_drain(j, error);

    /* Every site looks again: those that watch the quiet epoch, and after a
     * fork those that watch the parent's table. */
    if (last_table && current && !current->pid)
        mmap((void *)last_table, sizeof *j->table, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    last_table = j->table;
    store(&current, j);
    add(&hl_quiet_epoch, 2);
    return j;
}

bool hl_has_journal(void) {
    if (hl_current())
        return true;
    char name[NAME_BYTES];
    hl_name_journal(name);
    struct journal *j = hl_map_private(sizeof *j);
    bool found = j && hl_find_journal(j, name, false) == 0;
    if (found)
        munmap(j->control, J_CONTROL_LIMIT);
    if (j)
        munmap(j, sizeof *j);
    return found;
}

struct journal *hl_journal(bool needed) {
    struct journal *j = hl_current();
    if (likely(j) || (!needed && load(&quiet_at) == load(&hl_quiet_epoch)))
        return j;
    struct interruptions held;
    hl_hold_interruptions(&held);
    hl_lock(&hl_setup_lock);
    if (!(j = hl_current()))
        j = attach(needed);
    hl_unlock(&hl_setup_lock);
    hl_allow_interruptions(&held);
    return j;
}

void hpclog_flush(void) {
    int saved_errno = errno;
    struct journal *j = hl_current();
    if (j && j->control)
        hl_sync(j, true);
    errno = saved_errno;
}

void hpclog_set_rank(int rank, int size) {
    int saved_errno = errno;
    hpclog_flush(); /* earlier records keep the earlier rank */
    store(&hl_rank, 1ull << 63 | (uint64_t)(size < 0 ? 0 : size) << 32 | (uint64_t)(rank < 0 ? 0 : rank));
    struct journal *j = hl_journal(false);
    if (j && j->control) {
        publish_rank(j);
        hl_sync(j, false);
    }
    errno = saved_errno;
}

const char *hpclog_version(void) { return HPCLOG_VERSION; }

static void forget_parent(void) {
    hl_own_signals();
    if (current && current->pid) /* kernels before 4.14 do not wipe it */
        memset(current, 0, sizeof *current);
}

__attribute__((constructor(101))) static void initialize(void) {
    int saved_errno = errno;
    pthread_atfork(NULL, NULL, forget_parent);
    errno = saved_errno;
}

static void report_undrained(struct journal *j) {
    uint64_t waiting = 0, dropped = load(&j->control->dropped) - load(&j->table->drops_reported);
    for (size_t i = 0; i < J_MAX_RINGS; i++) {
        const struct j_ring *ring = load(&j->writers[i].shared);
        if (ring)
            waiting += (load(&ring->head) - load(&ring->tail)) / J_RECORD_UNIT;
    }
    hl_say("the drain does not answer: %llu records dropped, %llu wait in %s for it or for hpclog recover",
           (unsigned long long)dropped, (unsigned long long)waiting, j->path);
}

/* Unmaps the journal, or each load and unload of a plugin would use up address
 * space. If a later destructor logs, it attaches anew. */
static void detach(struct journal *j) {
    store(&current, NULL);
    if (j->control) {
        hl_unmap_rings(j);
        munmap(j->control, J_CONTROL_LIMIT);
    }
    munmap(j, sizeof *j);
}

/* For on_exit. A script around the program may keep its status to itself. */
void hpclog_private_exited(int status, void *unused) {
    (void)unused;
    struct journal *j = hl_current();
    if (j && j->control)
        store(&j->control->exit_status, (uint32_t)status & 0xff);
}

/* Runs at exit, and at dlclose of a library that holds this copy. From then on,
 * each logging call waits until its record is written. */
__attribute__((destructor(101))) static void finalize(void) {
    int saved_errno = errno;
    hpclog_private_exiting();
    if (hl_is_being_unloaded())
        hl_release_contexts();
    store(&hl_finalized, 1);
    struct journal *j = hl_current();
    if (j && j->control) {
        hl_release_rings(j);
        add(&j->control->writers, (uint32_t)-1);
        note_finalized(j->control);
        if (!hl_sync(j, true))
            report_undrained(j);
    } else if (j && load(&j->unwritten)) {
        hl_say("up to %llu records below warn were lost, since there was no drain", (unsigned long long)load(&j->unwritten));
    }
    if (hl_can_be_unloaded())
        hl_release_signals();
    if (j && j != &without_memory && hl_is_being_unloaded())
        detach(j);
    errno = saved_errno;
}
