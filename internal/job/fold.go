package job

import (
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

// Fold turns records into facts, one file after the other. The result is the same whether a log
// comes before or after its flight log, and whether a file comes at once or piece by piece.
type Fold struct {
	Processes []*Process

	lives   map[Life]*Process
	current map[record.Process]*Process
	calls   CallReader
	numbers cause.Reader

	file File
	// inFile has the processes with a record in this file, and last the one whose record came last.
	inFile []*Process
	last   *Process
}

// File describes the file whose records come next.
type File struct {
	Flight bool
	Owner  int
}

// NewFold goes on from the facts of an earlier fold, which may be none.
func NewFold(known []*Process) *Fold { return &Fold{Processes: known} }

// Begin comes before the records of each file.
func (f *Fold) Begin(file File) {
	f.file = file
	if f.lives == nil { // not in NewFold, since most summaries leave nothing to fold
		f.lives, f.current = map[Life]*Process{}, map[record.Process]*Process{}
		for _, p := range f.Processes {
			f.lives[p.Life()], f.current[p.Process] = p, p
		}
	}
}

// Finish comes after the records of each file. With cut, the file ends within a record.
func (f *Fold) Finish(cut bool) {
	for _, p := range f.inFile {
		p.Cut = p.Cut || cut && !f.file.Flight && p.End == nil
		p.settleEvidence()
	}
	f.inFile, f.last = nil, nil
}

// IsTracedCall reports whether See needs no more than the head of this entry of a file.
func (file File) IsTracedCall(entry *logfile.Entry) bool {
	return entry.Level == record.Debug && record.JoinsRanks(entry.Channel) && !file.Flight && entry.Process().Host != ""
}

// See takes the file's next entry.
func (f *Fold) See(entry *logfile.Entry) {
	if entry.AfterDamage {
		for _, p := range f.inFile {
			if p.End == nil {
				f.noteHole(p, entry.Time)
			}
		}
	}
	if f.file.IsTracedCall(entry) {
		p := f.processOf(entry, record.KindPlain)
		p.MPI.Used, p.MPI.Traced = true, true
		return
	}
	e, kind := entry.Event(), entry.Kind()
	p := f.processOf(entry, kind)
	switch kind {
	case record.KindEnd:
		p.End = readEnd(e)
	case record.KindCrash:
		p.seeCrash(e)
	case record.KindSignal:
		const keptSignals = 8
		p.Signals = append(p.Signals[max(len(p.Signals)+1-keptSignals, 0):],
			Signal{e.Time, textOf(e, record.SignalKey), textOf(e, record.SenderKey), numberOf(e, record.SenderPIDKey)})
	case record.KindOrphaned:
		p.Orphaned = &Orphaned{e.Time, textOf(e, record.LauncherKey)}
	case record.KindFlightBegin:
		if isSet(e, record.OverwrittenKey) {
			p.LastGap = max(p.LastGap, e.Time)
		}
	case record.KindLoss:
		p.seeLoss(e)
	case record.KindBadFree, record.KindLeak:
		p.seeBlocks(e, kind)
	case record.KindStack:
		p.seeStack(e)
	case record.KindStall, record.KindChildFailed:
		p.seeProgress(e, kind)
	case record.KindCallState:
		if record.JoinsRanks(e.Site.Channel) {
			p.MPI.see(e, kind, &f.calls, nil)
		} else {
			p.seeProgress(e, kind)
		}
	case record.KindOutput:
		p.seeOutput(e)
	case record.KindCause:
		p.seeCause(e)
	case record.KindQuote:
		p.seeQuote(e)
	case record.KindOddNumber:
		p.seeOddOutput(e)
	case record.KindUse, record.KindSetup, record.KindLibrary, record.KindLimits, record.KindExhausted, record.KindHoard, record.KindBadLayout, record.KindShadowed:
		p.seeMachine(e, kind)
	case record.KindLoadFailed:
		p.seeFailedLoad(e)
	case record.KindPlain:
		p.seeNumbers(e, &f.numbers)
		if e.Level < record.Error {
			p.seePlain(e)
		}
	case record.KindCall:
		if e.Level < record.Error {
			p.Dumped = max(p.Dumped, e.Time)
		}
		fallthrough
	default:
		p.MPI.see(e, kind, &f.calls, nil)
	}
	if e.Level >= record.Error && kind != record.KindCrash {
		p.seeError(e, kind, &f.calls)
	}
}

func (f *Fold) noteHole(p *Process, time int64) {
	p.LastGap, p.MayLackErrors = max(p.LastGap, time), p.MayLackErrors || !f.file.Flight
}

// processOf finds or makes the process that logged the entry.
func (f *Fold) processOf(entry *logfile.Entry, kind record.Kind) *Process {
	p := f.last
	if kind == record.KindStart {
		p = f.seeStart(entry)
	} else if p == nil || p.Process != *entry.Process() {
		p = f.current[*entry.Process()]
	}
	if p == nil || p.Streamed && p.isOver(entry, kind) {
		p = f.add(Start{Process: *entry.Process(), IDs: IDs{User: f.file.Owner}, Began: entry.Time, Streamed: true}, entry.Time)
		f.current[p.Process] = p
	}
	if p.Cut && !f.file.Flight { // its log goes on after a cut
		p.Cut = false
		f.noteHole(p, entry.Time)
	}
	if p.pending == nil {
		p.pending, f.inFile = new(pending), append(f.inFile, p)
	}
	// A repeated start record may have the time of another process's record.
	if kind != record.KindStart {
		p.Last = max(p.Last, entry.Time)
	}
	p.First, f.last = min(p.First, entry.Time), p
	return p
}

func (f *Fold) add(s Start, time int64) *Process {
	p := &Process{Start: s, First: time, Last: time, Named: time}
	f.Processes = append(f.Processes, p)
	return p
}

func (f *Fold) seeStart(entry *logfile.Entry) *Process {
	s := readStart(entry.Event(), f.file.Owner)
	p := f.lives[s.Life()]
	// Without the field began, two ranks that start at once may have the same life.
	if p == nil || p.Rank != s.Rank && entry.Event().Field(record.BeganKey).Key == "" {
		p = f.add(s, entry.Time)
	} else if (p.Rank != s.Rank || p.Size != s.Size) && entry.Time >= p.Named { // the program has set its rank
		p.Start, p.Named = s, entry.Time
	}
	f.lives[s.Life()], f.current[s.Process] = p, p
	seen := &p.Parts[0]
	if f.file.Flight {
		seen = &p.Parts[1]
	}
	if entry.Part > *seen+1 {
		f.noteHole(p, entry.Time)
	}
	*seen = max(*seen, entry.Part)
	return p
}

// isOver reports whether an entry in a job's stdout must be from a later run.
func (p *Process) isOver(entry *logfile.Entry, kind record.Kind) bool {
	const lastWords = 2e9
	return p.Death != nil && entry.Time-p.Death.Time > lastWords ||
		p.MPI.Used && kind == record.KindCall && strings.HasPrefix(entry.Event().Field(record.CallKey).Text, "MPI_Init")
}

// seeLoss ignores a loss on stdout or stderr unless those are being read: a launcher closes a failed job's.
func (p *Process) seeLoss(e *record.Event) {
	output := e.Field(record.OutputKey).Text
	if p.Streamed || output != settings.Stdout && output != settings.Stderr {
		p.Lost, p.LastGap = p.Lost+numberOf(e, record.LostKey), max(p.LastGap, e.Time)
	}
}

func (p *Process) seeBlocks(e *record.Event, kind record.Kind) {
	const keptPlaces = 100
	next := Blocks{Place: Place{File: e.Site.File, Line: e.Site.Line}, Leaked: kind == record.KindLeak, Time: e.Time}
	at := slices.IndexFunc(p.Blocks, func(b Blocks) bool { return b.Place == next.Place && b.Leaked == next.Leaked })
	if at < 0 && len(p.Blocks) < keptPlaces {
		next.Message = e.Message()
		at, p.Blocks = len(p.Blocks), append(p.Blocks, next)
	}
	if at >= 0 {
		p.Blocks[at].Count += e.Field(record.BlocksKey).Int()
		p.Blocks[at].Bytes += e.Field(record.BytesKey).Int()
	}
}

func (p *Process) seeStack(e *record.Event) {
	const keptStacks = 64
	stack := Stack{e.Stack(), framesOf(e)}
	switch reason := e.Field(record.ReasonKey).Text; {
	case reason == record.Exit || reason == record.Abort:
		p.Leaving = stack.Shared
	case e.Time > p.StacksAt:
		p.Stacks, p.StacksAt = []Stack{stack}, e.Time
	case e.Time == p.StacksAt && len(p.Stacks) < keptStacks:
		p.Stacks = append(p.Stacks, stack)
	}
}
