! Arrays as plain items.
#include "hpclog.fh"
program arrays
    use, intrinsic :: iso_fortran_env
    use hpclog
    implicit none
    type :: cell
        real(real64) :: mass
        integer :: id
    end type
    type(cell), target :: cells(3)
    integer, pointer :: ids(:)
    integer, allocatable :: shifted(:)
    real(real64) :: a(3, 3)
    real :: cube(10, 10, 10) = 1, four(1, 1, 1, 1) = 1
    character(len=8) :: names(2) = ["ab", "cd"]
    integer :: i

    a = reshape([(i, i=1, 9)], [3, 3])
    cells = [(cell(i, i + 6), i=1, 3)]
    ids => cells%id
    allocate (shifted(-1:1), source=[4, 5, 6])
    HPCLOG_INFO("test") (a(3:1:-1, 1), a(:, 1)*2, a(1:3:2, 2:3), "v=", a(2, :), transpose(a))
    HPCLOG_INFO("test") (shifted, shifted(1:0), shifted([1, 0]), &
                         reshape([1, 2, 3, 4], [1, 2, 2]), [.true., .false.], [1_int8])
    HPCLOG_INFO("test") ([(1, 2), (3, 4)], names, cube)
    HPCLOG_INFO("test") (four, cells)
    HPCLOG_INFO("test") ((cells%id), cells%id, ids)
end program
