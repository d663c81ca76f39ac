/* The records of the channel mem. From them the drain keeps the ledger of live allocations. */
#include "internal.h"

uint32_t hl_memory_missed;

/* Tells the drain if its ledger lacks allocations: those that a fork
 * child has inherited, or those made while the channel was off. */
void hl_tell_of_gap(void) {
    static pid_t logged_by;
    struct journal *j = hl_journal(false);
    pid_t self = j ? j->pid : 0, earlier = load(&logged_by);
    if (likely(earlier == self && !load(&hl_memory_missed)))
        return;
    if (load(&hl_memory_missed) || earlier)
        hl_record(NULL, &(struct statement){.channel = J_MEMORY_CHANNEL, .literal = true, .level = J_LEVEL_DEBUG, .kind = J_RECORD_LEDGER_GAP});
    store(&hl_memory_missed, 0);
    store(&logged_by, self);
}

static void write_block(hpclog_site *site, uint8_t kind, const char *format, const hpclog_field *values, size_t arguments, size_t fields) {
    int saved_errno = errno;
    struct statement s = hl_statement(site, format);
    s.kind = kind;
    s.arguments = values;
    s.argument_count = arguments;
    s.fields = values + arguments;
    s.field_count = fields;
    if (kind != J_RECORD_ALLOCATION_FAILED)
        hl_tell_of_gap();
    if (!hl_record(site, &s)) {
        s.text = "nativeAlloc failed";
        s.literal = true;
        hl_print(&s);
    }
    errno = saved_errno;
}

/* %Y is the drain's own printf conversion, for a size in bytes. */
void hpclog_site_allocated(hpclog_site *site, const char *space, uintptr_t address, size_t bytes) {
    hpclog_field size = hpclog_uint(J_BYTES_KEY, bytes), where = hpclog_str(J_SPACE_KEY, space), block = hpclog_ptr(J_ADDRESS_KEY, (void *)address);
    if (address)
        write_block(site, J_RECORD_ALLOCATED, "nativeAlloc: %Y %p", (hpclog_field[]){size, block, where, block, size}, 2, 3);
    else if (bytes)
        write_block(site, J_RECORD_ALLOCATION_FAILED, "nativeAlloc failed: %Y", (hpclog_field[]){size, where, size}, 1, 2);
}

void hpclog_site_freed(hpclog_site *site, const char *space, uintptr_t address) {
    hpclog_field block = hpclog_ptr(J_ADDRESS_KEY, (void *)address);
    if (address)
        write_block(site, J_RECORD_FREED, "nativeFree: %p", (hpclog_field[]){block, hpclog_str(J_SPACE_KEY, space), block}, 1, 2);
}
