/* The functions that the program calls in place of MPI's, in C and in Fortran. */
#include "calls.h"

#define PARAMETER(i) word a##i
#define ARGUMENT(i) a##i
#define STORED(i) arguments[i]

static inline bool watches(const struct function *f) {
    return !hl_thread.inside && (likely(load(&hl_mpi_running)) || (f->special == INIT && hl_mpi_is_ours()));
}

/* Passing a call on is a jump, so that a layer behind this one sees the program's return address. */
#define WRAPPER(result, own_name, symbol, description, words, is_fortran, call_it, way)     \
    HPCLOG_API_ result own_name(LIST_##words(PARAMETER)) __asm__(symbol);                   \
    result own_name(LIST_##words(PARAMETER)) {                                              \
        result (*real)(LIST_##words(PARAMETER)) = FIND(symbol, true);                       \
        if (watches(&description)) {                                                        \
            word arguments[] = {0, LIST_##words(ARGUMENT)};                                 \
            struct call c;                                                                  \
            c.f = &description, c.arguments = arguments, c.fortran = is_fortran;            \
            c.address = (uintptr_t)__builtin_return_address(0);                             \
            way(begin)(&description, &c);                                                   \
            call_it(way(end), &description, real, LIST_##words(STORED));                    \
        }                                                                                   \
        return real(LIST_##words(ARGUMENT));                                                \
    }

/* A frequent call has a copy of the steps that is made for it alone. */
#define OWN(step) step
#define SHARED(step) hl_mpi_##step

#define CALL_C(end_it, f, real, ...) return end_it(f, &c, real(__VA_ARGS__))

/* mpi_f08 may leave the error code out. */
#define CALL_FORTRAN(end_it, f, real, ...)               \
    int own_code = MPI_SUCCESS;                          \
    word *code = &arguments[(f)->fortran_error];         \
    *code = *code ?: (word)&own_code;                    \
    real(__VA_ARGS__);                                   \
    end_it(f, &c, *(int *)*code);                        \
    return

#ifdef OPEN_MPI
#define WRAP_DESCRIPTORS(Name, lower, words)
#else /* MPICH's mpi_f08 has these names for calls with a buffer */
#define WRAP_DESCRIPTORS(Name, lower, words) WRAPPER(void, f08ts_##lower, "mpi_" #lower "_f08ts_", function_##Name, words, true, CALL_FORTRAN, SHARED)
#endif

#define WRAP(Name, lower, c_words, fortran_words, way, ...)                                                       \
    static const struct function function_##Name = {{sizeof("MPI_" #Name) - 1, "MPI_" #Name}, __VA_ARGS__};       \
    WRAPPER(int, c_##lower, "MPI_" #Name, function_##Name, c_words, false, CALL_C, way)                           \
    WRAPPER(void, f77_##lower, "mpi_" #lower "_", function_##Name, fortran_words, true, CALL_FORTRAN, SHARED)     \
    WRAPPER(void, f08_##lower, "mpi_" #lower "_f08_", function_##Name, fortran_words, true, CALL_FORTRAN, SHARED) \
    WRAP_DESCRIPTORS(Name, lower, fortran_words)

#include "wrappers.inc"
