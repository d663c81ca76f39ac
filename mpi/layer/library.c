/* Finding the program's MPI. */
#include "mpi_layer.h"

#include <link.h>
#include <unistd.h>

static bool in_a_layer(void *address) {
    Dl_info info;
    return address && dladdr(address, &info) && strstr(info.dli_fname, "libhpclog-mpi");
}

struct nth_module {
    int left;
    const char *name;
};

static int count_down(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct nth_module *n = context;
    n->name = module->dlpi_name;
    return n->left-- == 0;
}

/* RTLD_NEXT does not see a library that came with RTLD_LOCAL, as Python's do. */
static void *search_modules(const char *name) {
    void *address = NULL;
    for (int i = 1; !address; i++) {
        struct nth_module n = {i, NULL};
        if (!dl_iterate_phdr(count_down, &n))
            break;
        void *module = dlopen(n.name, RTLD_LAZY | RTLD_NOLOAD);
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

static bool matches(void) {
#ifdef OPEN_MPI
    return find_unwrapped("ompi_mpi_comm_world");
#else
    return find_unwrapped("MPIR_Dup_fn");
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

bool hl_mpi_is_ours(void) {
    bool ours = matches();
    if (!ours && !in_a_layer(dlsym(RTLD_NEXT, "MPI_Init")) && hpclog_enabled("mpi", J_LEVEL_DEBUG))
        hl_say("MPI calls are not logged: this layer is for " HPCLOG_MPI_SONAME ", and the program has another MPI");
    dlerror();
    return ours;
}
