// Package channels names the channels that hpclog's own parts write, for
// programs that want to add to them.
package channels

import (
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/log"
)

// The built-in channels.
var (
	// Unified tells how backends and their symbols are loaded.
	Unified = log.Channel(record.LoadChannel)
	// Mem tells of allocations.
	Mem = log.Channel(record.MemoryChannel)
	// OpenCL tells of OpenCL calls.
	OpenCL = log.Channel("opencl")
	// CUDA tells of CUDA calls.
	CUDA = log.Channel("cuda")
	// MPI tells of MPI calls.
	MPI = log.Channel(record.MPIChannel)
	// OMP tells of OpenMP regions.
	OMP = log.Channel("omp")
)
