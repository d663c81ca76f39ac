! The statement of hpclog.c for Fortran.
#include "hpclog.fh"
subroutine log_in_fortran(step, residual) bind(c)
    use, intrinsic :: iso_c_binding
    use hpclog
    implicit none
    integer(c_int), value :: step
    real(c_double), value :: residual
#ifdef STATEMENT
    HPCLOG_INFO("bench") ("step done", "step=", step, "residual=", residual, "solver=", "cg")
#else
    call hpclog_write("bench", HPCLOG_LEVEL_INFO, "step done", &
                      [hpclog_field("step", step), hpclog_field("residual", residual), hpclog_field("solver", "cg")], &
                      __FILE__, __LINE__)
#endif
end subroutine

subroutine log_disabled_in_fortran(step, residual) bind(c)
    use, intrinsic :: iso_c_binding
    use hpclog
    implicit none
    integer(c_int), value :: step
    real(c_double), value :: residual
#ifdef STATEMENT
    HPCLOG_DEBUG("bench") ("step done", "step=", step, "residual=", residual, "solver=", "cg")
#else
    if (hpclog_enabled("bench", HPCLOG_LEVEL_DEBUG)) call hpclog_write("bench", HPCLOG_LEVEL_DEBUG, "step done", &
        [hpclog_field("step", step), hpclog_field("residual", residual), hpclog_field("solver", "cg")])
#endif
end subroutine
