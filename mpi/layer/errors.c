/* Errors by class name. MPI's fatal handler never returns to a wrapper, so one
 * of ours stands in for it, and hands over once the error is logged. */
#include "mpi_layer.h"

#include <stdio.h>

static MPI_Errhandler stand_ins[2];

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
    };
    int class = MPI_ERR_UNKNOWN;
    if (load(&hl_mpi_running))
        PMPI(Error_class)(code, &class); /* MPICH's codes are not classes */
    for (size_t i = 0; i < count_of(classes); i++)
        if (classes[i].number == class)
            return classes[i].name;
    return "MPI_ERR_UNKNOWN";
}

static void be_fatal(enum kind kind, word handle, int code) {
    hpclog_flush();
    if (kind == WINDOW) {
        PMPI(Win_set_errhandler)((MPI_Win)handle, MPI_ERRORS_ARE_FATAL);
        PMPI(Win_call_errhandler)((MPI_Win)handle, code);
    } else {
        PMPI(Comm_set_errhandler)((MPI_Comm)handle, MPI_ERRORS_ARE_FATAL);
        PMPI(Comm_call_errhandler)((MPI_Comm)handle, code);
    }
}

void hl_mpi_report_error(struct call *c, int code) {
    int saved_errno = errno, fatal_code = hl_thread.fatal_code, length;
    code = fatal_code ?: code; /* that of the request, where Waitall only says that one failed */
    char message[96], detail[MPI_MAX_ERROR_STRING] = "";
    if (load(&hl_mpi_running))
        PMPI(Error_string)(code, detail, &length);
    snprintf(message, sizeof message, "%s failed: %s", c->f->name.text, class_name(code));
    const hpclog_field more[] = {hpclog_str("error", class_name(code)), hpclog_bool("fatal", fatal_code), hpclog_str("detail", detail)};
    hl_mpi_log_in_full(c, J_LEVEL_ERROR, message, more, count_of(more));
    if (fatal_code)
        be_fatal(hl_thread.fatal_kind, hl_thread.fatal_handle, code);
    errno = saved_errno;
}

/* Inside a wrapper this only takes note: MPICH holds a lock here that other calls need. */
static void stand_in(enum kind kind, word handle, int code) {
    if (hl_thread.inside) {
        hl_thread.fatal_code = code, hl_thread.fatal_kind = kind, hl_thread.fatal_handle = handle;
        return;
    }
    char message[96];
    snprintf(message, sizeof message, "an MPI call failed: %s", class_name(code));
    const hpclog_field fields[] = {hpclog_str("error", class_name(code)), hpclog_bool("fatal", true)};
    hpclog_write_event("mpi", J_LEVEL_ERROR, "hpclog", 0, message, fields, count_of(fields));
    be_fatal(kind, handle, code);
}

static void on_communicator(MPI_Comm *comm, int *code, ...) { stand_in(COMMUNICATOR, (word)*comm, *code); }
static void on_window(MPI_Win *window, int *code, ...) { stand_in(WINDOW, (word)*window, *code); }

/* New communicators inherit their parent's handler, and windows start with the fatal one. */
void hl_mpi_watch_errors(enum kind kind, word handle) {
    if (!stand_ins[COMMUNICATOR]) {
        PMPI(Comm_create_errhandler)(on_communicator, &stand_ins[COMMUNICATOR]);
        PMPI(Win_create_errhandler)(on_window, &stand_ins[WINDOW]);
    }
    if (kind == WINDOW) {
        PMPI(Win_set_errhandler)((MPI_Win)handle, stand_ins[WINDOW]);
        return;
    }
    MPI_Errhandler now;
    PMPI(Comm_get_errhandler)((MPI_Comm)handle, &now);
    if (now == MPI_ERRORS_ARE_FATAL)
        PMPI(Comm_set_errhandler)((MPI_Comm)handle, stand_ins[COMMUNICATOR]);
    PMPI(Errhandler_free)(&now);
}

/* The program sees and sets the fatal handler as ever. */
HPCLOG_API_ int set_handler(word comm, word handler) __asm__("MPI_Comm_set_errhandler");
int set_handler(word comm, word handler) {
    int (*real)(word, word) = FIND("MPI_Comm_set_errhandler", true);
    bool fatal = load(&hl_mpi_running) && (MPI_Errhandler)handler == MPI_ERRORS_ARE_FATAL;
    return real(comm, fatal ? (word)stand_ins[COMMUNICATOR] : handler);
}

HPCLOG_API_ int get_handler(word comm, MPI_Errhandler *handler) __asm__("MPI_Comm_get_errhandler");
int get_handler(word comm, MPI_Errhandler *handler) {
    int (*real)(word, MPI_Errhandler *) = FIND("MPI_Comm_get_errhandler", true);
    int result = real(comm, handler);
    if (result == MPI_SUCCESS && load(&hl_mpi_running) && *handler == stand_ins[COMMUNICATOR]) {
        /* The program frees what it gets, so MPI has to count the reference. */
        PMPI(Errhandler_free)(handler);
        PMPI(Comm_set_errhandler)((MPI_Comm)comm, MPI_ERRORS_ARE_FATAL);
        result = real(comm, handler);
        PMPI(Comm_set_errhandler)((MPI_Comm)comm, stand_ins[COMMUNICATOR]);
    }
    return result;
}
