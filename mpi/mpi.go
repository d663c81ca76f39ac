// Package mpi connects hpclog to a Go program's MPI communicator. It links no
// MPI itself: its interfaces are those of empi's *mpi.Comm, and a few lines of
// cgo satisfy them too.
//
// To log the MPI calls of a program in any language, use hpclog run --trace mpi.
package mpi

import "github.com/hpclog/hpclog/log"

//go:generate go run ./internal/gen layer/wrappers.inc

// Member knows its place in a communicator.
type Member interface {
	Rank() int
	Size() int
}

// SetRank gives records the rank and size of world. Call it before the first
// record. It is not collective.
func SetRank(world Member) { log.SetRank(world.Rank(), world.Size()) }
