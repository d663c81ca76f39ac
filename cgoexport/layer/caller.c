/* Call sites that are return addresses. */
#include "layer.h"

#include <link.h>
#include <stdio.h>
#include <unistd.h>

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

/* The text is three lines: the message, the address within the module, and the module's path. */
struct statement hl_statement_at(const char *channel, uint8_t level, const char *message, uintptr_t address, char *text) {
    struct search s = {address - 1, NULL}; /* a return address lies after its call */
    dl_iterate_phdr(find_module, &s);
    char *path = text + snprintf(text, 128, "%.100s\n%lx\n", message, (unsigned long)s.address);
    if (!s.module || !realpath(s.module, path))
        *path = 0;
    return (struct statement){.channel = channel, .level = level, .text = text, .literal = true, .at_caller = true};
}

void hl_log_at(const char *channel, const void *kind, const char *message, uintptr_t address, const hpclog_field *fields, size_t count) {
    int saved_errno = errno;
    struct journal *j = hl_journal(false);
    struct caller *c = hl_caller(kind, address);
    char text[CALLER_TEXT_BYTES];
    struct statement s = {.channel = channel, .level = J_LEVEL_DEBUG, .text = message, .literal = true};
    if (j && j->table && !hl_is_defined(c, j->table->serial))
        s = hl_statement_at(channel, J_LEVEL_DEBUG, message, address, text);
    s.fields = fields;
    s.field_count = count;
    hl_record(c ? &c->site : NULL, &s);
    errno = saved_errno;
}
