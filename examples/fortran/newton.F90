! Logging from Fortran.
!
!     gfortran -I$PREFIX/include $PREFIX/include/hpclog.f90 newton.F90 $(pkg-config --libs hpclog) -o newton
!     mpirun -n 4 hpclog run --trace newton -- ./newton
#include "hpclog.fh"
program newton
    use, intrinsic :: iso_fortran_env, only: real64
    use hpclog
    implicit none
    complex(real64) :: z = (1, 1)
    real :: errors(6)
    type(hpclog_span) :: solving
    integer :: step

    call hpclog_configure("trace", "newton=info")
    HPCLOG_SPAN_BEGIN(solving, "newton", HPCLOG_LEVEL_INFO, "solve")
    do step = 1, size(errors)
        z = (z - 4/z)/2
        errors(step) = real(abs(z*z + 4))
        HPCLOG_DEBUG("newton") ("step", step, "is done", "z=", z)
    end do
    HPCLOG_SPAN_END(solving)
    HPCLOG_CHECK(errors(6) < 1e-9, "newton") ("no root near", z)
    HPCLOG_INFO("newton") ("finished", "root=", aimag(z), &
                           hpclog_field("errors", errors(1:2)))
end program
