! hpclog for Fortran 2008. Compile this file with the program, since module
! files do not carry between compilers, and link with -lhpclog.
!
!     call hpclog_write("solver", HPCLOG_LEVEL_INFO, "step done", &
!                       [hpclog_field("step", i), hpclog_field("residual", r)], __FILE__, __LINE__)
!
! Trailing blanks of every string are left out. Any thread may call.
module hpclog
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: hpclog_field, hpclog_enabled, hpclog_write, hpclog_flush, hpclog_set_rank, hpclog_catch_signals

    ! HPCLOG_LEVEL_FATAL does not stop the program.
    integer, parameter, public :: HPCLOG_LEVEL_TRACE = 0, HPCLOG_LEVEL_DEBUG = 1, HPCLOG_LEVEL_INFO = 2, &
                                  HPCLOG_LEVEL_WARN = 3, HPCLOG_LEVEL_ERROR = 4, HPCLOG_LEVEL_FATAL = 5

    integer(c_int32_t), parameter :: kind_int = 1, kind_double = 3, kind_bool = 4, kind_string = 6, kind_float = 8

    ! hpclog_field(key, value) takes an integer, a real, a logical or a string.
    ! Its strings have a fixed length, since compilers leak allocatable parts of
    ! function results in an array constructor. Padding them would take most of a call's time.
    type :: hpclog_field
        private
        integer(c_int64_t) :: bits ! of a string, its length
        integer(c_int32_t) :: kind
        character(len=129, kind=c_char) :: key ! ends with a zero
        character(len=256, kind=c_char) :: text
    end type

    interface hpclog_field
        module procedure int32_field, int64_field, float_field, double_field, logical_field, string_field
    end interface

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
            raw(i) = c_field(c_loc(fields(i)%key(1:1)), fields(i)%kind, 0, fields(i)%bits, 0)
            if (fields(i)%kind == kind_string) then
                raw(i)%value = transfer(c_loc(fields(i)%text(1:1)), raw(i)%value)
                raw(i)%length = fields(i)%bits
            end if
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

    ! Gives signals, such as "SEGV,FPE" or "default", a crash report. Returns
    ! false, after a message, if one of them is not valid.
    logical function hpclog_catch_signals(signals)
        character(len=*), intent(in) :: signals
        hpclog_catch_signals = c_catch_signals(trim(signals)//c_null_char) == 0
    end function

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
end module
