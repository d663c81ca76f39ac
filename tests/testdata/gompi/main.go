//go:build mpi

// Rank 2 goes wrong in the way that the first argument names.
package main

// #include <mpi.h>
// static int rank(void) { int n; MPI_Comm_rank(MPI_COMM_WORLD, &n); return n; }
// static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
// static void give_up(void) { MPI_Abort(MPI_COMM_WORLD, 5); }
import "C"

import (
	"os"
	"runtime"
	"time"
)

func main() {
	runtime.LockOSThread()
	C.MPI_Init(nil, nil) // the start
	C.barrier()          // the first barrier
	if C.rank() == 2 && os.Args[1] == "aborts" {
		C.give_up() // the abort
	} else if C.rank() == 2 {
		<-time.After(time.Hour) // the channel
	}
	C.barrier() // the last barrier
	C.MPI_Finalize()
}
