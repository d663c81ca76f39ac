package diff

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// run is one launch, with its records on tapes.
type run struct {
	job    *job.Job
	launch *job.Launch
	// blamed are the ranks that the verdict on it blames.
	blamed settings.Ranks

	// mutex guards the rest while the logs are read.
	mutex sync.Mutex
	ranks map[int]*rank
	// written has the lowest level that any rank has written on each channel, apart from flight recorders.
	written levels
	setup   setup
	// channels has all that the logs have, whether they count or not.
	channels levels
}

// rank is one rank in one run.
type rank struct {
	*job.Rank
	run   *run
	parts []*part
	// sharesOutput is set if it has captured lines that may be another rank's.
	sharesOutput bool
}

// part is a rank's records in one output: those of one captured stream, or else all others.
type part struct {
	tape *tape.Tape
	partKey
	records, bytes int
	levels         levels
	threads        []int32
	statements     map[uint64]*statement
	// workerFields has, for each place, the most fields that a thread other than the main one has logged there.
	workerFields map[string]int
	// unlisted is the weakest order of the statements that found no room, and hasUnlisted is set if there are any.
	unlisted    order
	hasUnlisted bool
}

type partKey struct {
	rank *rank
	// stream is stdout, stderr or empty.
	stream   string
	isFlight bool
}

// A rank keeps only so many, since messages with names in them look like ever new statements.
const mostStatements, mostThreads = 256, 256

// statement is what is known of the records of one in a part.
type statement struct {
	channel string
	records int
	order   order
	// thread has logged it, or is anyThread.
	thread int32
	// held is how many calls it holds back between two records: none, always so many, or varies.
	held int64
	// first is the text of its first record, if that is no warning and ranks are compared with each other.
	first string
}

const anyThread, varies = -1, -1

// levels has the lowest level of each channel.
type levels map[string]record.Level

func (l levels) add(channel string, level record.Level) {
	if lowest, known := l[channel]; !known || level < lowest {
		l[strings.Clone(channel)] = level
	}
}

// of returns at most warn, since warnings are written whichever channels are on.
func (l levels) of(channel string) record.Level {
	if level, known := l[channel]; known {
		return min(level, record.Warn)
	}
	return record.Warn
}

func (r *run) heading() Heading {
	return Heading{judge.HeadingOf(r.job, r.launch), r.job.Run, r.job.Runs}
}

// load returns a run for each of the job's launches.
func load(ctx context.Context, logs *store.Logs, file *tape.File, x *extractor) (runs []*run, err error) {
	byLaunch := map[*job.Launch]*run{}
	for _, launch := range inOrder(logs.Launches) {
		alone := *logs.Job
		alone.Launches = []*job.Launch{launch}
		r := &run{job: logs.Job, launch: launch, blamed: judge.Judge(&alone).Blamed, ranks: map[int]*rank{}, written: levels{}, setup: setup{}, channels: levels{}}
		for _, k := range launch.Ranks {
			r.ranks[k.Number] = &rank{Rank: k, run: r}
		}
		runs, byLaunch[launch] = append(runs, r), r
	}
	err = logs.Visit(ctx, func(isFlight bool) store.Visitor {
		return &loader{runs: byLaunch, extractor: *x, writer: tape.Writer{File: file}, isFlight: isFlight, parts: map[partKey]*part{}, inDump: map[*rank]bool{}, channels: levels{}}
	})
	for _, r := range runs {
		for _, k := range r.ranks {
			// The larger part comes first, so that a cursor finds in it what a smaller one repeats.
			slices.SortStableFunc(k.parts, func(a, b *part) int { return b.records - a.records })
		}
	}
	return runs, err
}

// loader puts the records of one output on tapes.
type loader struct {
	runs map[*job.Launch]*run
	extractor
	writer   tape.Writer
	isFlight bool
	// inDump has the ranks that are between the marks of a flight recorder, which a stream has among the other records.
	inDump   map[*rank]bool
	parts    map[partKey]*part
	channels levels
	// The last entry was of this run and rank, and went to this part.
	run  *run
	rank *rank
	part *part
}

func (l *loader) See(launch *job.Launch, k *job.Rank, e *logfile.Entry) {
	if l.rank == nil || l.rank.Rank != k {
		l.run = l.runs[launch]
		l.rank = l.run.ranks[k.Number]
	}
	if len(l.Channels) > 0 || l.acrossRanks {
		l.channels.add(e.Channel, e.Level)
	}
	var r tape.Record
	switch event, kind := e.Event(), e.Kind(); {
	case kind == record.KindFlightBegin || kind == record.KindFlightEnd:
		l.inDump[l.rank] = kind == record.KindFlightBegin
	case kind == record.KindSetup || kind == record.KindPlain && e.Channel == record.LoadChannel && e.Level < record.Warn:
		l.run.mutex.Lock()
		l.run.setup.see(event, kind)
		l.run.mutex.Unlock()
	case kind == record.KindOutput && event.Field(record.SharedKey).Key != "":
		l.run.mutex.Lock()
		l.rank.sharesOutput = true
		l.run.mutex.Unlock()
	case l.acrossRanks && record.JoinsRanks(e.Channel) && e.Level < record.Warn: // peers, roots and counts depend on the rank
	case counts(event, kind) && l.extract(e, &r):
		p := l.partFor(&r, kind)
		if l.writer.Add(p.tape, &r); r.Statement != lastCalls {
			p.note(&r, orderOf(event, kind), l.acrossRanks)
		}
	}
}

func (l *loader) partFor(r *tape.Record, kind record.Kind) *part {
	key := partKey{rank: l.rank, isFlight: l.isFlight || l.inDump[l.rank]}
	if kind == record.KindOutput && r.Channel == record.StderrChannel {
		key.stream = record.StderrChannel
	} else if kind == record.KindOutput {
		key.stream = record.StdoutChannel
	}
	if l.part == nil || l.part.partKey != key {
		l.part = l.parts[key]
	}
	if l.part == nil {
		l.part = &part{tape: l.writer.NewTape(), partKey: key, levels: levels{}, statements: map[uint64]*statement{}, workerFields: map[string]int{}}
		l.parts[key] = l.part
		l.run.mutex.Lock()
		l.rank.parts = append(l.rank.parts, l.part)
		l.run.mutex.Unlock()
	}
	return l.part
}

func (p *part) note(r *tape.Record, order order, keepsFirst bool) {
	p.records, p.bytes = p.records+1, p.bytes+len(r.Text)+1
	p.levels.add(r.Channel, r.Level)
	if !slices.Contains(p.threads, r.Thread) && len(p.threads) < mostThreads {
		p.threads = append(p.threads, r.Thread)
	}
	if order == fixed && p.stream == "" && r.Thread != cmp.Or(int32(p.rank.Caller.PID), p.threads[0]) && r.Place != format.NoPlace {
		if most, isKnown := p.workerFields[r.Place]; !isKnown || countFields(r.Text) > most {
			p.workerFields[strings.Clone(r.Place)] = countFields(r.Text)
		}
	}
	s := p.statements[r.Statement]
	if s == nil {
		s = &statement{channel: strings.Clone(r.Channel), order: order, thread: r.Thread}
		if keepsFirst && r.Level < record.Warn {
			s.first = strings.Clone(r.Text)
		}
		// Those that need special care find room longer.
		if count := len(p.statements); count >= mostStatements && (r.Held == 0 && s.order != free || count >= 2*mostStatements) {
			p.unlisted, p.hasUnlisted = max(p.unlisted, s.order), true
			return
		}
		p.statements[r.Statement] = s
	}
	s.add(&statement{records: 1, thread: r.Thread, held: r.Held})
}

func (s *statement) add(more *statement) {
	s.records, s.order = s.records+more.records, max(s.order, more.order)
	if s.thread != more.thread {
		s.thread = anyThread
	}
	if s.held == 0 {
		s.held = more.held
	} else if more.held != 0 && more.held != s.held {
		s.held = varies
	}
}

func (l *loader) Finish() error {
	l.writer.Flush()
	for _, r := range l.runs {
		r.mutex.Lock()
		maps.Copy(r.channels, l.channels)
		for _, p := range l.parts {
			if !p.isFlight && r.ranks[p.rank.Number] == p.rank {
				for channel, level := range p.levels {
					r.written.add(channel, level)
				}
			}
		}
		r.mutex.Unlock()
	}
	return l.writer.File.Err()
}
