/* The record of a failed call. It may be made inside an error handler, where only MPI_Error_* are safe to call. */
#include "mpi_layer.h"

#include <stdio.h>

static const char *class_name(int code) {
#define CLASS(name) {MPI_ERR_##name, "MPI_ERR_" #name}
    static const struct {
        int number;
        const char *name;
    } classes[] = {
        CLASS(BUFFER), CLASS(COUNT), CLASS(TYPE), CLASS(TAG), CLASS(COMM), CLASS(RANK), CLASS(REQUEST), CLASS(ROOT), CLASS(GROUP),
        CLASS(OP), CLASS(TOPOLOGY), CLASS(DIMS), CLASS(ARG), CLASS(TRUNCATE), CLASS(OTHER), CLASS(INTERN), CLASS(IN_STATUS),
        CLASS(PENDING), CLASS(ACCESS), CLASS(AMODE), CLASS(ASSERT), CLASS(BAD_FILE), CLASS(BASE), CLASS(CONVERSION), CLASS(DISP),
        CLASS(DUP_DATAREP), CLASS(FILE_EXISTS), CLASS(FILE_IN_USE), CLASS(FILE), CLASS(INFO_KEY), CLASS(INFO_NOKEY),
        CLASS(INFO_VALUE), CLASS(INFO), CLASS(IO), CLASS(KEYVAL), CLASS(LOCKTYPE), CLASS(NAME), CLASS(NO_MEM), CLASS(NOT_SAME),
        CLASS(NO_SPACE), CLASS(NO_SUCH_FILE), CLASS(PORT), CLASS(QUOTA), CLASS(READ_ONLY), CLASS(RMA_CONFLICT), CLASS(RMA_SYNC),
        CLASS(SERVICE), CLASS(SIZE), CLASS(SPAWN), CLASS(UNSUPPORTED_DATAREP), CLASS(UNSUPPORTED_OPERATION), CLASS(WIN),
        CLASS(RMA_RANGE), CLASS(RMA_ATTACH), CLASS(RMA_FLAVOR), CLASS(RMA_SHARED),
#if MPI_VERSION >= 4 || defined(MPI_ERR_SESSION)
        CLASS(SESSION), CLASS(PROC_ABORTED), CLASS(VALUE_TOO_LARGE),
#endif
    };
    int class = MPI_ERR_UNKNOWN;
    if (load(&hl_mpi_users))
        PMPI(Error_class)(code, &class); /* MPICH's codes are not classes */
    for (size_t i = 0; i < count_of(classes); i++)
        if (classes[i].number == class)
            return classes[i].name;
    return "MPI_ERR_UNKNOWN";
}

static void log_unwrapped(const char *name, const char *error, const hpclog_field *more, size_t count) {
    /* MPICH does not pass the function's name to a handler, but its error string has it. */
    const char *stack = strstr(more[count - 1].value.text, ": MPI_");
    name = name ?: stack ? stack + 2 : "an MPI call";
    char message[128];
    snprintf(message, sizeof message, "%.*s failed: %s", (int)least(strcspn(name, "("), 64), name, error);
    hl_error_at(J_MPI_CHANNEL, hl_place_outside((const char *const[]){"libmpi", "mca_", NULL}), message, more, count, false);
}

void hl_mpi_log_error(struct call *c, const char *name, int code, bool fatal) {
    int saved_errno = errno, length;
    char message[96], detail[MPI_MAX_ERROR_STRING] = "";
    hl_thread.asking = true; /* the program may have made the code up */
    if (load(&hl_mpi_users))
        PMPI(Error_string)(code, detail, &length);
    const char *error = class_name(code);
    hl_thread.asking = false;
    const hpclog_field more[] = {hpclog_str(J_ERROR_KEY, error), hpclog_bool(J_FATAL_KEY, fatal), hpclog_str(J_DETAIL_KEY, detail)};
    if (c) {
        snprintf(message, sizeof message, "%s failed: %s", c->f->name.text, error);
        hl_mpi_log_in_full(c, J_LEVEL_ERROR, message, more, count_of(more));
        c->failed = true;
        /* A collective that MPI has refused does not count. internal/job/mpi.go has the same classes. */
        if (!fatal && c->seq && c->group && c->group->collectives == c->seq && strstr("MPI_ERR_BUFFER MPI_ERR_COUNT MPI_ERR_TYPE MPI_ERR_ROOT MPI_ERR_OP MPI_ERR_ARG", error))
            c->group->collectives--;
    } else {
        log_unwrapped(name, error, more, count_of(more));
    }
    if (c && c->traced && !fatal) { /* mark the call as ended, since the program's handler may never return */
        struct journal *j = hl_current();
        store(&c->calls->ended, j && j->table ? hl_tick(j->table->clock) : c->began);
        store(&c->slot->began, 0);
    }
    errno = saved_errno;
}
