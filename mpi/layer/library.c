/* Finding the program's MPI. */
#include "modules.h"

#include <unistd.h>

static const char *path_of(const void *address) {
    struct module m;
    return hl_mpi_module_at(address, &m) >= 0 ? m.path : "";
}

static bool in_a_layer(const void *address) { return strstr(path_of(address), LAYER_NAME); }

/* Searches the modules after the one that holds an address, since RTLD_NEXT
 * does not see a library opened with RTLD_LOCAL, as Python's extensions are. */
static void *search_after(const void *start, const char *name) {
    void *address = NULL;
    struct module m;
    const int first = 1 + (start ? hl_mpi_module_at(start, &m) : 0);
    for (int i = first; !address && hl_mpi_module(i, &m); i++) {
        void *module = dlopen(m.path, RTLD_LAZY | RTLD_NOLOAD);
        /* What comes late without an MPI behind it is a stand-in for that, and serves only its own callers. */
        address = module && (i < hl_mpi_first_late || dlsym(module, MPI_MARK)) ? dlsym(module, name) : NULL;
        address = in_a_layer(address) ? NULL : address;
        if (module && !address) /* the module with the symbol stays open, since we keep its addresses */
            dlclose(module);
    }
    return address;
}

/* For a name that no layer defines. The program itself comes first: it may have its own copy of a variable. */
static void *find_unwrapped(const char *name) { return dlsym(RTLD_DEFAULT, name) ?: search_after(NULL, name); }

static void *find_in(void *library, const char *name) { return library ? dlsym(library, name) : find_unwrapped(name); }

/* Symbols alone do not tell: a library with the standard ABI may also have, or load, the symbols of its vendor's own ABI. */
bool hl_mpi_matches(void *library) {
    const void *mark = find_in(library, MPI_MARK);
    const char *path = path_of(mark), *slash = strrchr(path, '/');
    bool standard = strstr(slash ?: path, "libmpi_abi");
#if defined(HPCLOG_MPI_ABI)
    return mark && standard && find_in(library, "PMPI_Abi_get_version");
#elif defined(OPEN_MPI)
    return mark && !standard && find_in(library, "ompi_mpi_comm_world");
#else
    return mark && !standard && find_in(library, "MPIR_Dup_fn");
#endif
}

/* What a wrapper calls: MPI's function, or that of a tool which is loaded after this layer. */
static void *find_next(const char *name) {
    static const char in_this_layer;
    void *address = dlsym(RTLD_NEXT, name);
    /* It may be another layer's: hpclog run loads them all if it cannot tell which MPI a program has. */
    return address && !(in_a_layer(address) && hl_mpi_matches(NULL)) ? address : search_after(&in_this_layer, name);
}

void *hl_mpi_find(void **known, const char *name, enum lookup how) {
    int saved_errno = errno;
    const bool required = how != OPTIONAL;
    void *address = how == WRAPPED ? find_next(name) : find_unwrapped(name);
    /* The linker may have dropped libmpi: see hide_at_start. */
    if (!address && required && dlopen(HPCLOG_MPI_SONAME, RTLD_LAZY | RTLD_GLOBAL))
        address = search_after(NULL, name);
    if (!address && required) {
        hl_say("the program calls %s, and no library has it", name);
        _exit(127);
    }
    dlerror();
    store(known, address);
    errno = saved_errno;
    return address;
}

/* Whether this layer is the one for the program's MPI. Called as MPI starts. */
bool hl_mpi_is_ours(void) {
    static enum { NOT_ASKED, OURS, ANOTHER } answer;
    if (load(&answer) != NOT_ASKED)
        return load(&answer) == OURS;
    int saved_errno = errno;
    bool ours = hl_mpi_matches(NULL);
    if (!ours && !in_a_layer(dlsym(RTLD_NEXT, "MPI_Init")) && hpclog_enabled(J_MPI_CHANNEL, J_LEVEL_DEBUG) && !getenv(J_SITE_GAVE_VAR))
        hl_say("MPI calls are not logged: this layer is for " HPCLOG_MPI_SONAME ", and the program has another MPI");
    ours = ours && !hl_mpi_is_partly_shadowed();
    dlerror();
    store(&answer, ours ? OURS : ANOTHER);
    errno = saved_errno;
    return ours;
}

bool hl_mpi_is_mpich(void) {
#if defined(HPCLOG_MPI_ABI)
    static void *open_mpi;
    return !hl_mpi_find(&open_mpi, "ompi_mpi_comm_world", OPTIONAL);
#elif defined(OPEN_MPI)
    return false;
#else
    return true;
#endif
}
