/* A program may test for MPI, or for one of its calls, with a weak reference or dlsym. It must get the answer that it gets bare.
 * So at the start, the layer hides each wrapper whose call the process lacks. If a library that
 * is loaded later comes to use an MPI, its references are pointed at the hidden wrappers. */
#include "modules.h"

int hl_mpi_first_late;

static struct module own;
static bool has_seen_mpi;

static bool is_in_c(const char *name) { return strncmp(name, "MPI_", 4) == 0; }
static bool is_in_fortran(const char *name) { return strncmp(name, "mpi_", 4) == 0; }

/* The loader skips a symbol that is marked as local. */
static void hide_absent(void) {
    const bool has_fortran = has_seen_mpi && dlsym(RTLD_NEXT, "mpi_init_");
    ElfW(Sym) *symbols = hl_mpi_table(&own, DT_SYMTAB);
    const char *names = hl_mpi_table(&own, DT_STRTAB);
    const size_t count = ((const uint32_t *)hl_mpi_table(&own, DT_HASH))[1];
    if (!hl_mpi_allow_writes(&own, symbols, count * sizeof *symbols, true))
        return;
    for (ElfW(Sym) *s = symbols; s < symbols + count; s++) {
        const char *name = names + s->st_name;
        if (!is_in_c(name) && !is_in_fortran(name))
            continue;
        if ((is_in_c(name) ? has_seen_mpi : has_fortran) && dlsym(RTLD_NEXT, name))
            hl_mpi_look_for_shadow(name);
        else
            s->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
    }
    hl_mpi_allow_writes(&own, symbols, count * sizeof *symbols, false);
}

/* Looks a name up in the layer's own hash table, as the ELF standard describes it. Returns NULL unless it is hidden. */
static void *hidden_wrapper(const char *name) {
    const uint32_t *table = hl_mpi_table(&own, DT_HASH), *buckets = table + 2, *chains = buckets + table[0];
    const ElfW(Sym) *symbols = hl_mpi_table(&own, DT_SYMTAB);
    const char *names = hl_mpi_table(&own, DT_STRTAB);
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t i = buckets[hash % table[0]]; i != STN_UNDEF; i = chains[i])
        if (strcmp(names + symbols[i].st_name, name) == 0 && ELF64_ST_BIND(symbols[i].st_info) == STB_LOCAL)
            return (void *)(own.base + symbols[i].st_value);
    return NULL;
}

/* For a reference that the loader has bound before the wrappers were hidden. */
static void *as_if_bare(const struct module *m, const ElfW(Sym) *symbol, const char *name, void *bound) {
    (void)m;
    if (!hl_mpi_holds(&own, bound) || bound != hidden_wrapper(name))
        return bound;
    return dlsym(RTLD_NEXT, name) ?: ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? NULL : bound;
}

/* To open a library runs the constructors that it still lacks. So this is only for one that is starting, or has started. */
static void *open_again(const struct module *m) { return dlopen(m->path, RTLD_LAZY | RTLD_NOLOAD); }

/* For a reference of a library that is loaded late. It is left alone if it leads to a stand-in for MPI, as serial solvers have. */
static void *through_layer(const struct module *m, const ElfW(Sym) *symbol, const char *name, void *bound) {
    (void)symbol;
    void *wrapper = bound && (is_in_c(name) || is_in_fortran(name)) ? hidden_wrapper(name) : NULL, *real = bound;
    if (wrapper && hl_mpi_holds(m, bound)) { /* the loader will bind it at the first call */
        void *library = open_again(m);
        real = dlsym(RTLD_DEFAULT, name) ?: library ? dlsym(library, name) : NULL;
        if (library)
            dlclose(library);
    }
    struct module provider;
    void *library = wrapper && hl_mpi_module_at(real, &provider) > 0 ? open_again(&provider) : NULL;
    const bool is_ours = library && hl_mpi_matches(library);
    if (library)
        dlclose(library);
    return is_ours ? wrapper : bound;
}

/* No module can be unloaded meanwhile: either the program has not begun, or this thread holds the loader's lock. */
static void bind_again(const struct module *m, void *(*choose)(const struct module *, const ElfW(Sym) *, const char *name, void *bound)) {
    const ElfW(Sym) *symbols = hl_mpi_table(m, DT_SYMTAB);
    const char *names = hl_mpi_table(m, DT_STRTAB);
    for (int calls = 0; calls <= 1; calls++) {
        const ElfW(Rela) *relocations = hl_mpi_table(m, calls ? DT_JMPREL : DT_RELA);
        const size_t count = hl_mpi_entry(m, calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *relocations;
        for (size_t i = calls ? 0 : hl_mpi_entry(m, DT_RELACOUNT); i < count; i++) {
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
            const int type = ELF64_ST_TYPE(symbol->st_info);
            if (symbol == symbols || (type != STT_FUNC && type != STT_NOTYPE))
                continue;
            void **place = (void **)(m->base + relocations[i].r_offset), *chosen = choose(m, symbol, names + symbol->st_name, *place);
            if (chosen != *place && hl_mpi_allow_writes(m, place, sizeof *place, true)) {
                *place = chosen;
                hl_mpi_allow_writes(m, place, sizeof *place, false);
            }
        }
    }
}

static bool links_a_layer(const struct module *m) {
    for (const ElfW(Dyn) *entry = hl_mpi_dynamic(m); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strstr((const char *)hl_mpi_table(m, DT_STRTAB) + entry->d_un.d_val, LAYER_NAME))
            return true;
    return false;
}

static void hide_at_start(void) {
    struct module m;
    bool linked = false;
    for (; hl_mpi_module(hl_mpi_first_late, &m); hl_mpi_first_late++)
        linked = linked || links_a_layer(&m);
    hl_mpi_module_at(&own, &own);
    has_seen_mpi = dlsym(RTLD_DEFAULT, MPI_MARK);
    /* The linker drops libmpi from a program that links a layer, if that defines every MPI function which the program calls. */
    if (linked && !has_seen_mpi)
        return;
    hide_absent();
    for (int i = 0; hl_mpi_module(i, &m); i++)
        bind_again(&m, as_if_bare);
}

/* Takes an address in a module whose constructors are about to run. hpclog run may have loaded several
 * layers. The last goes first, so that none takes the wrapper of another for MPI's call. */
HPCLOG_API_ void hpclog_private_module_starts(const void *address) {
    static void (*next_layer)(const void *);
    int saved_errno = errno;
    struct module m;
    if (!hl_mpi_first_late)
        *(void **)&next_layer = dlsym(RTLD_NEXT, __func__);
    if (next_layer)
        next_layer(address);
    if (!hl_mpi_first_late) {
        hide_at_start();
    } else if (hl_mpi_module_at(address, &m) >= hl_mpi_first_late) {
        has_seen_mpi = has_seen_mpi || strstr(m.path, "libmpi"); /* it starts before the libraries that need it */
        if (has_seen_mpi)
            bind_again(&m, through_layer);
    }
    dlerror();
    errno = saved_errno;
}

/* The start-up code of every library calls this if anybody defines it, after relocation and before its constructors.
 * It is meant for gprof. A wrapper of dlopen would instead change which files the loader finds. */
HPCLOG_API_ void __gmon_start__(void) { hpclog_private_module_starts(__builtin_return_address(0)); }

__attribute__((constructor)) static void start(void) {
    int saved_errno = errno;
    hpclog_private_module_starts(NULL); /* for a program that is built for gprof, and so has that function itself */
    hl_mpi_tell_shadow();
    dlerror();
    errno = saved_errno;
}
