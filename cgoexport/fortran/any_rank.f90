! What takes several arrays in one statement. It needs Fortran 2018, so compose.awk puts it only into hpclog_f2018.f90.
    logical, parameter :: has_faulty_arrays = index(compiler_version(), "GCC version 1") == 1 .and. &
                                              llt(compiler_version(), "GCC version 16")

contains

    recursive subroutine add_any(item, position, list, room, count)
        class(*), intent(in), target :: item(..)
        integer, intent(in) :: position
        type(c_field), intent(inout) :: list(20)
        type(hpclog_field), intent(inout), target :: room(20)
        integer(c_size_t), intent(inout) :: count
        select rank (item)
        rank (0)
            call add_item(item, position, list, room, count)
            return
        end select
        room(position) = field_any(item)
        call add_item(room(position), position, list, room, count)
    end subroutine

    recursive type(hpclog_field) function field_any(array) result(field)
        class(*), intent(in), target :: array(..)
        procedure(take_any), pointer :: in_its_place
        type(elements) :: taken
        call c_f_procpointer(c_funloc(note_span), in_its_place)
        if (has_faulty_arrays) call in_its_place(array, taken)
        call take_any(array, taken)
        field = field_of(taken, size(array, kind=c_int64_t))
    end function

    ! For a part of a derived type, such as cells%mass, older gfortran gives a class(*) the wrong elements. That shows
    ! only in its own description of the array, which this gets by being called in place of take_any.
    recursive subroutine note_span(descriptor, taken)
        integer(c_intptr_t), intent(in) :: descriptor(5)
        type(elements), intent(inout) :: taken
        taken%span = descriptor(5)
    end subroutine

    ! Each rank has a procedure of its own, since gfortran gets the bounds wrong within select rank.
    recursive subroutine take_any(array, taken)
        class(*), intent(in), target :: array(..)
        type(elements), intent(inout) :: taken
        select rank (array)
        rank (1)
            call take_1(array, taken)
        rank (2)
            call take_2(array, taken)
        rank (3)
            call take_3(array, taken)
        rank default
            taken%kind = 0
        end select
    end subroutine

    recursive subroutine take_3(array, taken)
        class(*), intent(in), target :: array(:, :, :)
        type(elements), intent(inout) :: taken
        integer :: i
        do i = 1, min(size(array, 3), len(taken%text))
            call take_2(array(:, :, i), taken)
        end do
    end subroutine
