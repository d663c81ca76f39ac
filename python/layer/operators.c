/* Stands in for the kernels of PyTorch's c10d operators. Each operation of torch.distributed passes one, DDP's own too. */
#include "layouts.h"
#include "torch.h"

/* A kernel that we stand in for. The numbers say which of its arguments is which, or are -1. */
struct hook {
    const void *functor; /* PyTorch's, which tells its kernels apart */
    kernel_function *kernel;
    int8_t arguments, group, data, data_depth, reduction, rank, tag;
    bool blocks; /* it returns when the operation is done, and gives no Work */
};

enum { MOST_HOOKS = 256 };
static struct hook hooks[MOST_HOOKS];
static size_t hook_count;

/* All that decides a call's record, but for its size and its number. */
struct question {
    int64_t hook;
    const void *group;
    int64_t reduction, type, rank, tag;
};

struct answer {
    int64_t *counter; /* of the group's collectives or of like messages, or NULL */
    int64_t counted_at;
    struct call call;
};

static void *unboxed(const struct torch_value *value) { return value->object->slots.begin->pointer; }

/* Adds up the elements and the bytes of a tensor, or of lists of them. The type is that of the first. */
static void measure(const struct torch_value *data, int depth, int64_t size[2], int64_t *first_type) {
    if (depth > 0) {
        for (const struct torch_value *item = data->list->items.begin; item != data->list->items.end; item++)
            measure(item, depth - 1, size, first_type);
        return;
    }
    int64_t count;
    int32_t type;
    if (python.count_of_tensor(data, &count) || python.type_of_tensor(data, &type))
        return;
    size[0] += count, size[1] += count * python.type_bytes[(uint8_t)type];
    if (*first_type < 0)
        *first_type = type;
}

struct start {
    struct answer answer;
    bool shown;
    enum outcome outcome;
};

static void begin(struct start *s, const struct hook *h, const struct torch_value *given) {
    struct question q = {h - hooks, unboxed(&given[h->group]), -1, -1, -1, 0};
    int64_t size[2] = {0};
    if (h->data >= 0)
        measure(&given[h->data], h->data_depth, size, &q.type);
    if (h->reduction >= 0)
        q.reduction = ((const struct torch_reduction *)unboxed(&given[h->reduction]))->op;
    if (h->rank >= 0)
        q.rank = given[h->rank].integer;
    if (h->tag >= 0)
        q.tag = given[h->tag].integer;
    const int gil = PyGILState_Ensure();
    struct answer *a = &s->answer;
    if ((s->shown = ask(python.calls, &q, sizeof q, a, sizeof *a))) {
        if (h->data >= 0)
            memcpy(a->call.numbers, size, sizeof size);
        if (a->counter)
            a->call.numbers[a->counted_at] = add(a->counter, 1);
        enter_call(&a->call, STARTS);
        PyObject *caller = PyEval_GetFrame();
        if (!caller || file_of(caller) != API_FILE) /* else the program has the Work, and waits when it likes */
            follow_gradients(&a->call);
    }
    PyGILState_Release(gil);
}

/* Also runs if the kernel throws. */
static void end(const struct start *s) {
    if (!s->shown)
        return;
    leave_call(s->outcome);
    if (s->outcome == REFUSED && s->answer.counter)
        add(s->answer.counter, -1);
}

HPCLOG_API_ void torch_kernel(void *functor, const void *op, uint64_t keys, struct torch_values *stack) {
    const struct hook *h = hooks;
    while (h->functor != functor)
        h++;
    struct start s __attribute__((cleanup(end))) = {.outcome = h->blocks ? FAILED : REFUSED};
    if (Py_IsInitialized())
        begin(&s, h, stack->end - h->arguments);
    h->kernel(functor, op, keys, stack);
    s.outcome = RETURNED;
    if (s.shown && !h->blocks)
        follow_work(unboxed(stack->end - 1), &s.answer.call);
}

HPCLOG_API_ bool torch_add_hook(const struct hook *h) {
    if (hook_count == MOST_HOOKS)
        return false;
    hooks[hook_count++] = *h;
    return true;
}

/* Takes any object of a class of C++. A build of PyTorch whose objects are laid out otherwise has no vector of one slot here. */
HPCLOG_API_ bool torch_is_as_expected(const struct torch_object *o) {
    return o->slots.begin && (uintptr_t)o->slots.end - (uintptr_t)o->slots.begin == sizeof *o->slots.begin && o->slots.capacity == o->slots.end;
}
