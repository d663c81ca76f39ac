# Writes the module for Fortran 2018. usage: awk -f compose.awk arrays.f90 hpclog.f90
#
# For each item that may have any rank, gfortran's caller copies 800 bytes, which would make a statement three times as slow.
# So one with only scalars keeps its procedure, and the others get one for each place, type and rank of their first array.
# That array is no class(*), since arrays.f90 could then not tell whether gfortran has passed it wrongly.

BEGIN {
    items = 12 # of a statement with an array. The module grows with the square of this
    kinds = split("integer(c_int32_t) integer(c_int64_t) real(c_float) real(c_double) logical complex(c_float) complex(c_double) " \
                  "integer(c_int32_t) real(c_float) real(c_double)", types, " ")
    first_of_rank_2 = 8
}

function names(from, to, place, name,    i, list) {
    for (i = from; i <= to; i++)
        list = list (i > from ? "," : "") (i == place ? name : "a" i)
    return list
}

function write_wrapper(place, kind,    array, rank) {
    array = "v" place "_" kind
    rank = kind < first_of_rank_2 ? 1 : 2
    print "    recursive subroutine put_" array "(" names(1, items, place, array) ")"
    if (place > 1)
        print "        class(*), intent(in), optional, target :: " names(1, place - 1)
    print "        " types[kind] ", intent(in) :: " array (rank == 1 ? "(:)" : "(:,:)")
    if (place < items)
        print "        class(*), dimension(..), intent(in), optional, target :: " names(place + 1, items)
    print "        call put_any(" names(1, items, place, "field_" rank "(" array ")") ")\n    end subroutine"
}

NR == FNR {
    if ($0 == "contains")
        section = "procedures"
    else if (FNR > 1)
        arrays[section] = arrays[section] $0 "\n"
    next
}

/use, intrinsic :: iso_c_binding/ { print "    use, intrinsic :: iso_fortran_env, only: compiler_version" }

$0 == "contains" {
    print arrays[""] "    interface hpclog_put_\n        module procedure hpclog_put_"
    for (place = 1; place <= items; place++)
        for (kind = 1; kind <= kinds; kind++)
            print "        module procedure put_v" place "_" kind
    print "    end interface\n"
}

/subroutine hpclog_put_\(/, /end subroutine/ { put_any = put_any $0 "\n" }

/^end module/ {
    sub(/hpclog_put_/, "put_any", put_any)
    sub(/class\(\*\),/, "class(*), dimension(..),", put_any)
    gsub(/add_item/, "add_any", put_any)
    print arrays["procedures"] "\n" put_any
    for (place = 1; place <= items; place++)
        for (kind = 1; kind <= kinds; kind++)
            write_wrapper(place, kind)
}

{ print }
