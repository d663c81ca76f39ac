/* Who keeps handles alive. When MPI runs out of them, the call that fails is seldom the one that has leaked them, and
 * MPI may end the process without a word. So each time that their number doubles, a record names where most are from. */
#include "mpi_layer.h"

struct origin {
    const char *call;
    uintptr_t address;
};

/* A sample of the live handles. Threads can race for an entry, which at worst spoils one vote. */
struct entry {
    word handle; /* 0 once it is freed */
    struct origin newest, displaced;
};

enum { ENTRIES = 128 };
static struct hoard {
    const char *name;
    int64_t told_at, alive;
} hoards[] = {[GROUPS] = {J_COMMUNICATORS, 512, 0}, [TYPES] = {J_DATATYPES, 1 << 16, 0}, [REQUEST_HANDLES] = {J_OPEN_REQUESTS, 1 << 16, 0}};
static struct entry samples[count_of(hoards)][ENTRIES];

static struct entry *entry_for(enum handles kind, word handle) { return &samples[kind][(handle * 0x9e3779b97f4a7c15 >> 40) % ENTRIES]; }

static struct origin vote_of(const struct entry *e) { return e->handle ? e->newest : e->displaced; }

static void tell(enum handles kind, int64_t alive) {
    struct origin winner = {0};
    int most = 0;
    for (const struct entry *e = samples[kind]; e < samples[kind] + ENTRIES; e++) {
        int votes = 0;
        for (const struct entry *other = e; other < samples[kind] + ENTRIES; other++)
            votes += vote_of(other).address == vote_of(e).address;
        if (votes > most && vote_of(e).call)
            most = votes, winner = vote_of(e);
    }
    if (!winner.call)
        return;
    const hpclog_field fields[] = {hpclog_str(J_HANDLES_KEY, hoards[kind].name), hpclog_int(J_COUNT_KEY, alive), hpclog_str(J_OF_KEY, winner.call)};
    hl_log_at(NULL, hl_place(winner.address),
              (struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .kind = J_RECORD_HOARD, .level = J_LEVEL_INFO,
                                 .text = "many handles are alive", .literal = true, .fields = fields, .field_count = count_of(fields)});
}

void hl_mpi_handle_made(enum handles kind, word handle, const char *call, uintptr_t address) {
    struct entry *e = entry_for(kind, handle);
    if (e->handle && e->handle != handle)
        e->displaced = e->newest;
    e->handle = handle, e->newest = (struct origin){call, address};
    int64_t due = load(&hoards[kind].told_at);
    if (unlikely(add(&hoards[kind].alive, 1) >= due) && replace(&hoards[kind].told_at, due, 2 * due))
        tell(kind, due);
}

void hl_mpi_handle_freed(enum handles kind, word handle) {
    struct entry *e = entry_for(kind, handle);
    if (e->handle == handle)
        e->handle = 0;
    if (load(&hoards[kind].alive) > 0) /* it may be from a call that was not logged */
        add(&hoards[kind].alive, -1);
}
