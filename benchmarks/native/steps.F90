! The statement of hpclog.c for Fortran.
subroutine log_in_fortran(step, residual) bind(c)
    use, intrinsic :: iso_c_binding
    use hpclog
    implicit none
    integer(c_int), value :: step
    real(c_double), value :: residual
    call hpclog_write("bench", HPCLOG_LEVEL_INFO, "step done", &
                      [hpclog_field("step", step), hpclog_field("residual", residual), hpclog_field("solver", "cg")], &
                      __FILE__, __LINE__)
end subroutine
