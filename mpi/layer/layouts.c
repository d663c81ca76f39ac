/* The counts and displacements of a v collective. They are checked before the call, since MPI may crash
 * on them. Only arrays that MPI itself must read are touched. A negative displacement may be meant, so this is no error. */
#include "arguments.h"

#include <limits.h>
#include <stdio.h>

/* MPI then ignores what describes that buffer. Only Open MPI's Fortran lets us tell. */
static bool may_be_in_place(const struct call *c, uint8_t buffer_at) {
    const void *buffer = (const void *)c->arguments[buffer_at];
    if (!c->fortran)
        return buffer == MPI_IN_PLACE;
    const void *in_place = FIND("mpi_fortran_in_place_", OPTIONAL);
    return !in_place || buffer == in_place;
}

static int64_t element(const struct call *c, uint8_t at, int index) {
    return c->f->large ? ((const int64_t *)c->arguments[at])[index] : ((const int *)c->arguments[at])[index];
}

__attribute__((format(printf, 2, 3))) static bool tell(const struct call *c, const char *format, ...) {
    char text[200];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    const hpclog_field message = hpclog_str(NULL, text), fields[] = {hpclog_str(J_COMM_KEY, c->group->name.text), hpclog_int(J_SEQ_KEY, (int64_t)c->seq)};
    hl_log_at(tell, hl_place(c->address),
              (struct statement){.channel = J_MPI_CHANNEL, .file = J_OWN_FILE, .kind = J_RECORD_BAD_LAYOUT, .level = J_LEVEL_DEBUG, .text = "%s",
                                 .arguments = &message, .argument_count = 1, .fields = fields, .field_count = count_of(fields)});
    return true;
}

static bool tell_of_arrays(const struct call *c, uint8_t at, const char *side) {
    const int64_t most = c->f->large ? INT64_MAX : INT_MAX;
    int64_t last_start = 0, last_count = 0;
    for (int i = 0; c->arguments[at] && c->arguments[at + 1] && i < c->group->size; i++) {
        const int64_t count = element(c, at, i), start = element(c, at + 1, i);
        if (count < 0)
            return tell(c, "%s count %d is negative, as after an overflow: %lld", side, i, (long long)count);
        if (count > 0 && start < 0 && last_start > most - last_count)
            return tell(c, "%s displacement %d has overflowed: it is %lld, where %lld + %lld does not fit", side, i, (long long)start, (long long)last_start, (long long)last_count);
        if (count > 0 && start < 0)
            return tell(c, "%s displacement %d is negative, as after an overflow: %lld", side, i, (long long)start);
        if (i == c->group->size - 1 && start > most - count)
            return tell(c, "%s displacement %d plus its count overflows: %lld + %lld", side, i, (long long)start, (long long)count);
        last_start = start, last_count = count;
    }
    return false;
}

void hl_mpi_check_layout(const struct call *c) {
    const struct function *f = c->f;
    if (!c->group || c->group->inter)
        return;
    const bool has_arrays = !f->root || hl_mpi_integer(c, f->root) == c->group->rank;
    if (has_arrays && f->receive_counts && tell_of_arrays(c, f->receive_counts, "receive"))
        return;
    if (has_arrays && f->send_counts && (f->root || !may_be_in_place(c, f->send_counts - 1)) && tell_of_arrays(c, f->send_counts, "send"))
        return;
    if (f->own_count && (!has_arrays || !may_be_in_place(c, f->own_count - 1)) && count_at(f, c, f->own_count) < 0)
        tell(c, "its count is negative, as after an overflow: %lld", (long long)count_at(f, c, f->own_count));
}
