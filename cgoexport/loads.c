/* The channel unified. The drain finds out why a load failed. */
#include "internal.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

void hl_log_load(const char *file, int line, const char *format, const char *text) {
    hpclog_field argument = hpclog_str(NULL, text);
    hl_record(NULL, &(struct statement){.channel = J_LOAD_CHANNEL, .file = file, .line = (uint32_t)line, .level = J_LEVEL_DEBUG,
                                        .text = format, .arguments = &argument, .argument_count = 1});
}

void hl_describe_load(struct statement s, const char *library, const char *caller, const char *error, const struct link_map *module) {
    struct scratch {
        char executable[4096], dir[4096];
        uint8_t loaded[128 << 10];
    } *scratch = hl_map_private(sizeof *scratch);
    if (!scratch)
        return;
    struct buffer loaded = {scratch->loaded, 0, sizeof scratch->loaded};
    while (module && module->l_prev)
        module = module->l_prev;
    for (; module && loaded.size + strlen(module->l_name) < loaded.limit; module = module->l_next)
        hl_put(&loaded, module->l_name, strlen(module->l_name) + 1);
    bool named = readlink("/proc/self/exe", scratch->executable, sizeof scratch->executable - 1) > 0;
    const char *path = getenv("LD_LIBRARY_PATH");
    const hpclog_field fields[] = {
        hpclog_str(J_LIBRARY_KEY, library ? library : scratch->executable),
        hpclog_str(J_ERROR_KEY, error),
        hpclog_str(J_EXECUTABLE_KEY, named ? scratch->executable : ""),
        hpclog_str(J_CALLER_KEY, caller),
        hpclog_str(J_LIBRARY_PATH_KEY, path ? path : ""),
        hpclog_str(J_DIR_KEY, getcwd(scratch->dir, sizeof scratch->dir) ? scratch->dir : ""),
        hpclog_strn(J_LOADED_KEY, (const char *)loaded.start, loaded.size),
    };
    s.channel = J_LOAD_CHANNEL;
    s.level = J_LEVEL_DEBUG;
    s.literal = true;
    s.fields = fields;
    s.field_count = count_of(fields);
    hl_record(NULL, &s);
    munmap(scratch, sizeof *scratch);
}

/* The drain explains a failed load beside the path of records. Waiting for that
 * keeps the explanation ahead of the program's next attempt. */
void hl_await_diagnosis(void) {
    struct journal *j = hl_journal(false);
    if (j && j->control)
        hl_sync(j, false);
}

struct failure {
    const char *file, *library, *error, *caller;
    int line;
};

/* The name of the source file is a constant in the module that called. */
static int find_caller(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct failure *f = context;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD &&
            (uintptr_t)f->file - (module->dlpi_addr + module->dlpi_phdr[i].p_vaddr) < module->dlpi_phdr[i].p_memsz)
            f->caller = module->dlpi_name;
    return 0;
}

/* Runs under the loader's lock, which keeps its list of modules still. */
static int describe_failure(struct dl_phdr_info *module, size_t size, void *context) {
    (void)module, (void)size;
    const struct failure *f = context;
    struct statement s = {.file = f->file, .line = (uint32_t)f->line, .kind = J_RECORD_LOAD_REFUSED};
    hl_describe_load(s, f->library, f->caller, f->error, _r_debug.r_map);
    return 1;
}

int hpclog_load_begin(const char *file, int line, const char *library, const char *symbol) {
    int saved_errno = errno, enabled = hpclog_enabled(J_LOAD_CHANNEL, J_LEVEL_DEBUG);
    if (enabled)
        hl_log_load(file, line, symbol ? "Loading: %s" : "Attempting: %s", symbol ? symbol : library ? library : "the program itself");
    errno = saved_errno;
    return enabled;
}

void hpclog_load_end(const char *file, int line, const char *library, void *handle, const char *error) {
    int saved_errno = errno;
    if (handle && library) { /* a handle is the loader's own record of the module */
        hl_log_load(file, line, "Found: %s", ((const struct link_map *)handle)->l_name);
    } else if (error && library) {
        struct failure f = {file, library, error, "", line};
        dl_iterate_phdr(find_caller, &f);
        dl_iterate_phdr(describe_failure, &f);
        hl_await_diagnosis();
    } else if (error) {
        hl_log_load(file, line, "Failed to load %s", error);
    }
    errno = saved_errno;
}
