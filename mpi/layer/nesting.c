/* Whether a thread is still in its last MPI call. An exception or a
 * longjmp can leave a call without returning through the wrapper. */
#include "mpi_layer.h"

#include <unwind.h>

struct search {
    uintptr_t call, holder;
    bool passed;
};

/* Finds the function whose frame holds the address s->call. _Unwind_GetCFA gives the lowest address of each frame. */
static _Unwind_Reason_Code find_holder(struct _Unwind_Context *frame, void *context) {
    struct search *s = context;
    if ((s->passed = _Unwind_GetCFA(frame) > s->call))
        return _URC_END_OF_STACK;
    s->holder = _Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

/* The call was left if its struct call lies below the current frame, or in the frame of a function outside this layer. */
static bool is_left(uintptr_t call, uintptr_t frame) {
    extern const char __ehdr_start[], __etext[];
    if (call < frame)
        return true;
    struct search s = {.call = call};
    _Unwind_Backtrace(find_holder, &s);
    return s.passed && (s.holder < (uintptr_t)__ehdr_start || s.holder > (uintptr_t)__etext);
}

/* in_c is the function now being called from C, or NULL. frame is the top of the calling wrapper's stack frame. */
bool hl_mpi_call_was_left(const struct function *in_c, uintptr_t frame) {
    if (in_c && in_c == hl_thread.in_fortran) /* MPICH's Fortran binding calling C: too frequent to unwind each time */
        return false;
    if (!is_left((uintptr_t)hl_thread.call, frame)) {
        /* A callback of the program's may move messages. A Fortran binding only repeats its own call. */
        if ((!in_c || in_c->sends || in_c->receives || in_c->request || in_c->requests) && (!hl_thread.in_fortran || hl_thread.in_fortran->special == FINALIZE))
            hl_mpi_missed_calls = true;
        return false;
    }
    hl_thread.call = NULL, hl_thread.in_fortran = NULL;
    for (int copy = 0; copy < 2 && hl_writer(DRAINED)->shared; copy++)
        store(&hl_writer(DRAINED)->shared->calls.copies[copy].began, 0);
    return true;
}
