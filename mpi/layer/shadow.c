/* Another PMPI tool may come before this layer: linked into the program, or preloaded in front. It then calls MPI past the layer. */
#include "modules.h"

static struct {
    const char *call, *tool;
} shadow;

/* A program that takes a function's address seems to have that function too, but does not define it. */
static const char *definer_in_front(const char *name) {
    Dl_info found;
    ElfW(Sym) *symbol = NULL;
    const void *address = dlsym(RTLD_DEFAULT, name);
    struct module m;
    if (hl_mpi_module_at(address, &m) < 0 || strstr(m.path, LAYER_NAME) || !dladdr1(address, &found, (void **)&symbol, RTLD_DL_SYMENT))
        return NULL;
    return symbol && symbol->st_shndx != SHN_UNDEF ? found.dli_fname : NULL;
}

/* Takes the name of each wrapper, in a process that starts with an MPI. */
void hl_mpi_look_for_shadow(const char *name) {
    if (!shadow.tool && (shadow.tool = definer_in_front(name)))
        shadow.call = name;
}

/* With only some of the calls, a verdict would be wrong. A tool in front that passes MPI_Init on is taken to pass on all. */
bool hl_mpi_is_partly_shadowed(void) { return shadow.tool && !(definer_in_front("MPI_Init") && definer_in_front("MPI_Init_thread")); }

void hl_mpi_tell_shadow(void) {
    if (!shadow.tool || !hl_mpi_matches(NULL) || !hpclog_enabled(J_MPI_CHANNEL, J_LEVEL_DEBUG))
        return;
    const hpclog_field fields[] = {hpclog_str(J_CALL_KEY, shadow.call), hpclog_str(J_PATH_KEY, shadow.tool)};
    hl_record(NULL, &(struct statement){.channel = J_OWN_CHANNEL, .file = J_OWN_FILE, .kind = J_RECORD_SHADOWED, .level = J_LEVEL_INFO,
                                        .text = "another tool comes before the layer for MPI", .literal = true, .fields = fields, .field_count = count_of(fields)});
}
