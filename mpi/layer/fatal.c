/* Ending the job as MPI's fatal handler does, with its message and status. */
#include "mpi_layer.h"

#include <stdio.h>

bool hl_mpi_locks;

#ifdef OPEN_MPI

void hl_mpi_be_fatal(enum kind kind, void *handle, int code, const char *name) {
    void (*fatal)(void *, int *, ...) =
        kind == WINDOW ? FIND("ompi_mpi_errors_are_fatal_win_handler", REQUIRED) : FIND("ompi_mpi_errors_are_fatal_comm_handler", REQUIRED);
    fatal(handle, &code, name, NULL);
}

void hl_mpi_end_if_doomed(void) {}

#else

/* MPI_Comm_call_errhandler would not do: its message names that call instead of the
 * failed one, and it exits without telling the launcher, whose exit status then differs. */
static void end_job(int code, bool locked) {
    int (*raise_error)(void *comm, const char *name, int code) = FIND("MPIR_Err_return_comm", OPTIONAL), length;
    char text[MPI_MAX_ERROR_STRING] = "", name[64] = "MPI";
    hl_thread.asking = true;
    PMPI(Error_string)(code, text, &length);
    const char *stack = strstr(text, "error stack:\n");
    if (stack)
        sscanf(strchr(stack, '\n'), " %63[^(]", name);
    if (!locked && raise_error && !hl_mpi_self_leads) {
        PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        raise_error(NULL, name, code);
    }
    fprintf(stderr, "Fatal error in %s: %s\n", name, text);
    if (!locked)
        PMPI(Abort)(MPI_COMM_WORLD, code);
    exit(code);
}

/* With MPI_THREAD_MULTIPLE, MPICH runs a handler under a lock that the calls in end_job need. So
 * the handler only notes the error, and the wrapper ends the job once the failed call has returned. */
void hl_mpi_be_fatal(enum kind kind, void *handle, int code, const char *name) {
    (void)kind, (void)handle, (void)name;
    if (load(&hl_mpi_locks) && (hl_thread.call || hl_thread.in_local))
        hl_thread.doomed_by = hl_thread.doomed_by ?: code;
    else
        end_job(code, load(&hl_mpi_locks));
}

void hl_mpi_end_if_doomed(void) {
    if (hl_thread.doomed_by)
        end_job(exchange(&hl_thread.doomed_by, 0), false);
}

#endif
