// Package channels names the channels that hpclog's own parts write, for
// programs that want to add to them.
package channels

import "github.com/hpclog/hpclog/log"

// The built-in channels.
var (
	// Unified tells how backends and their symbols are loaded.
	Unified = log.Channel("unified")
	// Mem tells of allocations.
	Mem = log.Channel("mem")
	// OpenCL tells of OpenCL calls.
	OpenCL = log.Channel("opencl")
	// CUDA tells of CUDA calls.
	CUDA = log.Channel("cuda")
	// MPI tells of MPI calls.
	MPI = log.Channel("mpi")
	// OMP tells of OpenMP regions.
	OMP = log.Channel("omp")
)
