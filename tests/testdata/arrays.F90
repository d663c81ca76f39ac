! Several arrays in a statement, for hpclog_f2018.f90.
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
    HPCLOG_INFO("test") ([1], cells, four)
    HPCLOG_INFO("test") ((cells%id), cells%id, ids)
    HPCLOG_INFO("test") (cells%id)
    HPCLOG_INFO("test") (ids)
    call pass_on(a(3:1:-1, 1), a, shifted)
    HPCLOG_INFO("test") (a(1:2, 1:2), names)
    HPCLOG_INFO("test") (a, doubled(a(:, 1)))
contains
    subroutine pass_on(shaped, sized, whole)
        real(real64), intent(in) :: shaped(:), sized(3, *)
        integer, allocatable, intent(in) :: whole(:)
        HPCLOG_INFO("test") (shaped, sized(1, :3), shaped, whole)
        HPCLOG_INFO("test") (whole, shaped)
    end subroutine

    function doubled(x)
        real(real64), intent(in) :: x(:)
        real(real64), allocatable :: doubled(:)
        doubled = 2*x
    end function
end program
