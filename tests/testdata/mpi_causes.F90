! Rank 2 goes wrong in the way that the first argument names.
program causes
  use mpi
  implicit none
  integer :: rank, error, levels(3)
  integer, volatile :: at
  character(16) :: scenario

  call get_command_argument(1, scenario)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  at = 2 * rank
  if (rank == 2) then
    if (scenario == 'stops') error stop 'the solver diverged' ! the stop
    if (scenario == 'overruns') levels(at) = 1 ! the index
    do while (at > 0); end do ! the loop
    print *, levels(1)
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
