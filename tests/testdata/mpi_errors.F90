! Error handlers from Fortran. It ends with a fatal error.
program errors
#ifdef F08
    use mpi_f08
    implicit none
    type(MPI_Errhandler) :: handler
    procedure(MPI_Comm_errhandler_function) :: on_error
#else
    use mpi
    implicit none
    integer :: handler
    external :: on_error
#endif
    integer :: code, class, ignored, values(2) = 0

    call MPI_Init(code)
    call MPI_Comm_get_errhandler(MPI_COMM_WORLD, handler, code)
    print *, 'fatal at first:', handler == MPI_ERRORS_ARE_FATAL
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, code)
    call MPI_Send(values, -1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, code)
    call MPI_Error_class(code, class, ignored)
    print *, 'returned:', class == MPI_ERR_COUNT
    call MPI_Comm_create_errhandler(on_error, handler, code)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, code)
    call MPI_Send(values, 1, MPI_INTEGER, 0, -7, MPI_COMM_WORLD, code)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, code)
    call MPI_Comm_get_errhandler(MPI_COMM_WORLD, handler, code)
    print *, 'fatal again:', handler == MPI_ERRORS_ARE_FATAL
    flush (6)
    call sleep(1) ! a launcher that is ending the job drops output
    call MPI_Send(values, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, code)
    call MPI_Finalize(code)
end program

subroutine on_error(comm, code)
    use mpi
    implicit none
    integer :: comm, code, class, ignored
    call MPI_Error_class(code, class, ignored)
    print *, 'handled:', comm == MPI_COMM_WORLD, class == MPI_ERR_TAG
end subroutine
