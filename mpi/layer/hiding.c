/* A program may test for MPI, or for one of its calls, with a weak reference or dlsym. It must get the answer
 * that it gets bare. So the layer hides each wrapper whose call the process lacks, and shows it if MPI is loaded later. */
#include "modules.h"

static enum { UNDECIDED, HIDDEN, SHOWN } state;

static bool is_in_c(const char *name) { return strncmp(name, "MPI_", 4) == 0; }
static bool is_in_fortran(const char *name) { return strncmp(name, "mpi_", 4) == 0; }

/* Shows the wrappers of the calls that are found in mpi, a handle for dlsym. Fortran's calls are in
 * other libraries, so those are all shown. With NULL it hides every wrapper. The loader skips a local symbol. */
static void show_only(void *mpi) {
    struct module own;
    hl_mpi_module_at(&state, &own);
    ElfW(Sym) *symbols = hl_mpi_table(&own, DT_SYMTAB);
    const char *names = hl_mpi_table(&own, DT_STRTAB);
    const size_t count = ((const uint32_t *)hl_mpi_table(&own, DT_HASH))[1];
    if (!hl_mpi_allow_writes(&own, symbols, count * sizeof *symbols, true))
        return;
    for (ElfW(Sym) *s = symbols; s < symbols + count; s++) {
        const char *name = names + s->st_name;
        if (is_in_c(name) || is_in_fortran(name))
            s->st_info = ELF64_ST_INFO(mpi && (is_in_fortran(name) || dlsym(mpi, name)) ? STB_GLOBAL : STB_LOCAL, STT_FUNC);
    }
    hl_mpi_allow_writes(&own, symbols, count * sizeof *symbols, false);
}

/* At the start, this clears the weak references to wrappers that are hidden by now. After a late load, it points references at the wrappers. */
static void bind_again(const struct module *m, const ElfW(Rela) *relocations, size_t first, size_t count, bool late) {
    const ElfW(Sym) *symbols = hl_mpi_table(m, DT_SYMTAB);
    const char *names = hl_mpi_table(m, DT_STRTAB);
    for (size_t i = first; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        const char *name = names + symbol->st_name;
        const int type = ELF64_ST_TYPE(symbol->st_info);
        if ((!late && ELF64_ST_BIND(symbol->st_info) != STB_WEAK) || (type != STT_FUNC && type != STT_NOTYPE) || !(is_in_c(name) || is_in_fortran(name)))
            continue;
        void **place = (void **)(m->base + relocations[i].r_offset), *found = dlsym(RTLD_DEFAULT, name);
        if (*place && *place != found && late == (found != NULL) && hl_mpi_allow_writes(m, place, sizeof *place, true)) {
            *place = found;
            hl_mpi_allow_writes(m, place, sizeof *place, false);
        }
    }
}

/* No module can be unloaded meanwhile: either the program has not begun, or this thread holds the loader's lock. */
static void bind_all_again(bool late) {
    struct module m;
    for (int i = 0; hl_mpi_module(i, &m); i++) {
        bind_again(&m, hl_mpi_table(&m, DT_RELA), hl_mpi_entry(&m, DT_RELACOUNT), hl_mpi_entry(&m, DT_RELASZ) / sizeof(ElfW(Rela)), late);
        if (late)
            bind_again(&m, hl_mpi_table(&m, DT_JMPREL), 0, hl_mpi_entry(&m, DT_PLTRELSZ) / sizeof(ElfW(Rela)), late);
    }
}

/* The linker drops libmpi from a program that links a layer, if that defines every MPI function which the program calls. */
static bool is_linked(void) {
    struct module m;
    for (int i = 0; hl_mpi_module(i, &m); i++)
        for (const ElfW(Dyn) *entry = hl_mpi_dynamic(&m); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED && strstr((const char *)hl_mpi_table(&m, DT_STRTAB) + entry->d_un.d_val, LAYER_NAME))
                return true;
    return false;
}

static void decide_at_start(void) {
    const bool has_mpi = dlsym(RTLD_DEFAULT, MPI_MARK);
    state = has_mpi || is_linked() ? SHOWN : HIDDEN;
    if (has_mpi || state == HIDDEN) {
        show_only(has_mpi ? RTLD_NEXT : NULL);
        bind_all_again(false);
    }
}

/* To open a library runs the constructors that it still lacks. Those of what it needs have run once it starts itself. */
static void show_if_mpi(const void *address) {
    struct module m;
    void *library = hl_mpi_module_at(address, &m) > 0 && strstr(m.path, "libmpi") ? dlopen(m.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library && dlsym(library, MPI_MARK)) {
        state = SHOWN;
        show_only(library);
        bind_all_again(true);
    }
    if (library)
        dlclose(library);
}

/* Takes an address in a module whose constructors are about to run. hpclog run may have loaded several
 * layers. The last goes first, so that none takes the wrapper of another for MPI's call. */
HPCLOG_API_ void hpclog_private_module_starts(const void *address) {
    static void (*next_layer)(const void *);
    if (state == SHOWN)
        return;
    int saved_errno = errno;
    if (state == UNDECIDED)
        *(void **)&next_layer = dlsym(RTLD_NEXT, __func__);
    if (next_layer)
        next_layer(address);
    if (state == UNDECIDED)
        decide_at_start();
    else
        show_if_mpi(address);
    dlerror();
    errno = saved_errno;
}

/* The start-up code of every library calls this if anybody defines it, after relocation and before its constructors.
 * It is meant for gprof. A wrapper of dlopen would instead change which files the loader finds. */
HPCLOG_API_ void __gmon_start__(void) { hpclog_private_module_starts(__builtin_return_address(0)); }

/* For a program that is built for gprof, and so has that function itself. */
__attribute__((constructor)) static void start(void) { hpclog_private_module_starts(NULL); }
