package read

import (
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/sys"
)

const spoolChunkBytes = 4 << 10

// spoolBytes is how much a spool keeps in memory. Tests lower it.
var spoolBytes = 64 << 20

// spool keeps the entries that sorters hold back. Beyond spoolBytes they go to
// a temporary file: the flight recorders of a large job overlap in time from end to end.
type spool struct {
	logfile.Packer
	inMemory int
	// spares is the memory of chunks that are used up.
	spares [][]byte

	file   *sys.Scratch
	end    int64
	onDisk int // chunks
	// problem is the first error. Chunks stay in memory from then on.
	problem error
}

// fresh returns empty memory for a chunk.
func (s *spool) fresh() (data []byte) {
	if last := len(s.spares) - 1; last >= 0 {
		data, s.spares = s.spares[last], s.spares[:last]
	}
	return data
}

// recycle takes the memory of a chunk that is used up.
func (s *spool) recycle(data []byte) {
	const mostSpares = 256
	if len(s.spares) < mostSpares && cap(data) >= spoolChunkBytes && cap(data) <= 16*spoolChunkBytes {
		s.spares = append(s.spares, data[:0])
	}
}

// chunk is some whole entries: in data, or else in the file.
type chunk struct {
	data   []byte
	offset int64
	bytes  int
}

// put returns data's memory as spare if it no longer needs it.
func (s *spool) put(data []byte) (_ chunk, spare []byte) {
	if s.inMemory >= spoolBytes && s.problem == nil {
		if s.problem = s.write(data); s.problem == nil {
			s.end, s.onDisk = s.end+int64(len(data)), s.onDisk+1
			return chunk{offset: s.end - int64(len(data)), bytes: len(data)}, data[:0]
		}
	}
	s.inMemory += cap(data)
	return chunk{data: data}, s.fresh()
}

func (s *spool) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = sys.NewScratch("sorting"); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(data, s.end)
	return err
}

func (s *spool) take(c chunk) ([]byte, error) {
	if c.data != nil {
		s.inMemory -= cap(c.data)
		return c.data, nil
	}
	data := slices.Grow(s.fresh(), c.bytes)[:c.bytes]
	if _, err := s.file.ReadAt(data, c.offset); err != nil {
		return nil, fmt.Errorf("records are lost in sorting: %w", err)
	}
	if s.onDisk--; s.onDisk == 0 {
		s.end = 0
	}
	return data, nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Discard()
	}
}

// queue is the waiting entries of one process, in the order in which it wrote them.
type queue struct {
	front  []byte // empty only if the whole queue is
	whole  []byte // the memory that front is the rest of
	middle []chunk
	back   []byte

	lastKey int64
	// superseded is set once the process has a newer queue.
	superseded bool
}

func (q *queue) push(s *spool, e *logfile.Entry) {
	if len(q.front) == 0 {
		q.front = s.Pack(s.fresh(), e)
		q.whole = q.front
	} else if q.back = s.Pack(q.back, e); len(q.back) >= spoolChunkBytes {
		var full chunk
		full, q.back = s.put(q.back)
		q.middle = append(q.middle, full)
	}
}

// refill follows the last entry of front. It returns the memory that this has used up.
func (q *queue) refill(s *spool) (spent []byte, err error) {
	for len(q.front) == 0 && len(q.middle) > 0 {
		var failure error
		if q.front, failure = s.take(q.middle[0]); failure != nil {
			err = failure
		}
		q.middle[0], q.middle = chunk{}, q.middle[1:]
	}
	if len(q.front) == 0 {
		q.front, q.back = q.back, nil
	}
	spent, q.whole = q.whole, q.front
	return spent, err
}
