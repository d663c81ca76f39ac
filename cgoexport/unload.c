/* A copy of the library in a plugin, which dlclose can take away. */
#include "internal.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <unwind.h>

#ifdef HPCLOG_NEVER_UNLOADED

bool hl_can_be_unloaded(void) { return false; }
bool hl_is_being_unloaded(void) { return false; }
void *hl_table_place(void) { return NULL; }

#else

/* Before glibc 2.34 dlclose is in libdl, which a program that unloads nothing need not link. */
#pragma weak dlclose

bool hl_can_be_unloaded(void) {
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    return (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff != getauxval(AT_PHDR);
}

static _Unwind_Reason_Code find_dlclose(struct _Unwind_Context *frame, void *found) {
    *(bool *)found = _Unwind_GetRegionStart(frame) == (uintptr_t)dlclose;
    return *(bool *)found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Destructors also run at exit, when other threads may still log. Only the stack tells the two apart. */
bool hl_is_being_unloaded(void) {
    bool found = false;
    if (dlclose && hl_can_be_unloaded())
        _Unwind_Backtrace(find_dlclose, &found);
    return found;
}

/* Call sites point into the table, so it must stay mapped as long as their code.
 * Mapping it over the plugin's own memory makes dlclose remove both together.
 * Returns that place once, and NULL after that. */
void *hl_table_place(void) {
    enum { LARGEST_PAGE = 64 << 10 };
    _Static_assert(sizeof(struct j_table) <= LARGEST_PAGE, "the table outgrew its place");
    static char room[2 * LARGEST_PAGE];
    static bool taken;
    return hl_can_be_unloaded() && !exchange(&taken, true) ? room + -(uintptr_t)room % LARGEST_PAGE : NULL;
}

#endif
