package sink

import (
	"math"
	"os"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

const (
	// pipeBytes is PIPE_BUF: a write of up to this size to a pipe is not interleaved with other writers'.
	pipeBytes = 4096
	// fileBytes is large enough to amortize a system call, and small enough for the processor's cache.
	fileBytes = 256 << 10
)

// stream writes whole lines to a descriptor that others may write as well.
type stream struct {
	file       **os.File
	owned      bool
	encoder    format.Encoder
	writeBytes int
	buffer     []byte
}

func newStream(file **os.File, spec *settings.Output, colour bool) *stream {
	s := &stream{file: file, encoder: NewEncoder(spec, colour), writeBytes: pipeBytes}
	if info, err := (*file).Stat(); err == nil && info.Mode().IsRegular() || spec.Path == os.DevNull {
		s.writeBytes = fileBytes
	}
	return s
}

func (s *stream) Write(events []record.Event) (int, error) {
	for done := 0; done < len(events); {
		var n int
		if s.buffer, n = s.encoder.Encode(s.buffer[:0], events[done:], s.writeBytes); n == 0 {
			s.buffer, n = s.encoder.Encode(s.buffer[:0], events[done:done+1], math.MaxInt)
		}
		if err := writeAll(*s.file, s.buffer); err != nil {
			return done, err
		}
		done += n
	}
	return len(events), nil
}

func (s *stream) Flush() error { return nil }

func (s *stream) Close() error {
	if s.owned {
		return (*s.file).Close()
	}
	return nil
}
