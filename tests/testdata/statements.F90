! Uses all that hpclog.fh has. Its argument names a scenario.
#include "hpclog.fh"
program statements
    use, intrinsic :: iso_fortran_env
    use hpclog
    implicit none
    character(len=16) :: scenario
    integer :: i, evaluated = 0

    call get_command_argument(1, scenario)
    select case (scenario)
    case ("items")
        do i = 1, 2 ! the first record takes another way
            call items()
        end do
    case ("array")
        call array_items()
    case ("context")
        call hpclog_context_set("step  ", 7)
        call hpclog_context_set("by", scenario)
        HPCLOG_INFO("test") ("both", "n=", 1)
        call hpclog_context_set("step", 7.5)
        call hpclog_context_clear("by ")
        call hpclog_write("test", HPCLOG_LEVEL_INFO, "one")
        call hpclog_context_clear()
        HPCLOG_INFO("test") ("none")
    case ("limits")
        call limits()
    case ("threads")
        !$omp parallel do num_threads(4)
        do i = 0, 3999
            HPCLOG_INFO("test") ("outer", i, "twice=", twice(i))
        end do
    case ("channels")
        do i = 1, 20000
            HPCLOG_INFO("test."//digits_of(i)) ("record", i - 1)
        end do
    case ("deep")
        i = nested(10)
    case ("assert")
        HPCLOG_ASSERT(.true., "off") ("holds")
        HPCLOG_ASSERT(evaluated > 0, "off") ("last", "n=", evaluated)
    case ("fatal")
        HPCLOG_FATAL("off") ("last", "n=", evaluated)
    case ("configure")
        call hpclog_configure("Trace  ", "a=loud, b   ", i)
        HPCLOG_INFO("b") ("status", i)
    end select
    if (evaluated > 0) error stop "a disabled statement has evaluated its items"
contains
    subroutine items()
        character(len=20) :: name = "cg"
        character(len=:), allocatable :: text
        real(real64) :: grid(3, 40), nan
        type :: own
            integer :: part
        end type
        integer :: k
        text = "deferred"
        grid = reshape([(k*0.5_real64, k=1, size(grid))], shape(grid))
        nan = transfer(int(z'7FF4000000000000', int64), nan) ! it signals
        HPCLOG_TRACE("test") ("step", 7, " done by ", name, "{} 100%")
        HPCLOG_DEBUG("test  ") ("done", "dt =", 0.1_real64, ", by=", name)
        HPCLOG_INFO("test") ("the sum is =", 0.1, .true., -3_int8, huge(1_int64), "x=")
        HPCLOG_INFO("test") (text(2:3), trim(name)//"!", (1.5, -2), own(1), nan)
        HPCLOG_WARN("test") ("z=", (0.1_real64, 2), hpclog_field("w", (1.0, 0.1)))
        HPCLOG_ERROR("test") ("arrays", hpclog_field("column", grid(:, 2)), &
                              hpclog_field("row", grid(1, 1:3)), hpclog_field("none", grid(1:0, 1)), &
                              hpclog_field("i", [1, -2]), hpclog_field("l", [2_int64**40]), &
                              hpclog_field("f", [0.1, -1e30]), hpclog_field("b", [.true., .false.]), &
                              hpclog_field("c", [(1, 2), (3, -4)]), hpclog_field("nan", [nan]))
        HPCLOG_INFO("test") (hpclog_field("long", [(k, k=1, 40)]))
        HPCLOG_INFO("test") ()
        HPCLOG_INFO("test") (1, ">=", 2, "n /=", 3, "(i,j)=", 4, "x(1)=", 5)
        call with_gap(b=2)
        HPCLOG_CHECK(name == "cg", "test") ("holds", counted())
        HPCLOG_CHECK(name == "a,b", "test") ("name is", name)
        HPCLOG_INFO("off") (counted())
        call hpclog_write("test", HPCLOG_LEVEL_INFO, "bare", [hpclog_field("v", [1, 2])])
    end subroutine

    subroutine array_items()
        type :: cell
            real(real64) :: mass
            integer :: id
        end type
        type(cell) :: cells(3) = [cell(1, 7), cell(2, 8), cell(3, 9)]
        real :: a(2, 2) = reshape([1, 2, 3, 4], [2, 2])
        HPCLOG_INFO("test") ("ids", cells%id, "are", 3)
        HPCLOG_INFO("test") ("row", "v=", a(2, :), hpclog_field("w", [0.5]))
        HPCLOG_INFO("test") (transpose(a))
        HPCLOG_INFO("test") ([.true., .false.], hpclog_field("", a(1:0, 1)))
        HPCLOG_INFO("test") ([(1, 2)])
    end subroutine

    subroutine with_gap(a, b)
        integer, intent(in), optional :: a, b
        HPCLOG_INFO("test") ("gap", "a=", a, "b=", b)
    end subroutine

    subroutine limits()
        type(hpclog_span) :: span, unused
        HPCLOG_SPAN_BEGIN(span, "test", HPCLOG_LEVEL_INFO, "span")
        HPCLOG_SPAN_BEGIN(unused, "off", HPCLOG_LEVEL_INFO, "span")
        do i = 0, 9
            HPCLOG_ONCE("once", HPCLOG_LEVEL_INFO) ("call", i)
            HPCLOG_EVERY(4_int64, "every", HPCLOG_LEVEL_INFO) ("call", i)
            HPCLOG_AT_MOST_EVERY(100, "rare", 2) ("call", i)
            HPCLOG_AT_MOST_EVERY(1e-3, "often", 2) ("call", i)
            call execute_command_line("sleep 0.002")
        end do
        HPCLOG_SPAN_END(unused)
        HPCLOG_SPAN_END(span)
        HPCLOG_SPAN_END(span)
    end subroutine

    integer function counted()
        evaluated = evaluated + 1
        counted = evaluated
    end function

    recursive integer function twice(n)
        integer, intent(in) :: n
        HPCLOG_DEBUG("inner") ("inner", n)
        twice = 2*n
    end function

    recursive integer function nested(depth) result(same)
        integer, intent(in) :: depth
        same = depth
        if (depth == 0) return
        HPCLOG_INFO("test") ("record", nested(depth - 1) - 2)
    end function

    character(len=5) function digits_of(n)
        integer, intent(in) :: n
        write (digits_of, "(i0)") n
    end function
end program
