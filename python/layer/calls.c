/* Shows a thread's call to the drain, and writes its record. */
#include "torch.h"

/* What the calls from one line have in common. Its fields are words, then numbers, then the duration. */
struct form {
    hpclog_site site;
    struct statement statement;
    hpclog_field fields[MOST_WORDS + MOST_NUMBERS + 1];
    size_t words;
};

static __thread struct {
    struct form *form; /* NULL outside a call */
    hpclog_field fields[MOST_WORDS + MOST_NUMBERS + 3];
    struct j_calls *calls;
    int64_t began;
} current;

static uint64_t world_size;

HPCLOG_API_ int torch_begin_world(int size) {
    world_size = (uint64_t)size;
    return hpclog_enabled(J_TORCH_CHANNEL, J_LEVEL_DEBUG);
}

/* The caller keeps all strings alive. A key without a word is a number's. Both lists end with NULL. */
HPCLOG_API_ struct form *torch_define(const char *file, int line, const char *function, const char *text, const char **keys, const char **words) {
    struct form *f = calloc(1, sizeof *f);
    if (!f)
        return NULL;
    size_t count = 0;
    for (; words[count]; count++)
        f->fields[count] = hpclog_str(keys[count], words[count]);
    for (f->words = count; keys[count]; count++)
        f->fields[count] = hpclog_int(keys[count], 0);
    f->fields[count++] = hpclog_int(J_DURATION_KEY, 0);
    f->site = (hpclog_site){.epoch = &f->site.line, .line = 2, .channel = J_TORCH_CHANNEL, .level = J_LEVEL_DEBUG};
    f->statement = (struct statement){.channel = J_TORCH_CHANNEL, .file = file, .line = (uint32_t)line, .function = function, .text = text, .literal = true,
                                      .level = J_LEVEL_DEBUG, .kind = J_RECORD_CALL, .field_count = count};
    return f;
}

/* Takes the reference to the frame, and returns one to the innermost that is the program's own, or NULL. */
static PyObject *outside_torch(PyObject *frame) {
    while (frame && file_of(frame) != PROGRAMS_FILE) {
        PyObject *caller = PyFrame_GetBack(frame);
        Py_DecRef(frame);
        frame = caller;
    }
    return frame;
}

static PyObject *users_frame(void) {
    PyObject *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    frame = outside_torch(frame);
    /* On a GPU, a backward pass has a thread of its own, for which the main thread waits. */
    return frame ? frame : outside_torch(main_threads_frame());
}

static struct form *form_of(int64_t kind, enum phase phase) {
    PyObject *frame = users_frame();
    const struct {
        int64_t kind, phase, line;
        PyObject *code;
    } question = {kind, phase, frame ? PyFrame_GetLineNumber(frame) : 0, frame ? PyFrame_GetCode(frame) : NULL};
    struct form *f = NULL;
    ask(python.forms, &question, sizeof question, &f, sizeof f);
    Py_DecRef(question.code), Py_DecRef(frame);
    return f;
}

void enter_call(const struct call *call, enum phase phase) {
    struct form *f = form_of(call->kind, phase);
    const int64_t *numbers = call->numbers;
    if (!(current.form = f && hpclog_site_enabled_(&f->site) ? f : NULL))
        return;
    struct statement s = f->statement;
    s.fields = memcpy(current.fields, f->fields, s.field_count * sizeof *s.fields);
    for (size_t i = f->words; i + 1 < s.field_count; i++)
        current.fields[i].value.integer = *numbers++;
    current.began = hl_nanos(CLOCK_MONOTONIC);
    current.calls = hl_show_call(&f->site, &s);
    uint64_t size = current.calls && load(&world_size) ? exchange(&world_size, 0) : 0;
    if (size) { /* the time in calls is that of the thread which makes the first */
        current.calls->world_size = size, current.calls->waited = 0;
        store(&current.calls->started, current.calls->copies[current.calls->changes / 2 % 2].began);
    }
}

static enum outcome last_outcome;

void leave_call(enum outcome outcome) {
    struct form *f = current.form;
    if (!f)
        return;
    store(&last_outcome, outcome);
    char message[64];
    struct statement s = f->statement;
    s.fields = current.fields;
    current.fields[s.field_count - 1].value.integer = hl_nanos(CLOCK_MONOTONIC) - current.began;
    if (outcome == RETURNED) {
        hl_record(&f->site, &s);
    } else if (outcome == FAILED) {
        strcpy(mempcpy(message, s.text, strnlen(s.text, sizeof message - sizeof " failed")), " failed");
        current.fields[s.field_count++] = hpclog_str(J_ERROR_KEY, J_PEER_FAILED);
        current.fields[s.field_count++] = hpclog_bool(J_FATAL_KEY, false);
        s.level = J_LEVEL_ERROR, s.text = message;
        hl_record(NULL, &s);
    }
    if (current.calls) {
        const uint64_t waited = current.calls->waited;
        hl_leave_call(current.calls);
        if (outcome != RETURNED) /* or a rank that has died would count as slow */
            current.calls->waited = waited;
    }
    current.form = NULL;
}

HPCLOG_API_ void torch_enter(const struct call *call) { enter_call(call, STARTS); }
HPCLOG_API_ void torch_leave(enum outcome outcome) { leave_call(outcome); }
HPCLOG_API_ enum outcome torch_last_outcome(void) { return load(&last_outcome); }

HPCLOG_API_ void torch_group(const char *comm, const char *members, const char *name) {
    const hpclog_field fields[] = {hpclog_str(J_COMM_KEY, comm), hpclog_str(J_MEMBERS_KEY, members), hpclog_str(J_NAME_KEY, name)};
    hl_record(NULL, &(struct statement){.channel = J_TORCH_CHANNEL, .file = J_OWN_FILE, .text = "process group", .literal = true, .level = J_LEVEL_DEBUG,
                                        .kind = J_RECORD_GROUP, .fields = fields, .field_count = count_of(fields)});
}

HPCLOG_API_ void torch_uncaught(const char *file, int line, const char *function, const char *type, const char *message) {
    hl_record(NULL, &(struct statement){.channel = J_CRASH_CHANNEL, .file = file, .line = (uint32_t)line, .function = function, .level = J_LEVEL_FATAL,
                                        .kind = J_RECORD_PANIC, .text = "%s", .arguments = (hpclog_field[]){hpclog_str(NULL, message)}, .argument_count = 1,
                                        .fields = (hpclog_field[]){hpclog_str(J_ERROR_KEY, type)}, .field_count = 1});
}

HPCLOG_API_ void torch_note(const char *message) { hpclog_write(J_TORCH_CHANNEL, J_LEVEL_WARN, J_OWN_FILE, 0, message); }
