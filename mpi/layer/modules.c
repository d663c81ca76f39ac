/* The program and its libraries, as the loader has them in memory. */
#include "modules.h"

#include <sys/mman.h>
#include <unistd.h>

struct nth_module {
    int left;
    struct module *found;
};

static int count_down(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct nth_module *n = context;
    if (n->left-- == 0)
        *n->found = (struct module){.path = module->dlpi_name, .base = module->dlpi_addr, .segments = module->dlpi_phdr, .segment_count = module->dlpi_phnum};
    return n->left < 0;
}

bool hl_mpi_module(int index, struct module *found) { return dl_iterate_phdr(count_down, &(struct nth_module){index, found}); }

static const ElfW(Phdr) *segment_at(const struct module *m, uint32_t type, word address) {
    for (const ElfW(Phdr) *s = m->segments; s < m->segments + m->segment_count; s++)
        if (s->p_type == type && address - m->base - s->p_vaddr < s->p_memsz)
            return s;
    return NULL;
}

bool hl_mpi_holds(const struct module *m, const void *address) { return segment_at(m, PT_LOAD, (word)address); }

struct address_search {
    word address;
    struct module *found;
    int index;
};

static int check_address(struct dl_phdr_info *module, size_t size, void *context) {
    struct address_search *s = context;
    s->index++;
    return count_down(module, size, &(struct nth_module){0, s->found}) && segment_at(s->found, PT_LOAD, s->address);
}

int hl_mpi_module_at(const void *address, struct module *found) {
    struct address_search s = {(word)address, found, -1};
    return dl_iterate_phdr(check_address, &s) ? s.index : -1;
}

const ElfW(Dyn) *hl_mpi_dynamic(const struct module *m) {
    static const ElfW(Dyn) none = {.d_tag = DT_NULL};
    for (const ElfW(Phdr) *s = m->segments; s < m->segments + m->segment_count; s++)
        if (s->p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(m->base + s->p_vaddr);
    return &none;
}

word hl_mpi_entry(const struct module *m, int64_t tag) {
    const ElfW(Dyn) *entry = hl_mpi_dynamic(m);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has added the base address to most entries, but not to those of the vDSO. */
void *hl_mpi_table(const struct module *m, int64_t tag) {
    word value = hl_mpi_entry(m, tag);
    return (void *)(value && value < m->base ? value + m->base : value);
}

bool hl_mpi_allow_writes(const struct module *m, void *start, size_t bytes, bool allowed) {
    const word page_bytes = (word)getpagesize(), page = (word)start & -page_bytes;
    const ElfW(Phdr) *s = segment_at(m, PT_LOAD, (word)start), *relro = segment_at(m, PT_GNU_RELRO, (word)start);
    bool sealed = relro && page < ((m->base + relro->p_vaddr + relro->p_memsz) & -page_bytes);
    if (!s || (s->p_flags & PF_W && !sealed))
        return s;
    return mprotect((void *)page, (word)start + bytes - page, PROT_READ | (s->p_flags & PF_X ? PROT_EXEC : 0) | (allowed ? PROT_WRITE : 0)) == 0;
}
