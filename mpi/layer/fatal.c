/* Ending the job as MPI's fatal handler does, from inside a handler of ours. */
#include "mpi_layer.h"

#ifdef OPEN_MPI

void hl_mpi_begin_fatal(void) {}

void hl_mpi_be_fatal(enum kind kind, void *handle, int code, const char *name) {
    void (*fatal)(void *, int *, ...) =
        kind == WINDOW ? FIND("ompi_mpi_errors_are_fatal_win_handler", true) : FIND("ompi_mpi_errors_are_fatal_comm_handler", true);
    fatal(handle, &code, name, NULL);
}

#else

static int thread_level;

void hl_mpi_begin_fatal(void) { PMPI(Query_thread)(&thread_level); }

/* With threads, MPICH 4 and later hold a lock in a handler. Setting a handler needs
 * that lock, and making a session with one does not. The calls are taken as words,
 * since this may have been built with an older mpi.h. */
static void through_a_session(int code) {
    int (*make)(MPI_Info, MPI_Errhandler, word *) = FIND("PMPI_Session_init", false);
    int (*call)(word, int) = FIND("PMPI_Session_call_errhandler", false);
    word session = 0;
    if (make && call && make(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session) == MPI_SUCCESS)
        call(session, code);
}

/* This way the message names the function that failed, which heads the error stack. */
static void as_the_failed_function(int code) {
    int (*raise_error)(void *comm, const char *name, int code) = FIND("MPIR_Err_return_comm", false), length;
    char text[MPI_MAX_ERROR_STRING] = "", *name;
    PMPI(Error_string)(code, text, &length);
    if (raise_error && (name = strstr(text, "error stack:\n"))) {
        name = strchr(name, '\n') + 1;
        name[strcspn(name, "(")] = 0;
        raise_error(NULL, name, code);
    }
}

void hl_mpi_be_fatal(enum kind kind, void *handle, int code, const char *name) {
    (void)kind, (void)handle, (void)name;
    if (hl_mpi_is_mpich() && (thread_level == MPI_THREAD_MULTIPLE || load(&hl_mpi_users) > 1))
        through_a_session(code);
    PMPI(Comm_set_errhandler)(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    as_the_failed_function(code);
    PMPI(Comm_call_errhandler)(MPI_COMM_WORLD, code);
}

#endif
