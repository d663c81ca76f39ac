/* Hides the wrappers of calls that the program's MPI lacks. The layer defines every call that any MPI has, but
 * a program such as mpi4py tests for a call with a weak reference or dlsym, and must not find our wrapper
 * instead. The MPI is known only once it is loaded, so weak references that are bound by then are bound again. */
#include "mpi_layer.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct module {
    struct dl_phdr_info loaded;
    ElfW(Sym) *symbols;
    const char *names;
    const ElfW(Rela) *relocations;
    size_t symbol_count, relocation_count, relative_count;
};

static void read_dynamic(struct module *m, const ElfW(Dyn) *entry) {
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the base address to most entries, but not to those of the vDSO. */
        word value = entry->d_un.d_val, address = value < m->loaded.dlpi_addr ? value + m->loaded.dlpi_addr : value;
        switch (entry->d_tag) {
        case DT_SYMTAB: m->symbols = (ElfW(Sym) *)address; break;
        case DT_STRTAB: m->names = (const char *)address; break;
        case DT_HASH: m->symbol_count = ((const uint32_t *)address)[1]; break;
        case DT_RELA: m->relocations = (const ElfW(Rela) *)address; break;
        case DT_RELASZ: m->relocation_count = value / sizeof *m->relocations; break;
        case DT_RELACOUNT: m->relative_count = value; break;
        }
    }
}

/* Writes a word into a module, even if the loader has made its page read-only. */
static void overwrite(const struct module *m, word *place, word value) {
    word page_bytes = (word)getpagesize(), at = (word)place - m->loaded.dlpi_addr;
    int protection = 0;
    bool sealed = false;
    for (const ElfW(Phdr) *s = m->loaded.dlpi_phdr; s < m->loaded.dlpi_phdr + m->loaded.dlpi_phnum; s++) {
        if (s->p_type == PT_LOAD && at - s->p_vaddr < s->p_memsz)
            protection = PROT_READ | (s->p_flags & PF_W ? PROT_WRITE : 0) | (s->p_flags & PF_X ? PROT_EXEC : 0);
        sealed = sealed || (s->p_type == PT_GNU_RELRO && at >= s->p_vaddr && at < ((s->p_vaddr + s->p_memsz) & -page_bytes));
    }
    void *page = (void *)((word)place & -page_bytes);
    if (protection && mprotect(page, page_bytes, protection | PROT_WRITE) == 0) {
        *place = value;
        mprotect(page, page_bytes, sealed ? protection & ~PROT_WRITE : protection);
    }
}

static bool is_absent(void *mpi, const char *name) { return strncmp(name, "MPI_", 4) == 0 && !dlsym(mpi, name); }

/* The loader skips a symbol whose value is 0, so zeroing the value hides our wrapper. */
static void hide_symbols(const struct module *m, void *mpi) {
    for (size_t i = 0; strstr(m->loaded.dlpi_name, LAYER_NAME) && i < m->symbol_count; i++)
        if (m->symbols[i].st_value && is_absent(mpi, m->names + m->symbols[i].st_name))
            overwrite(m, &m->symbols[i].st_value, 0);
}

static void bind_again(const struct module *m, void *mpi) {
    for (size_t i = m->relative_count; i < m->relocation_count; i++) {
        const ElfW(Sym) *symbol = &m->symbols[ELF64_R_SYM(m->relocations[i].r_info)];
        const char *name = m->names + symbol->st_name;
        word *place = (word *)(m->loaded.dlpi_addr + m->relocations[i].r_offset);
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF && is_absent(mpi, name) && *place)
            overwrite(m, place, (word)dlsym(RTLD_DEFAULT, name));
    }
}

static void each_module(void (*visit)(const struct module *, void *mpi), void *mpi) {
    struct dl_phdr_info loaded;
    for (int i = 0; hl_mpi_module(i, &loaded); i++) {
        void *held = dlopen(*loaded.dlpi_name ? loaded.dlpi_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
        struct module m = {.loaded = loaded};
        for (int s = 0; held && s < loaded.dlpi_phnum; s++)
            if (loaded.dlpi_phdr[s].p_type == PT_DYNAMIC)
                read_dynamic(&m, (const ElfW(Dyn) *)(loaded.dlpi_addr + loaded.dlpi_phdr[s].p_vaddr));
        if (held) {
            visit(&m, mpi);
            dlclose(held);
        }
    }
}

void hl_mpi_withdraw_absent(const char *library) {
    void *mpi = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!mpi)
        return;
    each_module(hide_symbols, mpi);
    each_module(bind_again, mpi);
    dlclose(mpi);
}
