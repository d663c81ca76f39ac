/* Call sites that are return addresses. */
#include "layer.h"

#include <link.h>
#include <stdio.h>
#include <unwind.h>

struct caller hl_callers[CALLERS];

struct caller *hl_add_caller(const void *kind, uintptr_t address) {
    static const char claimed;
    for (size_t probe = 0; probe < 64; probe++) {
        struct caller *c = &hl_callers[(hl_caller_index(kind, address) + probe) % CALLERS];
        if (load(&c->kind) == kind && c->address == address)
            return c;
        /* Two threads may each add the same; that only costs a place. */
        if (!load(&c->kind) && replace(&c->kind, NULL, &claimed)) {
            c->address = address;
            store(&c->kind, kind);
            return c;
        }
    }
    return NULL;
}

struct search {
    uintptr_t address;
    const char *module;
};

static int find_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct search *s = context;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && s->address - (module->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            *s = (struct search){s->address - module->dlpi_addr, *module->dlpi_name ? module->dlpi_name : "/proc/self/exe"};
            return 1;
        }
    }
    return 0;
}

static struct search module_of(uintptr_t return_address) {
    struct search s = {return_address - 1, NULL}; /* a return address lies after its call */
    dl_iterate_phdr(find_module, &s);
    return s;
}

struct walk {
    const char *const *libraries;
    const char *module;
    struct place place;
    size_t count;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
    struct walk *w = context;
    const char *module = module_of(_Unwind_GetIP(frame)).module, *slash = module ? strrchr(module, '/') : NULL;
    const char *name = slash ? slash + 1 : module ? module : "";
    bool inner = strstr(name, "libhpclog");
    for (const char *const *library = w->libraries; *library; library++)
        inner = inner || strstr(name, *library);
    if (w->count == 0 && inner)
        return _URC_NO_REASON;
    if (w->count > 0 && module != w->module)
        return _URC_END_OF_STACK;
    w->module = module;
    w->place.frames[w->count++] = _Unwind_GetIP(frame);
    return w->count < PLACE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

struct place hl_place_outside(const char *const *libraries) {
    struct walk w = {.libraries = libraries};
    _Unwind_Backtrace(visit_frame, &w);
    return w.place;
}

struct place hl_place_of_call(uintptr_t address) {
    enum { C_FRAMES = 4, CGO_FRAMES = 2 }; /* a small helper, cgo's wrapper and Go's switch of stacks; then cgo's side in Go */
    uint64_t frames[C_FRAMES + CGO_FRAMES + PLACE_FRAMES];
    struct place place = hl_place(address);
    struct trail trail = {frames, C_FRAMES, count_of(frames), 0, 0};
    if (address && hl_is_in_go())
        hl_follow_trail(&trail, address);
    for (size_t from = trail.in_c + CGO_FRAMES, to = 1; from < trail.count && to < PLACE_FRAMES;)
        place.frames[to++] = frames[from++] + 1;
    return place;
}

uintptr_t hl_key_of(struct place place) {
    uintptr_t key = 0;
    for (size_t i = 0; i < PLACE_FRAMES; i++)
        key = key * 0x100000001b3 + place.frames[i];
    return key;
}

/* The new text has three lines: the statement's text, the frames' addresses within the module, and the module's path. */
void hl_locate(struct statement *s, struct place place, char *text) {
    struct search first = module_of(place.frames[0]);
    char *end = text + sprintf(text, "%.100s\n", s->text);
    for (size_t i = 0; i < PLACE_FRAMES && place.frames[i] && module_of(place.frames[i]).module == first.module; i++)
        end += sprintf(end, "%lx ", (unsigned long)(place.frames[i] - place.frames[0] + first.address));
    *end++ = '\n';
    if (!first.module || !realpath(first.module, end))
        *end = 0;
    s->text = text;
    s->at_caller = true;
}

void hl_log_at(const void *kind, struct place place, struct statement s) {
    int saved_errno = errno;
    struct journal *j = hl_journal(s.level >= J_LEVEL_WARN);
    struct caller *c = kind ? hl_caller(kind, hl_key_of(place)) : NULL;
    char text[CALLER_TEXT_BYTES];
    struct statement located = s;
    if (j && j->table && !hl_is_defined(c, j->table->serial))
        hl_locate(&located, place, text);
    if (!hl_record(c ? &c->site : NULL, &located))
        hl_print(&s);
    errno = saved_errno;
}

void hl_error_at(const char *channel, struct place place, const char *message, const hpclog_field *fields, size_t count, bool no_memory) {
    if (hpclog_enabled(channel, J_LEVEL_ERROR))
        hl_log_at(NULL, place, (struct statement){.channel = channel, .file = J_OWN_FILE, .level = J_LEVEL_ERROR, .text = "%s",
                                                  .arguments = (hpclog_field[]){hpclog_str(NULL, message)}, .argument_count = 1,
                                                  .fields = fields, .field_count = count, .kind = no_memory ? J_RECORD_ALLOCATION_FAILED : 0});
}
