package report

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
	"github.com/hpclog/hpclog/internal/read/logfile"
)

// packer turns records into the page's blocks.
type packer struct {
	*numbers.Scanner
	records     int
	origins     []origin
	originIndex map[origin]int

	block *block
	// spare has a block for each core, which limits how many are compressed at once.
	spare       chan *block
	blocks      []*[]byte
	compressing sync.WaitGroup
}

// origin is a thread of one of a rank's processes.
type origin struct {
	rank    *job.Rank
	process *job.Process
	thread  int32
}

// position is where a packer is in a stream.
type position struct {
	// origin and its index spare most records the search for theirs.
	origin
	index int
	table numbers.Table
}

// blocksMade gives blocks their ids. Shapes outlive a packer.
var blocksMade atomic.Int64

func newPacker(scanner *numbers.Scanner) *packer {
	p := &packer{Scanner: scanner, originIndex: map[origin]int{}, spare: make(chan *block, 1+min(runtime.GOMAXPROCS(0), 8))}
	for range cap(p.spare) {
		p.spare <- new(block)
	}
	p.begin()
	return p
}

func (p *packer) add(a *store.Author, e *logfile.Entry, at *position) {
	if o := (origin{a.Rank, a.Process, e.Thread}); o != at.origin {
		at.origin, at.index = o, p.indexOf(o)
	}
	if p.records++; p.block.add(p.Scan(e, &at.table), e.Time, at.index) {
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

func (p *packer) begin() {
	p.block = <-p.spare
	p.block.id = int(blocksMade.Add(1))
}

// seal has the block compressed on another goroutine.
func (p *packer) seal() {
	full, packed, spare := p.block, new([]byte), p.spare
	p.blocks = append(p.blocks, packed)
	p.compressing.Go(func() {
		*packed = full.encode()
		spare <- full
	})
	p.begin()
}

func (p *packer) finish() {
	p.seal()
	p.compressing.Wait()
}
