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

/* One at a time, since dlopen and dlsym must not be called during the loader's own walk. */
bool hl_mpi_module(int index, struct dl_phdr_info *found) { return dl_iterate_phdr(count_down, &(struct nth_module){index, found}); }

/* RTLD_NEXT does not see a library that came with RTLD_LOCAL, as Python's do. */
static void *search_modules(const char *name) {
    void *address = NULL;
    struct dl_phdr_info loaded;
    for (int i = 1; !address && hl_mpi_module(i, &loaded); i++) {
        void *module = dlopen(loaded.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
        address = module ? dlsym(module, name) : NULL;
        address = in_a_layer(address) ? NULL : address;
        if (module && !address) /* the one that has it stays, since we keep its addresses */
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

/* A library with the standard ABI may also have, or load, the names of its maker's own. */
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
    /* Where it cannot tell which MPI a program has, hpclog run loads a layer for each. */
    if (!address || (in_a_layer(address) && matches()))
        address = wrapped ? search_modules(name) : find_unwrapped(name);
    /* A linker drops MPI from a program if this layer defines all that it calls. */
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

/* A program may ask for MPI_Session_init before any call. One that loads its MPI later has to wait for that. */
__attribute__((constructor)) static void withdraw_early(void) {
    int saved_errno = errno;
    if ((withdrawn = dlsym(RTLD_DEFAULT, "PMPI_Init")))
        hl_mpi_withdraw_absent(library_path());
    dlerror();
    errno = saved_errno;
}

/* Asked as MPI starts. */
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
