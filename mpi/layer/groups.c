/* Communicators, windows, files and persistent collectives. All members of one compute the same
 * id for it without communicating, from its parent's id, the call that made it, and its members. */
#include "mpi_layer.h"

#include <pthread.h>
#include <stdio.h>

struct group hl_world = {.id = 1, .used = true, .name = {sizeof "world" - 1, "world"}};

/* Readers take no lock: a group is never freed, only marked unused and reused. */
enum { BUCKETS = 1024 };
static struct group *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t mix(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static struct group **bucket(word handle) { return &buckets[mix(1, handle) % BUCKETS]; }

struct group *hl_mpi_find_group(enum kind kind, word handle) {
    for (struct group *g = load(bucket(handle)); g; g = g->next)
        if (load(&g->used) && g->handle == handle && g->kind == kind)
            return g;
    return NULL;
}

void hl_mpi_each_group(void (*visit)(struct group *, word), word context) {
    visit(&hl_world, context);
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct group *g = load(&buckets[i]); g; g = g->next)
            if (load(&g->used))
                visit(g, context);
}

static struct group *insert(struct group made) {
    pthread_mutex_lock(&lock);
    struct group *g = *bucket(made.handle);
    while (g && load(&g->used))
        g = g->next;
    bool fresh = !g;
    if (g || (g = calloc(1, sizeof *g))) {
        made.next = fresh ? *bucket(made.handle) : g->next;
        *g = made;
        store(&g->used, true);
        if (fresh)
            store(bucket(made.handle), g);
    }
    pthread_mutex_unlock(&lock);
    return g;
}

void hl_mpi_add_self(void) {
    struct group self = {.handle = (word)MPI_COMM_SELF, .id = 2, .size = 1, .peer_count = 1, .members = &hl_world.rank,
                         .name = {sizeof "self" - 1, "self"}};
    insert(self);
}

/* Fills members with the group's world ranks, frees the group, and returns a hash of the ranks. */
static uint64_t translate(MPI_Group group, int count, int *members) {
    MPI_Group world = hl_mpi_world_group();
    int *ranks = malloc(sizeof *ranks * (size_t)count);
    uint64_t hash = 1;
    for (int i = 0; i < count; i++)
        members[i] = MPI_UNDEFINED;
    for (int i = 0; ranks && i < count; i++)
        ranks[i] = i;
    if (ranks && world != MPI_GROUP_NULL)
        PMPI(Group_translate_ranks)(group, count, ranks, world, members);
    for (int i = 0; i < count; i++)
        hash = mix(hash, (uint64_t)(members[i] = members[i] == MPI_UNDEFINED ? UNKNOWN : members[i]));
    free(ranks);
    if (world != MPI_GROUP_NULL)
        PMPI(Group_free)(&world);
    PMPI(Group_free)(&group);
    return hash;
}

/* Returns a hash that is the same on both sides of an intercommunicator. */
static uint64_t ask_members(struct group *g) {
    MPI_Comm comm = (MPI_Comm)g->handle;
    MPI_Group group;
    int inter, local, remote = 0;
    PMPI(Comm_test_inter)(comm, &inter);
    PMPI(Comm_rank)(comm, &g->rank);
    PMPI(Comm_size)(comm, &local);
    if ((g->inter = inter))
        PMPI(Comm_remote_size)(comm, &remote);
    g->size = local + remote;
    g->peer_count = inter ? remote : local;
    if (!(g->members = malloc(sizeof *g->members * (size_t)g->size)))
        return 0;
    PMPI(Comm_group)(comm, &group);
    uint64_t hash = translate(group, local, g->members + remote);
    if (inter) {
        PMPI(Comm_remote_group)(comm, &group);
        hash += translate(group, remote, g->members);
    }
    return hash;
}

/* Counts how often key has come before. This stands in for the parent's
 * count of collectives, in calls that are not collective over one parent. */
static uint64_t occurrence(uint64_t key) {
    static struct seen {
        uint64_t key, count;
        struct seen *next;
    } *seen[BUCKETS];
    pthread_mutex_lock(&lock);
    struct seen *s = seen[key % BUCKETS];
    while (s && s->key != key)
        s = s->next;
    if (!s && (s = malloc(sizeof *s))) {
        *s = (struct seen){key, 0, seen[key % BUCKETS]};
        seen[key % BUCKETS] = s;
    }
    uint64_t count = s ? s->count++ : 0;
    pthread_mutex_unlock(&lock);
    return count;
}

/* Threads that make communicators at the same time tell them apart by a tag, so the tag is part of the id. */
static uint64_t tag_hash(const struct call *c) {
    size_t length = 0;
    const char *string = c->f->string_tag ? hl_mpi_string(c, c->f->string_tag, &length) : "";
    uint64_t hash = c->f->tag ? (uint64_t)hl_mpi_integer(c, c->f->tag) : 0;
    for (size_t i = 0; i < length; i++)
        hash = mix(hash, (uint8_t)string[i]);
    return hash;
}

struct group *hl_mpi_add_group(const struct call *c, word handle) {
    const struct function *f = c->f;
    const struct group *parent = c->group;
    const bool joins = f->special == JOIN || f->special == PARENT;
    struct group *known = hl_mpi_find_group(f->made_kind, handle);
    if (known && f->special == PARENT) /* MPI_Comm_get_parent returns the same communicator each time */
        return known;
    if (known) /* the handle was freed by a call that we did not see */
        hl_mpi_remove_group(known);
    if (!parent && !joins)
        return NULL;
    struct group g = {.handle = handle, .kind = f->made_kind, .made_by = f, .made_at = c->address, .follows = f->made_kind == COMMUNICATOR && parent && parent->follows};
    uint64_t members = 0;
    if (f->same_members) { /* copy the parent's: after Comm_idup, the new communicator cannot be queried yet */
        g.inter = parent->inter, g.rank = parent->rank, g.size = parent->size, g.peer_count = parent->peer_count;
        size_t bytes = sizeof *g.members * (size_t)g.size;
        if (parent->members && (g.members = malloc(bytes)))
            memcpy(g.members, parent->members, bytes);
        members = parent->size == 1 ? (uint64_t)hl_world.rank : 0; /* each rank has its own "self" */
    } else {
        members = ask_members(&g);
    }
    uint64_t key = mix(mix(joins ? 3 : parent->id, tag_hash(c)), members);
    g.id = mix(key, f->collective && !joins ? c->seq : occurrence(key));
    g.name.length = (uint32_t)snprintf(g.name.text, sizeof g.name.text, "%c%012llx", "cwfp"[g.kind], (unsigned long long)(g.id >> 16));
    if (f->path)
        hl_mpi_name_group(&g, c, f->path);
    if (c->traced && g.kind != REQUEST) /* a window or a file takes a communicator too */
        hl_mpi_handle_made(GROUPS, handle, f->name.text, c->address);
    return insert(g);
}

/* at is the position of the call's string. */
void hl_mpi_name_group(struct group *g, const struct call *c, uint8_t at) {
    size_t length;
    const char *title = hl_mpi_string(c, at, &length);
    pthread_mutex_lock(&lock);
    free(g->title);
    g->title = strndup(title, length);
    pthread_mutex_unlock(&lock);
    store(&g->told, 0);
}

static void tell_members(const struct group *g, const char *members) {
    char title[256];
    pthread_mutex_lock(&lock);
    snprintf(title, sizeof title, "%s", g->title ?: "");
    pthread_mutex_unlock(&lock);
    const hpclog_field fields[] = {hpclog_str(J_COMM_KEY, g->name.text), hpclog_str(J_MEMBERS_KEY, members),
                                   hpclog_str(J_OF_KEY, g->made_by->name.text), hpclog_str(J_NAME_KEY, title)};
    hl_log_at(buckets, hl_place(g->made_at),
              (struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .text = "communicator", .literal = true, .level = J_LEVEL_DEBUG,
                                 .kind = J_RECORD_GROUP, .fields = fields, .field_count = count_of(fields)});
}

void hl_mpi_remove_group(struct group *g) {
    if (g->id <= 2)
        return; /* freeing world or self is an error, which MPI reports */
    if (g->kind != REQUEST)
        hl_mpi_handle_freed(GROUPS, g->handle);
    const hpclog_field name = hpclog_str(J_COMM_KEY, g->name.text);
    if (g->told)
        hl_record(NULL, &(struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .text = "", .literal = true, .level = J_LEVEL_DEBUG,
                                            .kind = J_RECORD_GROUP_FREED, .fields = &name, .field_count = 1});
    free(g->members), free(g->title);
    g->members = NULL, g->title = NULL;
    g->id = 0;
    store(&g->used, false);
}

/* Logs the members as runs of world ranks, such as 0-3,8. */
void hl_mpi_tell_group(struct group *g, uint32_t serial) {
    store(&g->told, serial);
    char *text = g->id > 2 ? malloc(12 * (size_t)g->size + 1) : NULL, *end = text;
    for (int first = 0, last; text && first < g->size; first = last + 1) {
        for (last = g->members ? first : g->size - 1; last + 1 < g->size && g->members[last + 1] == g->members[last] + 1;)
            last++;
        int from = g->members ? g->members[first] : 0;
        if (from >= 0)
            end += sprintf(end, last > first ? ",%d-%d" : ",%d", from, from + last - first);
    }
    if (end != text)
        tell_members(g, text + 1);
    free(text);
}
