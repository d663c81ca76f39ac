package mpi_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/mpi"
	"github.com/hpclog/hpclog/sinks"
)

// alone is a communicator of one rank. Package tests has real MPI.
type alone struct{ err error }

func (alone) Rank() int                                 { return 0 }
func (alone) Size() int                                 { return 1 }
func (a alone) GatherU8(_ int, dest, orig []byte) error { copy(dest, orig); return a.err }
func (alone) AllGatherU8(dest, orig []byte) error       { copy(dest, orig); return nil }

func write(b *mpi.Buffer, messages ...string) {
	for _, message := range messages {
		_ = b.Write([]sinks.Record{{Time: time.Now(), Channel: "test", Level: sinks.Info, Message: message}})
	}
}

func ExampleBuffer_Gather() {
	buffer, root := mpi.NewBuffer(300), new(sinks.Memory) // a program gives buffer to log.WithSink
	write(buffer, "first", "second", strings.Repeat("too long", 99), "third")
	if err := buffer.Gather(alone{}, root); err != nil {
		panic(err)
	}
	for _, r := range root.Records() {
		fmt.Println(r.Message)
	}
	// Output:
	// second
	// third
	// 2 records lost: the buffer for rank 0 holds 300 bytes
}

func TestFailedGatherKeepsItsRecords(t *testing.T) {
	buffer, root, broken := mpi.NewBuffer(1000), new(sinks.Memory), errors.New("broken")
	write(buffer, "kept")
	if err := buffer.Gather(alone{broken}, root); !errors.Is(err, broken) || len(root.Records()) != 0 {
		t.Fatalf("got %v and %v", err, root.Records())
	}
	if err := buffer.Gather(alone{}, root); err != nil || len(root.Records()) != 1 {
		t.Fatalf("got %v and %v", err, root.Records())
	}
}

// idle is like empi's default build, whose collectives do nothing.
type idle struct{ size int }

func (idle) Rank() int                          { return 0 }
func (i idle) Size() int                        { return i.size }
func (idle) GatherU8(int, []byte, []byte) error { return nil }
func (idle) AllGatherU8([]byte, []byte) error   { return nil }

func TestGatherEndsThoughCollectivesDoNothing(t *testing.T) {
	buffer, root := mpi.NewBuffer(1000), new(sinks.Memory)
	write(buffer, "first", "second")
	if err := buffer.Gather(idle{2}, root); err == nil || !strings.Contains(err.Error(), "did not deliver") {
		t.Fatalf("with two ranks: %v", err)
	}
	if err := buffer.Gather(idle{1}, root); err != nil || len(root.Records()) != 2 {
		t.Fatalf("with one rank: %v and %v", err, root.Records())
	}
}
