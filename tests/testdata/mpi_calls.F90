! The same calls through each of MPI's Fortran interfaces.
program calls
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
#ifdef F08
  type(MPI_Request) :: request
  type(MPI_Comm) :: copy
#else
  integer :: request, copy
#endif
  integer :: rank, error, a(2) = 0, b(2)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call MPI_Bcast(a, 2, MPI_INTEGER, 1, copy, error)
  call MPI_Allreduce(a, b, 2, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error) ! the reduction
  call MPI_Irecv(b, 1, MPI_INTEGER, ieor(rank, 1), 5, copy, request, error)
  call MPI_Send(a, 1, MPI_INTEGER, ieor(rank, 1), 5, copy, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
