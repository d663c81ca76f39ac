/* The functions that the program calls in place of MPI's, in C and in Fortran. */
#include "calls.h"

#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i
#define STORED(i) arguments[i]
#define RETURN_ADDRESS (uintptr_t) __builtin_return_address(0)

INLINE bool is_ours(const struct function *f) {
    return likely(load(&hl_mpi_users)) || ((f->special == INIT || f->special == NEW_HANDLER) && hl_mpi_is_ours());
}

/* Whether to follow this call. One that MPI makes from inside another call is not the program's, and is only passed on. */
INLINE bool watches(const struct function *f, bool fortran) {
    return is_ours(f) && (likely(!hl_thread.call) || hl_mpi_call_was_left(fortran ? NULL : f, (uintptr_t)__builtin_dwarf_cfa()));
}

/* A frequent C call gets its own copy of begin and end, specialized for it. The copy is a separate
 * function because, inside the wrapper, it would keep the compiler from making the tail call. */
#define STEPS_OWN(f, words)                                                                               \
    __attribute__((noinline)) static int steps_##f(LIST_##words(PARAMETER), void *real, uintptr_t from) { \
        word arguments[] = {0, LIST_##words(ARGUMENT)};                                                   \
        struct call c;                                                                                    \
        begin(&f, &c, arguments, false, from);                                                            \
        return end(&f, &c, ((int (*)(LIST_##words(PARAMETER)))real)(LIST_##words(STORED)));               \
    }
#define STEPS_SHARED(f, words)
#define STEPS_HANDLER(f, words)

#define OWN(f, words, is_fortran) \
    if (watches(&f, is_fortran))  \
        return steps_##f(LIST_##words(ARGUMENT), real, RETURN_ADDRESS);
#define SHARED(f, words, is_fortran) \
    if (watches(&f, is_fortran))     \
        return hl_mpi_call(&f, real, (word[1 + MAX_ARGUMENTS]){0, LIST_##words(ARGUMENT)}, is_fortran, RETURN_ADDRESS);
#define HANDLER(f, words, is_fortran) \
    if (is_ours(&f))                  \
        return hl_mpi_handler_call(&f, real, (word[1 + MAX_ARGUMENTS]){0, LIST_##words(ARGUMENT)}, is_fortran);

/* A call that is only passed on is a tail call, so that a layer behind
 * this one sees the program's return address. Fortran ignores the result. */
#define WRAPPER(own_name, symbol, f, words, is_fortran, way)           \
    HPCLOG_API_ int own_name(LIST_##words(PARAMETER)) __asm__(symbol); \
    int own_name(LIST_##words(PARAMETER)) {                            \
        int (*real)(LIST_##words(PARAMETER)) = FIND(symbol, WRAPPED);  \
        way(f, words, is_fortran)                                      \
        return real(LIST_##words(ARGUMENT));                           \
    }

#define FORTRAN_OWN SHARED
#define FORTRAN_SHARED SHARED
#define FORTRAN_HANDLER HANDLER
#ifdef HPCLOG_MPI_ABI /* the standard ABI has no Fortran */
#define FORTRAN(lower, suffix, f, words, way)
#else
#define FORTRAN(lower, suffix, f, words, way) WRAPPER(fortran_##lower##suffix, "mpi_" #lower #suffix, f, words, true, way)
#endif

/* MPICH's mpi_f08 has names of its own for calls with a buffer, and with large counts. */
#ifdef OPEN_MPI
#define MPICH_FORTRAN(...)
#else
#define MPICH_FORTRAN FORTRAN
#endif

#define DESCRIBE(f, Name, ...) static const struct function f = {{sizeof("MPI_" #Name) - 1, "MPI_" #Name}, __VA_ARGS__};

#define WRAP(Name, lower, c_words, fortran_words, way, ...)                 \
    DESCRIBE(function_##Name, Name, __VA_ARGS__)                            \
    STEPS_##way(function_##Name, c_words)                                   \
    WRAPPER(c_##lower, "MPI_" #Name, function_##Name, c_words, false, way)  \
    FORTRAN(lower, _, function_##Name, fortran_words, FORTRAN_##way)        \
    FORTRAN(lower, _f08_, function_##Name, fortran_words, FORTRAN_##way)    \
    MPICH_FORTRAN(lower, _f08ts_, function_##Name, fortran_words, FORTRAN_##way)

/* A large-count call is logged under the plain name, since one rank's MPI_Bcast_c may match another's MPI_Bcast. */
#define WRAP_LARGE(Name, lower, c_words, fortran_words, ...)                           \
    DESCRIBE(large_##Name, Name, __VA_ARGS__)                                          \
    WRAPPER(c_large_##lower, "MPI_" #Name "_c", large_##Name, c_words, false, SHARED)  \
    MPICH_FORTRAN(lower, _f08_large_, large_##Name, fortran_words, SHARED)             \
    MPICH_FORTRAN(lower, _f08ts_large_, large_##Name, fortran_words, SHARED)

#ifdef OPEN_MPI
#define WRAP_LOCAL(Name, words, way)
#else
#define BEFORE_PASS
#define BEFORE_MAKE_TYPE
#define BEFORE_FREE_TYPE \
    if (a1 && load(&hl_mpi_users)) \
        hl_mpi_handle_freed(TYPES, (word)*(MPI_Datatype *)a1);
#define AFTER_PASS(Name, last, result) result
#define AFTER_FREE_TYPE AFTER_PASS
#define AFTER_MAKE_TYPE(Name, last, result) note_type(result, (MPI_Datatype *)last, "MPI_" #Name, RETURN_ADDRESS)

static int note_type(int result, const MPI_Datatype *made, const char *call, uintptr_t address) {
    if (result == MPI_SUCCESS && made && load(&hl_mpi_users) && traced())
        hl_mpi_handle_made(TYPES, (word)*made, call, address);
    return result;
}

#define WRAP_LOCAL(Name, words, way)                                              \
    HPCLOG_API_ int local_##Name(LIST_##words(PARAMETER)) __asm__("MPI_" #Name);  \
    int local_##Name(LIST_##words(PARAMETER)) {                                   \
        int (*real)(LIST_##words(PARAMETER)) = FIND("MPI_" #Name, WRAPPED);       \
        BEFORE_##way                                                              \
        if (!load(&hl_mpi_locks))                                                 \
            return AFTER_##way(Name, a##words, real(LIST_##words(ARGUMENT)));     \
        bool before = hl_mpi_enter_local();                                       \
        return AFTER_##way(Name, a##words, hl_mpi_leave_local(before, real(LIST_##words(ARGUMENT)))); \
    }
#endif

#include "wrappers.inc"
