#ifndef HPCLOG_MPI_MODULES_H
#define HPCLOG_MPI_MODULES_H

#include "mpi_layer.h"

#include <link.h>

#pragma GCC visibility push(hidden)

#define LAYER_NAME "libhpclog-mpi"
/* Every MPI has this call, and no tool has a reason to define it. Darshan, for one, defines PMPI_Init. */
#define MPI_MARK "PMPI_Get_library_version"

struct module {
    const char *path;
    word base;
    const ElfW(Phdr) *segments;
    size_t segment_count;
};

/* Gives one module a call, since dlopen and dlsym must not be called from inside dl_iterate_phdr. Index 0 is the program. */
bool hl_mpi_module(int index, struct module *);
int hl_mpi_module_at(const void *address, struct module *); /* returns its index, or -1 */
bool hl_mpi_holds(const struct module *, const void *address);
extern int hl_mpi_first_late; /* the index of the first module that the program has not started with */

const ElfW(Dyn) *hl_mpi_dynamic(const struct module *);
word hl_mpi_entry(const struct module *, int64_t tag);  /* a number in its dynamic section, or 0 */
void *hl_mpi_table(const struct module *, int64_t tag); /* an address there, or NULL */

/* Lifts the protection of memory that the loader has made read-only, or puts it back. */
bool hl_mpi_allow_writes(const struct module *, void *start, size_t bytes, bool allowed);

/* shadow.c */
void hl_mpi_look_for_shadow(const char *name);
bool hl_mpi_is_partly_shadowed(void);
void hl_mpi_tell_shadow(void);

#pragma GCC visibility pop

#endif
