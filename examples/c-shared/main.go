// Command c-shared is a library in Go for a C host. Both log to one stream.
//
//	go build -buildmode=c-shared -o libmesh.so .
//	cc host/host.c -I. -I$PREFIX/include -L. -lmesh -o host
//
// The library contains hpclog's C ABI, so the host needs no libhpclog. It also
// puts a Go runtime into the host, with limits that libhpclog does not have:
//
//   - It adds threads and about 1.6 GB of address space, too much for a tight ulimit -v.
//   - A fork child must not call into it.
//   - It takes SIGSEGV, SIGBUS, SIGFPE, SIGPIPE and SIGURG, which silences Open MPI's backtrace.
//     Handlers that the host installs later need SA_ONSTACK.
//   - It cannot be unloaded, and does not see a later setenv.
package main

import "C"

import (
	"go.uber.org/zap"

	_ "github.com/hpclog/hpclog/cgoexport"
	"github.com/hpclog/hpclog/log"
)

var mesh = log.Channel("mesh")

//export MeshOpen
func MeshOpen() {
	if err := log.Start(); err != nil {
		mesh.Warn("logging is already set up", zap.Error(err))
	}
}

//export MeshRefine
func MeshRefine(cells C.int) C.int {
	mesh.Info("refining", zap.Int("cells", int(cells)))
	return 2 * cells
}

//export MeshClose
func MeshClose() { log.Close() }

func main() {}
