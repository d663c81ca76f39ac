//go:build mpi

// Command mpi-gather logs on every rank, and writes one file on rank 0.
//
//	CC=mpicc go build -tags mpi ./examples/mpi-gather
//	mpirun -n 4 ./mpi-gather
package main

// #include <mpi.h>
// static int rank(void) { int n; MPI_Comm_rank(MPI_COMM_WORLD, &n); return n; }
// static int size(void) { int n; MPI_Comm_size(MPI_COMM_WORLD, &n); return n; }
// static int gather(int to, void *all, void *own, int n) { return MPI_Gather(own, n, MPI_BYTE, all, n, MPI_BYTE, to, MPI_COMM_WORLD); }
// static int allgather(void *all, void *own, int n) { return MPI_Allgather(own, n, MPI_BYTE, all, n, MPI_BYTE, MPI_COMM_WORLD); }
import "C"

import (
	"flag"
	"fmt"
	"runtime"
	"unsafe"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/mpi"
	"github.com/hpclog/hpclog/sinks"
)

// world is MPI_COMM_WORLD as an mpi.Comm.
type world struct{}

func (world) Rank() int { return int(C.rank()) }
func (world) Size() int { return int(C.size()) }

func (world) GatherU8(to int, all, own []uint8) error {
	return failure(C.gather(C.int(to), unsafe.Pointer(&all[0]), unsafe.Pointer(&own[0]), C.int(len(own))))
}

func (world) AllGatherU8(all, own []uint8) error {
	return failure(C.allgather(unsafe.Pointer(&all[0]), unsafe.Pointer(&own[0]), C.int(len(own))))
}

func failure(code C.int) error {
	if code != C.MPI_SUCCESS {
		return fmt.Errorf("MPI error %d", code)
	}
	return nil
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	steps := flag.Int("steps", 3, "number of steps")
	flag.Parse()
	runtime.LockOSThread() // MPI_Init allows only its own thread
	C.MPI_Init(nil, nil)
	defer C.MPI_Finalize()

	comm, buffer := world{}, mpi.NewBuffer(8<<20)
	mpi.SetRank(comm)
	must(log.Start(log.WithTrace("solver"), log.WithSink(buffer)))
	defer log.Close()
	var file sinks.Sink
	if comm.Rank() == 0 {
		var err error
		file, err = sinks.Open("job.%r.jsonl")
		must(err)
		defer file.Close()
	}

	solver := log.Channel("solver")
	solver.Info("mesh read")
	for step := range *steps {
		solver.Info("step done", zap.Int("step", step), zap.Int("cells", 100+comm.Rank()))
	}
	must(buffer.Gather(comm, file))
}
