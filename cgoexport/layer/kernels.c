/* Waits for a GPU. Asking a device which kernel runs would take an event for each launch. So
 * this only keeps the names of those that were launched, until a wait shows that they have finished. */
#include "layer.h"

#include <pthread.h>

enum { MOST_KERNELS = 6, KERNEL_NAME_BYTES = 40 };

static struct launched {
    struct queue queue;
    uint64_t number; /* of its last launch */
    char name[KERNEL_NAME_BYTES];
} kernels[MOST_KERNELS];
static size_t kernel_count;
/* unlisted stands for all that found no room. */
static struct launched unlisted;
static uint64_t launches;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static __thread struct {
    struct j_calls *calls;
    uint64_t launches; /* when the wait began */
} waiting;

bool hl_watches_hangs(void) {
    static int answer;
    char text[1];
    if (!load(&answer))
        store(&answer, hl_setting(J_HANG_VAR, text, sizeof text) ? 1 : -1);
    return load(&answer) > 0;
}

static bool covers(struct queue whole, struct queue part) { return whole.owner == part.owner && (whole.id == EVERY_QUEUE || whole.id == part.id); }

void hl_note_launch(struct queue queue, const char *kernel, size_t length) {
    struct launched next = {queue, 0, ""}, *k = kernels;
    memcpy(next.name, kernel, least(length, sizeof next.name - 1));
    pthread_mutex_lock(&lock);
    next.number = ++launches;
    while (k < kernels + kernel_count && !(covers(k->queue, queue) && strcmp(k->name, next.name) == 0))
        k++;
    if (k < kernels + MOST_KERNELS) {
        kernel_count += k == kernels + kernel_count;
        *k = next;
    } else {
        next.queue.id = !unlisted.number || covers(queue, unlisted.queue) ? queue.id : EVERY_QUEUE;
        unlisted = next;
    }
    pthread_mutex_unlock(&lock);
}

/* A queue may wait for an event of another, so the list has those of all queues. */
static void list_kernels(char *text) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < kernel_count; i++)
        text = stpcpy(i ? stpcpy(text, ",") : text, kernels[i].name);
    strcpy(text, !unlisted.number ? "" : kernel_count ? ",..." : "...");
    waiting.launches = launches;
    pthread_mutex_unlock(&lock);
}

void hl_begin_gpu_wait(const char *channel, const char *call, struct place place) {
    char names[MOST_KERNELS * KERNEL_NAME_BYTES + sizeof ",..."], text[CALLER_TEXT_BYTES];
    list_kernels(names);
    const hpclog_field fields[] = {hpclog_str(J_CALL_KEY, call), hpclog_str(J_KERNELS_KEY, names), hpclog_int(J_DURATION_KEY, 0)};
    struct statement s = {.channel = channel, .level = J_LEVEL_DEBUG, .kind = J_RECORD_CALL, .text = call, .literal = true, .fields = fields, .field_count = count_of(fields)};
    const struct journal *j = hl_journal(false);
    struct caller *c = hl_caller(call + 2, hl_key_of(place)); /* the call's own records have the first two addresses */
    if (j && j->table && !hl_is_defined(c, j->table->serial))
        hl_locate(&s, place, text);
    waiting.calls = c ? hl_show_call(&c->site, &s) : NULL;
}

static bool has_finished(const struct launched *k, const struct queue *emptied) { return k->number <= waiting.launches && covers(*emptied, k->queue); }

void hl_end_gpu_wait(const struct queue *emptied) {
    if (waiting.calls)
        hl_leave_call(waiting.calls);
    waiting.calls = NULL;
    if (!emptied)
        return;
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    for (size_t i = 0; i < kernel_count; i++)
        if (!has_finished(&kernels[i], emptied))
            kernels[kept++] = kernels[i];
    kernel_count = kept;
    if (has_finished(&unlisted, emptied))
        unlisted.number = 0;
    pthread_mutex_unlock(&lock);
}
