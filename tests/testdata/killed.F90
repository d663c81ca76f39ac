! See killed.c.
#include "hpclog.fh"
program killed
    use hpclog
    implicit none
    integer :: i
    call hpclog_configure("trace", "test")
    call hpclog_configure("output", "killed.%r.hlog")
    do i = 0, 999
        HPCLOG_INFO("test") ("record", "i=", i, "by=", "cg") ! logs
    end do
    call kill(getpid(), 9)
end program
