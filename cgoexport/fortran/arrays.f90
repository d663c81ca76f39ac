! What takes an array as a plain item. compose.awk puts it into the module.
    ! The first elements of an array that is an item.
    type :: elements
        integer :: count = 0, parts = 1, bytes = 0, length = 0
        integer(c_int32_t) :: kind = kind_int
        integer(c_int64_t) :: words(most_numbers)
        character(len=257) :: text ! of strings
        integer(c_intptr_t) :: span = 0 ! see any_rank.f90
    end type

contains

    recursive type(hpclog_field) function field_1(array) result(field)
        class(*), intent(in), target :: array(:)
        type(elements) :: taken
        call take_1(array, taken)
        field = field_of(taken, size(array, kind=c_int64_t))
    end function

    recursive type(hpclog_field) function field_2(array) result(field)
        class(*), intent(in), target :: array(:, :)
        type(elements) :: taken
        call take_2(array, taken)
        field = field_of(taken, size(array, kind=c_int64_t))
    end function

    recursive type(hpclog_field) function field_of(taken, total) result(field)
        type(elements), intent(inout) :: taken
        integer(c_int64_t), intent(in) :: total
        integer :: omitted
        omitted = int(min(total - taken%count, int(huge(0), c_int64_t)))
        if (taken%kind == 0) then
            field = hpclog_field("", "[an array of a type or rank that hpclog does not take]")
        else if (taken%count > 0 .and. taken%span /= 0 .and. taken%span /= taken%bytes) then
            field = hpclog_field("", "[this gfortran passes the array wrongly: put it in parentheses]")
        else if (taken%kind == kind_string) then
            if (omitted > 0) taken%text(len(taken%text):) = "." ! too long for a field, which so marks the cut
            field = hpclog_field("", taken%text(:taken%length))
        else
            call fill_numbers(field, "", numbers_header(taken%kind, taken%parts, .true., omitted), &
                              taken%words(:taken%count*taken%parts))
        end if
    end function

    recursive subroutine take_2(array, taken)
        class(*), intent(in), target :: array(:, :)
        type(elements), intent(inout) :: taken
        integer :: i
        do i = 1, size(array, 2)
            if (is_full(taken)) return
            call take_1(array(:, i), taken)
        end do
    end subroutine

    recursive subroutine take_1(array, taken)
        class(*), intent(in), target :: array(:)
        type(elements), intent(inout) :: taken
        integer :: i
        do i = 1, size(array)
            if (is_full(taken)) return
            call take_element(array(i), taken)
        end do
    end subroutine

    pure logical function is_full(taken)
        type(elements), intent(in) :: taken
        if (taken%kind == kind_string) then
            is_full = taken%length == len(taken%text)
        else
            is_full = (taken%count + 1)*taken%parts > most_numbers .or. taken%kind == 0
        end if
    end function

    recursive subroutine take_element(element, taken)
        class(*), intent(in), target :: element
        type(elements), intent(inout) :: taken
        type(c_field) :: raw(20)
        type(hpclog_field), target :: room(20)
        integer(c_size_t) :: one
        one = 0
        call add_item(element, 1, raw, room, one)
        taken%count = taken%count + 1
        taken%bytes = storage_size(element)/8
        taken%kind = raw(1)%kind
        select type (element)
        type is (character(len=*))
            taken%bytes = len(element)
            taken%text(taken%length + 1:) = element
            taken%length = min(taken%length + trimmed(element) + 1, len(taken%text))
        class default
            if (taken%kind == kind_string .or. same_type_as(element, room(1))) then
                taken%kind = 0
            else if (taken%kind == kind_numbers) then ! a complex number, whose first byte is the kind of its parts
                taken%kind = iachar(room(1)%text(1:1))
                taken%parts = 2
                taken%words(2*taken%count - 1:2*taken%count) = transfer(room(1)%text(9:24), 0_c_int64_t, 2)
            else
                taken%words(taken%count) = raw(1)%value
            end if
        end select
    end subroutine
