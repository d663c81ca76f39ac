/* Numbering messages. MPI keeps those with one communicator, sender, receiver and tag in order, so the nth send
 * there matches the nth receive. With that number a reader can pair them from any stretch of two ranks' logs. */
#include "mpi_layer.h"

/* After a call that was not logged, has failed or was cancelled, the counts may be off, and messages get no number. */
bool hl_mpi_missed_calls, hl_mpi_lost_count;

/* A route keeps its entry. Those that find none have no numbers, as when a program has a new tag for each step. */
enum { ROUTES = 1 << 14, PROBES = 8 };
static struct route {
    uint64_t key, count;
} routes[ROUTES];

static uint64_t next_number(uint64_t key) {
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct route *r = &routes[((key >> 40) + probe) % ROUTES];
        if (likely(load(&r->key) == key) || replace(&r->key, 0, key) || load(&r->key) == key)
            return add(&r->count, 1);
    }
    return 0;
}

static void number_message(const struct call *c, int direction) {
    struct {
        int64_t peer, tag;
    } route;
    memcpy(&route, c->routes[direction], sizeof route);
    if (route.peer == NOBODY || route.peer == UNKNOWN || !c->group)
        return;
    /* Nobody knows yet which message a wildcard takes, or how often a persistent request starts. */
    if (unlikely(route.peer == ANY || route.tag == ANY || c->f->persistent))
        c->group->uncounted[direction] = true;
    if (unlikely(c->group->uncounted[direction] | hl_mpi_missed_calls | hl_mpi_lost_count))
        return;
    const uint64_t odd = 0x9e3779b97f4a7c15, key = (c->group->id * odd ^ ((uint64_t)route.peer << 33 | (uint64_t)route.tag << 1 | (uint64_t)direction)) * odd;
    memcpy(c->routes[direction] + sizeof route, &(uint64_t){next_number(key)}, 8);
}

void hl_mpi_count_messages(const struct call *c) {
    if (c->f->sends)
        number_message(c, OUT);
    if (c->f->receives)
        number_message(c, IN);
}
