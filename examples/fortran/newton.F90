! Logging from Fortran.
!
!     gfortran $PREFIX/include/hpclog.f90 newton.F90 -lhpclog -o newton && HPCLOG_TRACE=newton ./newton
program newton
    use, intrinsic :: iso_fortran_env, only: real64
    use hpclog
    implicit none
    real(real64) :: x = 1
    integer :: step

    do step = 1, 4
        x = (x + 2/x)/2
        call hpclog_write("newton", HPCLOG_LEVEL_DEBUG, "step done", &
                          [hpclog_field("step", step), hpclog_field("x", x)], "newton.F90", __LINE__)
    end do
    call hpclog_write("newton", HPCLOG_LEVEL_INFO, "finished", &
                      [hpclog_field("method", "Newton"), hpclog_field("converged", abs(x*x - 2) < 1e-9_real64), &
                       hpclog_field("root", real(x))])
end program
