! hpclog for Fortran 2008. Compile this file with the program, since module
! files do not carry between compilers, and link with -lhpclog.
! hpclog_f2018.f90 is the same, but needs Fortran 2018 and takes several arrays in a statement.
!
! The statements of hpclog.fh are the short way to log. Without a preprocessor:
!
!     call hpclog_write("solver", HPCLOG_LEVEL_INFO, "step done", [hpclog_field("step", i)])
!
! Trailing blanks of every string are left out. Any thread may call. Names that end
! in an underscore serve hpclog.fh, and are not for use.
module hpclog
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: hpclog_field, hpclog_enabled, hpclog_write, hpclog_flush, hpclog_set_rank, hpclog_catch_signals, hpclog_configure
    public :: hpclog_context_set, hpclog_context_clear
    public :: hpclog_span, hpclog_if_, hpclog_unless_, hpclog_every_, hpclog_seconds_, hpclog_put_, hpclog_begin_, hpclog_end_

    ! In hpclog_write, HPCLOG_LEVEL_FATAL does not stop the program.
    integer, parameter, public :: HPCLOG_LEVEL_TRACE = 0, HPCLOG_LEVEL_DEBUG = 1, HPCLOG_LEVEL_INFO = 2, &
                                  HPCLOG_LEVEL_WARN = 3, HPCLOG_LEVEL_ERROR = 4, HPCLOG_LEVEL_FATAL = 5

    integer(c_int32_t), parameter :: kind_int = 1, kind_double = 3, kind_bool = 4, kind_string = 6, kind_float = 8, &
                                     kind_numbers = 10
    integer, parameter :: most_numbers = 31, most_complex = 15 ! of an array, in a field

    ! hpclog_field(key, value) takes a number, a logical, an array of these, or a string.
    ! Its strings have a fixed length, since compilers leak allocatable parts of
    ! function results in an array constructor. Padding them would take most of a call's time.
    type :: hpclog_field
        private
        integer(c_int64_t) :: bits ! of a string or an array, the length of text
        integer(c_int32_t) :: kind
        character(len=129, kind=c_char) :: key ! ends with a zero
        character(len=256, kind=c_char) :: text
    end type

    interface hpclog_field
        module procedure int32_field, int64_field, float_field, double_field, logical_field, string_field, &
            complex_field, double_complex_field, int32s_field, int64s_field, floats_field, doubles_field, logicals_field, &
            complexes_field, double_complexes_field
    end interface

    ! What HPCLOG_SPAN_END needs to know of its beginning.
    type :: hpclog_span
        private
        logical :: is_open = .false.
        integer :: level, line
        integer(c_int64_t) :: began
        character(len=128) :: channel, file
        character(len=256) :: name
    end type

    ! hpclog_field of hpclog.h.
    type, bind(c) :: c_field
        type(c_ptr) :: key
        integer(c_int32_t) :: kind, literal_key
        integer(c_int64_t) :: value
        integer(c_size_t) :: length
    end type

    interface
        subroutine hpclog_flush() bind(c)
        end subroutine

        subroutine hpclog_set_rank(rank, size) bind(c)
            import
            integer(c_int), value :: rank, size
        end subroutine

        integer(c_int) function c_enabled(channel, level) bind(c, name="hpclog_enabled")
            import
            character(kind=c_char), intent(in) :: channel(*)
            integer(c_int), value :: level
        end function

        integer(c_int) function c_catch_signals(signals) bind(c, name="hpclog_catch_signals")
            import
            character(kind=c_char), intent(in) :: signals(*)
        end function

        integer(c_int) function c_configure(name, value) bind(c, name="hpclog_configure")
            import
            character(kind=c_char), intent(in) :: name(*), value(*)
        end function

        integer(c_int) function c_context_set(field) bind(c, name="hpclog_context_set")
            import
            type(c_field), value :: field
        end function

        subroutine c_context_clear(key) bind(c, name="hpclog_context_clear")
            import
            type(c_ptr), value :: key
        end subroutine

        integer(c_int) function c_list_begin(channel, channel_length, level, file, file_length, line, every, seconds) &
            bind(c, name="hpclog_list_begin")
            import
            character(kind=c_char), intent(in) :: channel(*), file(*)
            integer(c_size_t), value :: channel_length, file_length
            integer(c_int), value :: level, line
            integer(c_int64_t), value :: every
            real(c_double), value :: seconds
        end function

        subroutine c_list_end(items, count) bind(c, name="hpclog_list_end")
            import
            type(c_field), intent(inout) :: items(*)
            integer(c_size_t), value :: count
        end subroutine

        type(c_ptr) function c_define(channel, level, file, line, function, fields, count) bind(c, name="hpclog_define")
            import
            character(kind=c_char), intent(in) :: channel(*), file(*)
            integer(c_int), value :: level, line
            type(c_ptr), value :: function
            type(c_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
        end function

        subroutine c_write_defined(site, message, length, fields) bind(c, name="hpclog_write_defined")
            import
            type(c_ptr), value :: site
            character(kind=c_char), intent(in) :: message(*)
            integer(c_size_t), value :: length
            type(c_field), intent(in) :: fields(*)
        end subroutine

        subroutine c_write_event(channel, level, file, line, message, fields, count) bind(c, name="hpclog_write_event")
            import
            character(kind=c_char), intent(in) :: channel(*), file(*), message(*)
            integer(c_int), value :: level, line
            type(c_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
        end subroutine
    end interface

contains

    ! Whether a record of this level would be written or recorded.
    recursive logical function hpclog_enabled(channel, level)
        character(len=*), intent(in) :: channel
        integer, intent(in) :: level
        hpclog_enabled = c_enabled(trim(channel)//c_null_char, int(level, c_int)) /= 0
    end function

    recursive subroutine hpclog_write(channel, level, message, fields, file, line)
        character(len=*), intent(in) :: channel, message
        integer, intent(in) :: level
        type(hpclog_field), intent(in), optional, target :: fields(:)
        character(len=*), intent(in), optional :: file
        integer, intent(in), optional :: line
        type(hpclog_field), target :: none(0)
        integer(c_int) :: line_number

        line_number = 0
        if (present(line)) line_number = int(line, c_int)
        if (present(fields)) then
            call write_fields(fields)
        else
            call write_fields(none)
        end if
    contains
        recursive subroutine write_fields(all)
            type(hpclog_field), intent(in), target :: all(:)
            if (present(file)) then
                call write_at(channel, int(level, c_int), message, all, file, line_number)
            else
                call write_at(channel, int(level, c_int), message, all, "", line_number)
            end if
        end subroutine
    end subroutine

    ! It allocates nothing, unless the library has no room for another site.
    recursive subroutine write_at(channel, level, message, fields, file, line)
        character(len=*), intent(in) :: channel, message, file
        integer(c_int), intent(in) :: level, line
        type(hpclog_field), intent(in), target :: fields(:)
        integer, parameter :: most_fields = 1025 ! one more than a record takes, so that the library marks the cut
        type(c_field) :: raw(min(size(fields), most_fields))
        character(len=129, kind=c_char) :: c_channel
        character(len=len(file) + 1, kind=c_char) :: c_file
        type(c_ptr) :: site
        integer(c_size_t) :: i, count

        count = size(raw)
        do i = 1, count
            call point_to(fields(i), raw(i))
        end do
        call to_c(channel, c_channel)
        call to_c(file, c_file)
        site = c_define(c_channel, level, c_file, line, c_null_ptr, raw, count)
        if (c_associated(site)) then
            call c_write_defined(site, message, c_length(message), raw)
        else
            call c_write_event(c_channel, level, c_file, line, trim(message)//c_null_char, raw, count)
        end if
    end subroutine

    recursive subroutine point_to(field, raw)
        type(hpclog_field), intent(in), target :: field
        type(c_field), intent(out) :: raw
        raw = c_field(c_loc(field%key(1:1)), field%kind, 0, field%bits, 0)
        if (field%kind == kind_string .or. field%kind == kind_numbers) then
            raw%value = transfer(c_loc(field%text(1:1)), raw%value)
            raw%length = field%bits
        end if
    end subroutine

    ! Each of the next four begins a statement. If it returns true, hpclog_put_ must follow.
    recursive logical function hpclog_if_(channel, level, file, line)
        character(len=*), intent(in) :: channel, file
        integer, intent(in) :: level, line
        hpclog_if_ = admitted(1_c_int64_t, 0.0_c_double, channel, level, file, line)
    end function

    recursive logical function hpclog_unless_(condition, channel, level, file, line)
        logical, intent(in) :: condition
        character(len=*), intent(in) :: channel, file
        integer, intent(in) :: level, line
        hpclog_unless_ = .false.
        if (.not. condition) hpclog_unless_ = hpclog_if_(channel, level, file, line)
    end function

    recursive logical function hpclog_every_(calls, channel, level, file, line)
        class(*), intent(in) :: calls
        character(len=*), intent(in) :: channel, file
        integer, intent(in) :: level, line
        hpclog_every_ = admitted(int(number(calls), c_int64_t), 0.0_c_double, channel, level, file, line)
    end function

    recursive logical function hpclog_seconds_(seconds, channel, level, file, line)
        class(*), intent(in) :: seconds
        character(len=*), intent(in) :: channel, file
        integer, intent(in) :: level, line
        hpclog_seconds_ = admitted(1_c_int64_t, number(seconds), channel, level, file, line)
    end function

    ! With a type that is not listed, nothing is held back.
    pure real(c_double) function number(given)
        class(*), intent(in) :: given
        number = 0
        select type (given)
        type is (integer(c_int32_t))
            number = given
        type is (integer(c_int64_t))
            number = real(min(given, 2_c_int64_t**53), c_double)
        type is (real(c_float))
            number = given
        type is (real(c_double))
            number = given
        end select
    end function

    recursive logical function admitted(every, seconds, channel, level, file, line)
        integer(c_int64_t), intent(in) :: every
        real(c_double), intent(in) :: seconds
        character(len=*), intent(in) :: channel, file
        integer, intent(in) :: level, line
        admitted = c_list_begin(channel, len(channel, c_size_t), int(level, c_int), file, len(file, c_size_t), &
                                int(line, c_int), every, seconds) /= 0
    end function

    recursive subroutine hpclog_put_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19, a20)
        class(*), intent(in), optional, target :: a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, &
                                                  a11, a12, a13, a14, a15, a16, a17, a18, a19, a20
        type(c_field) :: raw(20)
        type(hpclog_field), target :: room(20)
        integer(c_size_t) :: count
        count = 0
        if (present(a1)) call add_item(a1, 1, raw, room, count)
        if (present(a2)) call add_item(a2, 2, raw, room, count)
        if (present(a3)) call add_item(a3, 3, raw, room, count)
        if (present(a4)) call add_item(a4, 4, raw, room, count)
        if (present(a5)) call add_item(a5, 5, raw, room, count)
        if (present(a6)) call add_item(a6, 6, raw, room, count)
        if (present(a7)) call add_item(a7, 7, raw, room, count)
        if (present(a8)) call add_item(a8, 8, raw, room, count)
        if (present(a9)) call add_item(a9, 9, raw, room, count)
        if (present(a10)) call add_item(a10, 10, raw, room, count)
        if (present(a11)) call add_item(a11, 11, raw, room, count)
        if (present(a12)) call add_item(a12, 12, raw, room, count)
        if (present(a13)) call add_item(a13, 13, raw, room, count)
        if (present(a14)) call add_item(a14, 14, raw, room, count)
        if (present(a15)) call add_item(a15, 15, raw, room, count)
        if (present(a16)) call add_item(a16, 16, raw, room, count)
        if (present(a17)) call add_item(a17, 17, raw, room, count)
        if (present(a18)) call add_item(a18, 18, raw, room, count)
        if (present(a19)) call add_item(a19, 19, raw, room, count)
        if (present(a20)) call add_item(a20, 20, raw, room, count)
        call c_list_end(raw, count)
    end subroutine

    ! Reals are only copied, since the program may trap any arithmetic on a NaN.
    recursive subroutine add_item(item, position, list, room, count)
        class(*), intent(in), target :: item
        integer, intent(in) :: position
        type(c_field), intent(inout) :: list(20)
        type(hpclog_field), intent(inout), target :: room(20) ! for complex numbers
        integer(c_size_t), intent(inout) :: count
        character(len=40), target, save :: unknown = "[a type that hpclog does not take]", absent = "[absent]"
        do count = count + 1, position - 1 ! optional arguments of the caller's
            list(count) = c_field(c_null_ptr, kind_string, 0, transfer(c_loc(absent(1:1)), 0_c_int64_t), len(absent))
        end do
        associate (raw => list(count))
            raw = c_field(c_null_ptr, kind_int, 0, 0, 0)
            select type (item)
            type is (character(len=*))
                raw%kind = kind_string
                raw%length = len(item)
                if (len(item) > 0) raw%value = transfer(c_loc(item(1:1)), raw%value)
            type is (integer(c_int32_t))
                raw%value = item
            type is (real(c_double))
                raw%kind = kind_double
                raw%value = transfer(item, raw%value)
            type is (integer(c_int64_t))
                raw%value = item
            type is (real(c_float))
                raw%kind = kind_float
                raw%value = transfer(item, 0_c_int32_t)
            type is (logical)
                raw%kind = kind_bool
                raw%value = merge(1, 0, item)
            type is (hpclog_field)
                call point_to(item, raw)
                if (item%key(1:1) == c_null_char) raw%key = c_null_ptr ! it is then part of the message
            type is (complex(c_double))
                room(count) = hpclog_field("", item)
                call point_to(room(count), raw)
                raw%key = c_null_ptr
            type is (complex(c_float))
                room(count) = hpclog_field("", item)
                call point_to(room(count), raw)
                raw%key = c_null_ptr
            type is (integer(c_int16_t))
                raw%value = item
            type is (integer(c_int8_t))
                raw%value = item
            type is (logical(c_bool))
                raw%kind = kind_bool
                raw%value = merge(1, 0, logical(item))
            class default
                raw = c_field(c_null_ptr, kind_string, 0, transfer(c_loc(unknown(1:1)), raw%value), len_trim(unknown))
            end select
        end associate
    end subroutine

    recursive subroutine hpclog_begin_(span, channel, level, name, file, line)
        type(hpclog_span), intent(out) :: span
        character(len=*), intent(in) :: channel, name, file
        integer, intent(in) :: level, line
        span%level = min(level, HPCLOG_LEVEL_ERROR)
        span%is_open = hpclog_if_(channel, span%level, file, line)
        if (.not. span%is_open) return
        span%name = name
        call hpclog_put_(span%name, hpclog_field("span", "begin"))
        span%channel = channel
        span%file = file(index(file, "/", back=.true.) + 1:)
        span%line = line
        call system_clock(span%began)
    end subroutine

    recursive subroutine hpclog_end_(span)
        type(hpclog_span), intent(inout) :: span
        integer(c_int64_t), parameter :: nanos = 1000000000
        integer(c_int64_t) :: ticks, rate
        if (.not. span%is_open) return
        span%is_open = .false.
        call system_clock(ticks, rate)
        ticks = ticks - span%began
        if (hpclog_if_(span%channel, span%level, span%file, span%line)) call hpclog_put_( &
            span%name, hpclog_field("span", "end"), hpclog_field("duration_ns", ticks/rate*nanos + mod(ticks, rate)*nanos/rate))
    end subroutine

    ! len_trim without a call of the runtime, for the usual string that has no blank at its end.
    pure integer function trimmed(text)
        character(len=*), intent(in) :: text
        trimmed = len(text)
        if (trimmed == 0) return
        if (iachar(text(trimmed:trimmed)) == iachar(" ")) trimmed = len_trim(text)
    end function

    ! The length up to trailing blanks, or up to a zero that C has left in text.
    pure integer(c_size_t) function c_length(text)
        character(len=*), intent(in) :: text
        integer :: i
        do i = 1, trimmed(text)
            if (text(i:i) == c_null_char) exit
        end do
        c_length = i - 1
    end function

    ! Copies as much of text as fits before a zero. For a short name, a loop is quicker than an assignment.
    pure subroutine to_c(text, copy)
        character(len=*), intent(in) :: text
        character(len=*, kind=c_char), intent(out) :: copy
        integer :: i
        do i = 1, min(trimmed(text), len(copy) - 1)
            if (text(i:i) == c_null_char) exit
            copy(i:i) = text(i:i)
        end do
        copy(i:i) = c_null_char
    end subroutine

    ! Adds a field to each later record of the thread, as hpclog.h describes. value is a number, a logical or a string.
    recursive subroutine hpclog_context_set(key, value)
        character(len=*), intent(in) :: key
        class(*), intent(in), target :: value
        character(len=129, kind=c_char), target :: c_key
        type(c_field) :: raw(20)
        type(hpclog_field), target :: room(20)
        integer(c_size_t) :: count
        count = 0
        call add_item(value, 1, raw, room, count)
        select type (value)
        type is (character(len=*))
            raw(1)%length = trimmed(value)
        end select
        call to_c(key, c_key)
        raw(1)%key = c_loc(c_key(1:1))
        count = c_context_set(raw(1)) ! a failure gets a message
    end subroutine

    ! Without a key, it removes all.
    recursive subroutine hpclog_context_clear(key)
        character(len=*), intent(in), optional :: key
        character(len=129, kind=c_char), target :: c_key
        if (present(key)) then
            call to_c(key, c_key)
            call c_context_clear(c_loc(c_key(1:1)))
        else
            call c_context_clear(c_null_ptr)
        end if
    end subroutine

    ! Gives signals, such as "SEGV,FPE" or "default", a crash report. Returns
    ! false, after a message, if one of them is not valid.
    logical function hpclog_catch_signals(signals)
        character(len=*), intent(in) :: signals
        hpclog_catch_signals = c_catch_signals(trim(signals)//c_null_char) == 0
    end function

    ! Gives a setting by its flag's name, as hpclog.h describes. A bad one gets a message,
    ! and status is then negative. Otherwise it is 0.
    subroutine hpclog_configure(name, value, status)
        character(len=*), intent(in) :: name, value
        integer, intent(out), optional :: status
        integer(c_int) :: code
        code = c_configure(trim(name)//c_null_char, trim(value)//c_null_char)
        if (present(status)) status = code
    end subroutine

    ! As a function, this would copy the whole field once more.
    pure subroutine fill(field, key, kind, bits)
        type(hpclog_field), intent(out) :: field
        character(len=*), intent(in) :: key
        integer(c_int32_t), intent(in) :: kind
        integer(c_int64_t), intent(in) :: bits
        call to_c(key, field%key)
        field%kind = kind
        field%bits = bits
    end subroutine

    pure type(hpclog_field) function int32_field(key, value) result(field)
        character(len=*), intent(in) :: key
        integer(c_int32_t), intent(in) :: value
        call fill(field, key, kind_int, int(value, c_int64_t))
    end function

    pure type(hpclog_field) function int64_field(key, value) result(field)
        character(len=*), intent(in) :: key
        integer(c_int64_t), intent(in) :: value
        call fill(field, key, kind_int, value)
    end function

    pure type(hpclog_field) function float_field(key, value) result(field)
        character(len=*), intent(in) :: key
        real(c_float), intent(in) :: value
        call fill(field, key, kind_float, int(transfer(value, 0_c_int32_t), c_int64_t))
    end function

    pure type(hpclog_field) function double_field(key, value) result(field)
        character(len=*), intent(in) :: key
        real(c_double), intent(in) :: value
        call fill(field, key, kind_double, transfer(value, 0_c_int64_t))
    end function

    pure type(hpclog_field) function logical_field(key, value) result(field)
        character(len=*), intent(in) :: key
        logical, intent(in) :: value
        call fill(field, key, kind_bool, merge(1_c_int64_t, 0_c_int64_t, value))
    end function

    pure type(hpclog_field) function string_field(key, value) result(field)
        character(len=*), intent(in) :: key, value
        character(len=*), parameter :: cut_mark = " [cut]"
        integer :: length
        length = min(trimmed(value), len(field%text))
        call fill(field, key, kind_string, int(length, c_int64_t))
        field%text(1:length) = value(1:length)
        if (trimmed(value) > length) field%text(len(field%text) - len(cut_mark) + 1:) = cut_mark
    end function

    ! The first 8 bytes of a complex number or an array. parts is 2 for complex numbers, and otherwise 1.
    pure integer(c_int64_t) function numbers_header(kind, parts, is_array, omitted)
        integer(c_int32_t), intent(in) :: kind
        integer, intent(in) :: parts, omitted
        logical, intent(in) :: is_array
        numbers_header = kind + 2**8*(parts - 1) + merge(2**16, 0, is_array) + 2_c_int64_t**32*max(omitted, 0)
    end function

    pure subroutine fill_numbers(field, key, header, words)
        type(hpclog_field), intent(out) :: field
        character(len=*), intent(in) :: key
        integer(c_int64_t), intent(in) :: header, words(:)
        integer :: i
        call fill(field, key, kind_numbers, 8*(size(words, kind=c_int64_t) + 1))
        field%text(1:8) = transfer(header, "12345678")
        do i = 1, size(words)
            field%text(8*i + 1:8*i + 8) = transfer(words(i), "12345678")
        end do
    end subroutine

    pure type(hpclog_field) function complex_field(key, value) result(field)
        character(len=*), intent(in) :: key
        complex(c_float), intent(in) :: value
        call fill_numbers(field, key, numbers_header(kind_float, 2, .false., 0), int(transfer(value, 0_c_int32_t, 2), c_int64_t))
    end function

    pure type(hpclog_field) function double_complex_field(key, value) result(field)
        character(len=*), intent(in) :: key
        complex(c_double), intent(in) :: value
        call fill_numbers(field, key, numbers_header(kind_double, 2, .false., 0), transfer(value, 0_c_int64_t, 2))
    end function

    ! The next ones go element by element, since gfortran 12 can transfer a section of an array wrongly.
    pure type(hpclog_field) function int32s_field(key, value) result(field)
        character(len=*), intent(in) :: key
        integer(c_int32_t), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_int, 1, .true., size(value) - most_numbers), &
                          [(int(value(i), c_int64_t), i=1, min(size(value), most_numbers))])
    end function

    pure type(hpclog_field) function int64s_field(key, value) result(field)
        character(len=*), intent(in) :: key
        integer(c_int64_t), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_int, 1, .true., size(value) - most_numbers), &
                          [(value(i), i=1, min(size(value), most_numbers))])
    end function

    pure type(hpclog_field) function floats_field(key, value) result(field)
        character(len=*), intent(in) :: key
        real(c_float), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_float, 1, .true., size(value) - most_numbers), &
                          [(int(transfer(value(i), 0_c_int32_t), c_int64_t), i=1, min(size(value), most_numbers))])
    end function

    pure type(hpclog_field) function doubles_field(key, value) result(field)
        character(len=*), intent(in) :: key
        real(c_double), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_double, 1, .true., size(value) - most_numbers), &
                          [(transfer(value(i), 0_c_int64_t), i=1, min(size(value), most_numbers))])
    end function

    pure type(hpclog_field) function logicals_field(key, value) result(field)
        character(len=*), intent(in) :: key
        logical, intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_bool, 1, .true., size(value) - most_numbers), &
                          [(merge(1_c_int64_t, 0_c_int64_t, value(i)), i=1, min(size(value), most_numbers))])
    end function

    pure type(hpclog_field) function complexes_field(key, value) result(field)
        character(len=*), intent(in) :: key
        complex(c_float), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_float, 2, .true., size(value) - most_complex), &
                          [(int(transfer(value(i), 0_c_int32_t, 2), c_int64_t), i=1, min(size(value), most_complex))])
    end function

    pure type(hpclog_field) function double_complexes_field(key, value) result(field)
        character(len=*), intent(in) :: key
        complex(c_double), intent(in) :: value(:)
        integer :: i
        call fill_numbers(field, key, numbers_header(kind_double, 2, .true., size(value) - most_complex), &
                          [(transfer(value(i), 0_c_int64_t, 2), i=1, min(size(value), most_complex))])
    end function
end module
