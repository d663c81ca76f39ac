// Package cat prints many logs as one stream: hpclog cat.
//
// A record passes the reader's query, then --tail, then -A and -B, and is then folded, printed, counted or sent.
package cat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// ErrUnread means that an input could not be read, or printed. The reason has already been printed on Stderr.
var ErrUnread = errors.New("not every input was read")

// foldTime is how long a record of a running job waits for equal records of other ranks.
const foldTime = time.Second

// Run prints the logs at paths.
func Run(ctx context.Context, paths []string, options Options) error {
	selector, err := options.compile(time.Now())
	if options.hasContext() && len(selector.match) == 0 {
		err = errors.Join(err, errors.New("-A, -B and -C: "+needsMatch))
	}
	if err := errors.Join(err, options.check()); err != nil {
		return err
	}
	p := &printer{Options: options, paths: paths, selector: selector, survey: newSurvey(&selector), channels: channelNames{}}
	if p.Run != "" && p.Follow && p.hasPipe() {
		return errors.New("--run has to read a pipe to its end: leave out --follow")
	}
	if p.Run != "" || p.Format == "perfetto" {
		logs, err := store.Open(ctx, store.Input{Paths: paths, Stdin: p.Stdin, Run: p.Run, Except: p.StdoutFile})
		if err != nil {
			for line := range strings.Lines(present.WithRuns(err).Error()) {
				p.say(strings.TrimSuffix(line, "\n"))
			}
			return ErrUnread
		}
		defer logs.Close()
		if p.paths = logs.Paths(); p.Format == "perfetto" {
			return p.trace(ctx, logs)
		}
		p.keepToRun(logs)
		if at := slices.Index(paths, read.Stdin); at >= 0 { // unlike a file, standard input is sorted
			copied, err := os.Open(p.paths[at])
			if err != nil {
				return err
			}
			defer copied.Close()
			p.paths[at], p.Stdin = read.Stdin, copied
		}
	}
	if err := p.chooseOutput(); err != nil {
		return err
	}
	if p.sheet != nil {
		defer p.sheet.close()
	}
	return p.printAll(ctx)
}

func (p *printer) keepToRun(logs *store.Logs) {
	r := newRun(logs.Job)
	if p.Follow {
		p.followed, p.selector.stream = r, append(p.selector.stream, timeCondition(r.whole.first, endOfTime))
	} else {
		p.otherRuns, p.selector.stream = logs.OutputsOfOthers(), append(p.selector.stream, r.condition())
	}
}

func (p *printer) hasPipe() bool { return slices.ContainsFunc(p.paths, read.IsPipe) }

// open adds to a reading what all have in common.
func (p *printer) open(ctx context.Context, query *logfile.Query, options read.Options) *read.Set {
	options.Query, options.Stdin, options.Except = query, p.Stdin, p.StdoutFile
	options.Only = func(path string) bool { return !p.otherRuns[path] }
	set := read.Open(p.paths, options)
	if p.StderrTerminal {
		p.progress.erase()
		p.progress.terminal, p.progress.total = p.Stderr, set.Bytes()
	}
	if len(p.Channels) > 0 {
		query.SawChannel = p.channels.add
	}
	query.GoesOn = func() bool {
		p.progress.update(set.BytesRead())
		return ctx.Err() == nil
	}
	return set
}

// plan returns the query of the reading that prints. With context it takes more than the
// matches, which the test then tells apart. found is set if those have been searched for ahead.
func (p *printer) plan(ctx context.Context) (query *logfile.Query, isMatch test, found *scouted) {
	if !p.hasContext() {
		return p.selector.whole().query(), nil, nil
	}
	p.around = &surroundings{Context: p.Context, print: p.print, beginGroup: p.partGroups, ranks: map[int]*recent{}}
	stream, isMatch := p.selector.stream, p.selector.match.newTest()
	if !p.Follow && !p.hasPipe() {
		found = p.scout(ctx)
	}
	if found != nil {
		stream, isMatch = append(filter{rankCondition(func(rank int) bool { return found.ranks[rank] })}, stream...), found.narrow(isMatch)
	}
	return stream.query(), isMatch, found
}

func (p *printer) printAll(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	query, isMatch, found := p.plan(ctx)
	if p.hasPipe() {
		query.Survey = p.survey
	}
	var set *read.Set
	isBehind := p.Follow
	options := read.Options{Follow: p.Follow, Nanoseconds: p.Format == "json" || p.Format == "csv" || p.shipper != nil, Problem: p.problem, Idle: func() {
		if isBehind && set.CaughtUp() {
			isBehind = false
			p.endTail()
			p.flush()
			p.remarkOnNames(ctx)
			query.Survey = p.survey // of the records to come
		}
		if p.rest(); p.writeErr != nil {
			stop()
		}
	}}
	if found != nil {
		options.Problem = found.report(p.problem)
	}
	set = p.open(ctx, query, options)
	p.beginTail()
	switch {
	case p.around != nil || p.followed != nil || p.Fold: // they decide after the merge, and need each record by itself
	case p.Tail != nil:
		set.KeepToEndings(*p.Tail, !p.isText || p.Run != "")
	default:
		query.NewEncoder = p.newEncoder
	}
	count := 0
	set.Merge(ctx, func(e *logfile.Entry) bool {
		if count++; count%4096 == 0 {
			p.progress.update(set.BytesRead())
		}
		if p.around != nil && e.Is(record.KindStart) {
			p.around.seeStart(e)
		}
		switch {
		case p.followed != nil && !p.followed.follows(e):
		case e.Unwanted:
			p.print(e)
		default:
			p.take(e, isMatch == nil || isMatch(e))
		}
		return p.writeErr == nil && (found == nil || found.left > 0 || p.tail != nil || p.around.unfinished > 0)
	})
	p.endTail()
	p.finish()

	skipped, skimmed := set.Skipped(), set.Skimmed()
	if found != nil {
		skipped, skimmed = cmp.Or(found.skipped, skipped), skimmed || found.skimmed
	}
	if !skimmed {
		p.sayOnce(p.channels.hints(p.Channels))
	}
	if p.writeErr == nil && (!isBehind || ctx.Err() == nil) {
		p.remarkOnNames(ctx)
	}
	return p.conclude(count, skipped)
}

// take gets each record that the query has taken.
func (p *printer) take(e *logfile.Entry, isMatch bool) {
	switch {
	case p.tail != nil:
		p.tail.add(e, isMatch)
	case p.around != nil:
		p.around.add(e, isMatch)
	default:
		p.print(e)
	}
}

// rest comes before each wait for more records.
func (p *printer) rest() {
	p.folder.ReleaseOlder(foldTime)
	p.progress.erase()
	if p.shipper != nil {
		p.settle(p.shipper.sink.Losses())
	}
	p.flush()
	p.remarkOnValues()
}

func (p *printer) conclude(count int, skipped string) error {
	p.remarkOnValues()
	if p.remarks > maxRemarks {
		p.say(fmt.Sprintf("%d more files are no logs", p.remarks-maxRemarks))
	}
	if skipped != "" {
		p.say(skipped)
	}
	switch {
	case errors.Is(p.writeErr, errTooWide):
		p.say(p.writeErr.Error())
		return ErrUnread
	case p.writeErr != nil:
		return p.writeErr
	case p.failed || count == 0 && p.remarks > 0 && !p.Follow:
		return ErrUnread
	case count == 0 && !p.Follow:
		p.say("found no records")
	}
	return nil
}
