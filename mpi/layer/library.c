/* Finding the program's MPI. */
#include "mpi_layer.h"

#include <link.h>
#include <unistd.h>

static bool in_a_layer(void *address) {
    Dl_info info;
    return address && dladdr(address, &info) && strstr(info.dli_fname, LAYER_NAME);
}

struct nth_module {
    int left;
    struct dl_phdr_info *found;
};

static int count_down(struct dl_phdr_info *module, size_t size, void *context) {
    struct nth_module *n = context;
    memcpy(n->found, module, least(size, sizeof *module));
    return n->left-- == 0;
}

/* Returns one module per call, since dlopen and dlsym must not be called from inside dl_iterate_phdr. */
bool hl_mpi_module(int index, struct dl_phdr_info *found) { return dl_iterate_phdr(count_down, &(struct nth_module){index, found}); }

/* Searches each module in turn, since RTLD_NEXT does not see a library opened with RTLD_LOCAL, as Python's extensions are. */
static void *search_modules(const char *name) {
    void *address = NULL;
    struct dl_phdr_info loaded;
    for (int i = 1; !address && hl_mpi_module(i, &loaded); i++) {
        void *module = dlopen(loaded.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
        address = module ? dlsym(module, name) : NULL;
        address = in_a_layer(address) ? NULL : address;
        if (module && !address) /* the module with the symbol stays open, since we keep its addresses */
            dlclose(module);
    }
    return address;
}

static void *find_unwrapped(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name); /* a program may have its own copy of a variable */
    if (in_a_layer(address))
        address = dlsym(RTLD_NEXT, name);
    return address && !in_a_layer(address) ? address : search_modules(name);
}

static const char *library_path(void) {
    Dl_info info;
    void *start = find_unwrapped("PMPI_Init");
    return start && dladdr(start, &info) ? info.dli_fname : "";
}

/* Whether the program's MPI is the one this layer was built for. Symbols alone do not tell: a
 * library with the standard ABI may also have, or load, the symbols of its vendor's own ABI. */
static bool matches(void) {
    const char *path = library_path(), *slash = strrchr(path, '/');
    bool standard = strstr(slash ?: path, "libmpi_abi");
#if defined(HPCLOG_MPI_ABI)
    return standard && find_unwrapped("PMPI_Abi_get_version");
#elif defined(OPEN_MPI)
    return !standard && find_unwrapped("ompi_mpi_comm_world");
#else
    return !standard && find_unwrapped("MPIR_Dup_fn");
#endif
}

void *hl_mpi_find(void **known, const char *name, bool required) {
    int saved_errno = errno;
    bool wrapped = in_a_layer(dlsym(RTLD_DEFAULT, name));
    void *address = wrapped ? dlsym(RTLD_NEXT, name) : NULL;
    /* The next definition may be another layer's: hpclog run loads them all if it cannot tell which MPI a program has. */
    if (!address || (in_a_layer(address) && matches()))
        address = wrapped ? search_modules(name) : find_unwrapped(name);
    /* The linker drops libmpi from a program if this layer defines every MPI function that the program calls. */
    if (!address && required && dlopen(HPCLOG_MPI_SONAME, RTLD_LAZY | RTLD_GLOBAL))
        address = search_modules(name);
    if (!address && required) {
        hl_say("the program calls %s, and no library has it", name);
        _exit(127);
    }
    dlerror();
    store(known, address);
    errno = saved_errno;
    return address;
}

static bool withdrawn;

/* A program may look up MPI_Session_init before its first MPI call, so absent calls are
 * hidden at load time. If the program loads its MPI later, hl_mpi_is_ours hides them. */
__attribute__((constructor)) static void withdraw_early(void) {
    int saved_errno = errno;
    if ((withdrawn = dlsym(RTLD_DEFAULT, "PMPI_Init")))
        hl_mpi_withdraw_absent(library_path());
    dlerror();
    errno = saved_errno;
}

/* Whether this layer is the one for the program's MPI. Called as MPI starts. */
bool hl_mpi_is_ours(void) {
    static enum { NOT_ASKED, OURS, ANOTHER } answer;
    if (load(&answer) != NOT_ASKED)
        return load(&answer) == OURS;
    int saved_errno = errno;
    bool ours = matches();
    if (!ours && !in_a_layer(dlsym(RTLD_NEXT, "MPI_Init")) && hpclog_enabled(J_MPI_CHANNEL, J_LEVEL_DEBUG))
        hl_say("MPI calls are not logged: this layer is for " HPCLOG_MPI_SONAME ", and the program has another MPI");
    if (!withdrawn)
        hl_mpi_withdraw_absent(library_path());
    dlerror();
    store(&answer, ours ? OURS : ANOTHER);
    errno = saved_errno;
    return ours;
}

bool hl_mpi_is_mpich(void) {
#if defined(HPCLOG_MPI_ABI)
    static void *open_mpi;
    return !hl_mpi_find(&open_mpi, "ompi_mpi_comm_world", false);
#elif defined(OPEN_MPI)
    return false;
#else
    return true;
#endif
}
