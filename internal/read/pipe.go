package read

import (
	"bufio"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// pipe reads stdin or a FIFO. A goroutine does the waiting, so that records
// can be shown while the writer is silent.
type pipe struct {
	set     *Set
	scanner *logfile.Scanner
	chunks  chan []byte
	rest    []byte
	ended   error // set before chunks is closed
	stop    chan struct{}
}

const chunkBytes = 64 << 10

// IsPipe reports whether the input at path can be read only once.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	return path == Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func newPipe(set *Set, name string, open func() (io.ReadCloser, error)) *pipe {
	p := &pipe{set: set, chunks: make(chan []byte, 4), stop: make(chan struct{})}
	p.scanner = logfile.NewScanner(&set.reading, name, p, 2*chunkBytes)
	go func() {
		p.ended = p.pump(open)
		close(p.chunks)
	}()
	return p
}

func (p *pipe) pump(open func() (io.ReadCloser, error)) error {
	source, err := open()
	if err != nil {
		return err
	}
	defer source.Close()
	buffered := bufio.NewReader(source)
	head, _ := buffered.Peek(2)
	reader, err := decoded(buffered, head)
	for err == nil {
		chunk := make([]byte, chunkBytes)
		var n int
		n, err = reader.Read(chunk)
		select {
		case p.chunks <- chunk[:n]:
		case <-p.stop:
			return io.EOF
		}
	}
	return err
}

func (p *pipe) Read(into []byte) (int, error) {
	if len(p.rest) == 0 {
		var open bool
		select {
		case p.rest, open = <-p.chunks:
			if !open {
				return 0, p.ended
			}
		case <-time.After(pollEvery):
			return 0, logfile.ErrPending
		}
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	p.set.bytesRead += int64(n)
	return n, nil
}

func (p *pipe) next(e *logfile.Entry) error {
	if p.scanner == nil {
		return io.EOF
	}
	err := p.scanner.Next(e)
	if errors.Is(err, io.EOF) {
		p.close()
	}
	return err
}

func (p *pipe) close() {
	if p.scanner != nil {
		p.set.problem(p.scanner.Close(), true)
		p.scanner = nil
		close(p.stop)
	}
}
