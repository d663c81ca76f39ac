package report

import (
	"runtime"
	"sync"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// packer turns records into the page's blocks.
type packer struct {
	records     int
	origins     []origin
	originIndex map[origin]int

	block *block
	// spare has a block for each core, which limits how many are compressed at once.
	spare       chan *block
	blocks      []*[]byte
	compressing sync.WaitGroup
}

// origin is a rank and a thread.
type origin [2]int

// lastOrigin spares most records of a stream the search for theirs.
type lastOrigin struct {
	known  bool
	thread int32
	index  int
}

func newPacker() *packer {
	p := &packer{originIndex: map[origin]int{}, block: new(block), spare: make(chan *block, min(runtime.GOMAXPROCS(0), 8))}
	for range cap(p.spare) {
		p.spare <- new(block)
	}
	return p
}

func (p *packer) add(e *logfile.Entry, last *lastOrigin) {
	if !last.known || last.thread != e.Thread {
		*last = lastOrigin{true, e.Thread, p.indexOf(origin{e.Rank, int(e.Thread)})}
	}
	if p.records++; p.block.add(e, last.index) {
		p.seal()
	}
}

func (p *packer) indexOf(o origin) int {
	at, known := p.originIndex[o]
	if !known {
		at, p.origins = len(p.origins), append(p.origins, o)
		p.originIndex[o] = at
	}
	return at
}

// seal has the block compressed on another goroutine.
func (p *packer) seal() {
	full, packed, spare := p.block, new([]byte), p.spare
	p.block, p.blocks = <-spare, append(p.blocks, packed)
	p.compressing.Go(func() {
		*packed = full.encode()
		spare <- full
	})
}

func (p *packer) finish() {
	p.seal()
	p.compressing.Wait()
}
