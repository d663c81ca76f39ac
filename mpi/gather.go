package mpi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/custom"
	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

// Comm is a communicator. In both collectives, dest receives the orig of every rank, in rank order.
type Comm interface {
	Member
	GatherU8(toProc int, dest, orig []uint8) error
	AllGatherU8(dest, orig []uint8) error
}

// roundBytes is about how much rank 0 receives in one round, which bounds its
// memory however much the job holds.
const roundBytes = 16 << 20

// Gather brings what all ranks have logged since the last Gather to root, in time order.
// A record that several ranks logged arrives once, with a field "ranks" that lists them.
//
// It is collective: every rank of comm calls it, in the same order as its other
// collectives. It sends no message that a receive could match. root is used on
// rank 0 only, and is flushed; its errors are returned there.
func (b *Buffer) Gather(comm Comm, root sinks.Sink) error {
	log.Flush()
	lines, out := b.take(), newReceiver(root)
	for {
		horizon, size, err := agree(comm, lines)
		if err == nil && size == 0 {
			break
		}
		var sent, all []byte
		count := 0
		for ; count < len(lines) && lines[count].time <= horizon && len(sent)+len(lines[count].text) <= size; count++ {
			sent = append(sent, lines[count].text...)
		}
		if err == nil {
			// all must not be empty on any rank: some bindings take the address of its first element.
			if all = make([]byte, 1); comm.Rank() == 0 {
				all = make([]byte, size*comm.Size())
			}
			sent = append(sent, bytes.Repeat([]byte("\n"), size-len(sent))...)
			err = comm.GatherU8(0, all, sent)
			copyIfAlone(comm, all, sent)
		}
		if err != nil {
			b.putBack(lines)
			return errors.Join(fmt.Errorf("hpclog: gather: %w", err), out.finish(comm))
		}
		if lines = lines[count:]; comm.Rank() == 0 {
			out.take(all)
		}
	}
	return out.finish(comm)
}

// copyIfAlone supports empi built without MPI, which has one rank and collectives that do nothing.
func copyIfAlone(comm Comm, dest, orig []byte) {
	if comm.Size() == 1 {
		copy(dest, orig)
	}
}

// agree plans one round, and is collective. It returns the time up to which every rank can send all
// its lines, and the most bytes that any rank will send. size is 0 once no rank has lines left.
func agree(comm Comm, lines []line) (horizon int64, size int, err error) {
	horizon = math.MaxInt64
	for i, l := range lines {
		if i > 0 && size+len(l.text) > roundBytes/comm.Size() {
			horizon = lines[i-1].time
			break
		}
		size += len(l.text)
	}
	offer := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(horizon)), uint64(size))
	offers := make([]byte, len(offer)*comm.Size())
	err = comm.AllGatherU8(offers, offer)
	if copyIfAlone(comm, offers, offer); err == nil && !bytes.Contains(offers, offer) {
		err = errors.New("AllGatherU8 did not deliver this rank's own part")
	}
	for offer := range slices.Chunk(offers, len(offer)) {
		horizon, size = min(horizon, int64(binary.LittleEndian.Uint64(offer))), max(size, int(binary.LittleEndian.Uint64(offer[8:])))
	}
	return horizon, size, err
}

// receiver is rank 0's side of Gather. It goes on after an error, since the
// other ranks keep calling the collectives.
type receiver struct {
	root    sinks.Sink
	folder  *read.Folder
	records []sinks.Record
	err     error
}

func newReceiver(root sinks.Sink) *receiver {
	r := &receiver{root: root}
	r.folder = read.NewFolder(func(e *record.Event, ranks settings.Ranks) {
		const batch = 512
		if r.records = append(r.records, custom.RecordOf(read.WithRanks(e, ranks))); len(r.records) == batch {
			r.write()
		}
	})
	return r
}

func (r *receiver) take(round []byte) {
	lines := bytes.FieldsFunc(round, func(c rune) bool { return c == '\n' })
	const timeEnd = len(`{"time":"2006-01-02T15:04:05.000000000`)
	slices.SortStableFunc(lines, func(a, b []byte) int { return bytes.Compare(a[:min(len(a), timeEnd)], b[:min(len(b), timeEnd)]) })
	read.Open([]string{read.Stdin}, read.Options{
		Stdin: bytes.NewReader(bytes.Join(append(lines, nil), []byte("\n"))), Nanoseconds: true,
		Problem: func(err error, _ bool) { r.err = cmp.Or(r.err, err) },
	}).Merge(context.Background(), func(e *logfile.Entry) bool { r.folder.Add(e); return true })
}

func (r *receiver) write() {
	if r.root != nil && len(r.records) > 0 {
		r.err = cmp.Or(r.err, r.root.Write(r.records))
	}
	r.records = nil
}

func (r *receiver) finish(comm Comm) error {
	if comm.Rank() != 0 {
		return nil
	} else if r.root == nil {
		return errors.New("hpclog: gather: rank 0 has no sink")
	}
	r.folder.ReleaseOlder(0)
	r.write()
	return cmp.Or(r.err, r.root.Flush())
}
