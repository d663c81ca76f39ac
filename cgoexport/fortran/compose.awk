# Writes the module. usage: awk -f compose.awk arrays.f90 [any_rank.f90] hpclog.f90
#
# Fortran 2008 has no argument of any rank, and with that of 2018 gfortran's caller copies 800 bytes for each item. So a statement
# of scalars has its own procedure, and the others get one for each place, type and rank of their first array.
# That array is no class(*), since older gfortran would pass some wrongly, and nothing could tell.

BEGIN {
    items = 12 # of a statement with an array. The module grows with the square of this
    kinds = split("integer(c_int32_t) integer(c_int64_t) real(c_float) real(c_double) logical complex(c_float) complex(c_double) " \
                  "integer(c_int32_t) real(c_float) real(c_double)", types, " ")
    first_of_rank_2 = 8
    takes_any_rank = ARGV[2] ~ /any_rank/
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
        print "        class(*), " (takes_any_rank ? "dimension(..), " : "") "intent(in), optional, target :: " names(place + 1, items)
    print "        call " (takes_any_rank ? "put_any(" : "hpclog_put_(") names(1, items, place, "field_" rank "(" array ")") ")\n    end subroutine"
}

FILENAME !~ /hpclog.f90$/ {
    if (FNR == 1 || $0 == "contains")
        section = FNR == 1 ? "" : "procedures"
    else
        arrays[section] = arrays[section] $0 "\n"
    next
}

takes_any_rank && /use, intrinsic :: iso_c_binding/ { print "    use, intrinsic :: iso_fortran_env, only: compiler_version" }

$0 == "contains" {
    print arrays[""] "    interface hpclog_put_\n        module procedure hpclog_put_"
    for (place = 1; place <= items; place++)
        for (kind = 1; kind <= kinds; kind++)
            print "        module procedure put_v" place "_" kind
    print "    end interface\n"
}

takes_any_rank && /subroutine hpclog_put_\(/, /end subroutine/ { put_any = put_any $0 "\n" }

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
