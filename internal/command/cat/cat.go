// Package cat prints many logs as one stream: hpclog cat.
package cat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// Options are the flags and surroundings of one command.
type Options struct {
	Selection
	Format        string
	Run, Endpoint string // for perfetto, and for otlp
	Fold, Follow  bool
	// Tail, if set, is how many of the last records to print.
	Tail *int

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	StdoutFile     fs.FileInfo
	// Whether each stream is a terminal, and whether the user wants colour there.
	StdoutTerminal, StderrTerminal, Colour bool
}

// ErrUnread means that an input could not be read. The reason has already been printed on Stderr.
var ErrUnread = errors.New("not every input was read")

const (
	writeBytes = 128 << 10
	// maxRemarks limits the messages about files that are not logs, so that
	// they do not bury the ones that matter.
	maxRemarks = 5
	// foldTime is how long a record of a running job waits for equal records of other ranks.
	foldTime = time.Second
)

type printer struct {
	Options
	line format.Line
	// newEncoder, if set, returns an encoder that writes as line does.
	newEncoder func() format.Encoder
	folder     *read.Folder
	tail       tail
	// isText is set for the standard text format. asItCame is set if it also
	// has no colour, so that text lines can be copied unparsed.
	isText, asItCame bool
	shipper          *shipper // takes the records in place of stdout, if set
	buffer           []byte
	writeErr         error
	progress         progress
	remarks          int
	failed           bool
}

// Run prints the logs at paths.
func Run(ctx context.Context, paths []string, options Options) error {
	p := &printer{Options: options}
	query, err := options.query(time.Now())
	if err := errors.Join(err, p.chooseFormat()); err != nil {
		return err
	}
	if p.Format == "perfetto" {
		return p.trace(ctx, paths, query.NewTest())
	}
	p.folder = read.NewFolder(p.printFolded)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var set *read.Set
	set = read.Open(paths, read.Options{
		Query: query, Follow: p.Follow, Nanoseconds: p.Format == "json" || p.shipper != nil, Stdin: p.Stdin, Except: p.StdoutFile, Problem: p.problem,
		Idle: func() {
			if p.Follow && p.tail.isOn && set.CaughtUp() {
				p.endTail()
			}
			p.folder.ReleaseOlder(foldTime)
			p.progress.erase()
			if p.shipper != nil {
				p.settle(p.shipper.sink.Losses())
			}
			if p.flush(); p.writeErr != nil {
				stop()
			}
		},
	})
	if p.StderrTerminal {
		p.progress = progress{terminal: p.Stderr, total: set.Bytes(), due: time.Now().Add(progressDelay)}
	}
	count, channels := 0, channelNames{}
	if len(p.Channels) > 0 {
		query.SawChannel = channels.add
	}
	query.GoesOn = func() bool {
		p.progress.update(set.BytesRead())
		return ctx.Err() == nil
	}
	if p.Tail != nil {
		p.tail = tail{isOn: true, size: *p.Tail}
		set.KeepToEndings(*p.Tail, !p.isText)
	} else if !p.Fold {
		query.NewEncoder = p.newEncoder
	}
	set.Merge(ctx, func(e *logfile.Entry) bool {
		if count++; count%4096 == 0 {
			p.progress.update(set.BytesRead())
		}
		if p.tail.isOn && !e.Unwanted {
			p.tail.add(e)
		} else {
			p.print(e)
		}
		return p.writeErr == nil
	})
	p.endTail()
	p.folder.ReleaseOlder(0)
	p.flush()
	p.progress.erase()
	if p.shipper != nil {
		p.settle(p.shipper.sink.Close())
	}
	if !set.Skimmed() {
		for _, hint := range channels.hints(p.Channels) {
			p.say(hint)
		}
	}
	return p.conclude(count, set.Skipped())
}

func (p *printer) print(e *logfile.Entry) {
	switch {
	case e.Unwanted:
		if p.Fold && e.Channel == record.OwnChannel {
			p.folder.FollowRuns(e)
		}
	case p.Fold:
		p.folder.Add(e)
	case len(e.Line) >= writeBytes/2: // many lines, which are not worth copying
		p.flush()
		p.write(e.Line)
	case e.Line != nil:
		p.wrote(append(p.buffer, e.Line...))
	case p.asItCame && e.Text != nil:
		p.wrote(append(p.buffer, e.Text...))
	default:
		p.wrote(p.line(p.buffer, e.Event()))
	}
}

func (p *printer) conclude(count int, skipped string) error {
	if p.remarks > maxRemarks {
		p.say(fmt.Sprintf("%d more files are no logs", p.remarks-maxRemarks))
	}
	if skipped != "" {
		p.say(skipped)
	}
	switch {
	case p.writeErr != nil:
		return p.writeErr
	case p.failed || count == 0 && p.remarks > 0 && !p.Follow:
		return ErrUnread
	case count == 0 && !p.Follow:
		p.say("found no records")
	}
	return nil
}

func (p *printer) chooseFormat() (err error) {
	colour := p.Colour && p.StdoutTerminal
	p.Format = strings.ToLower(strings.TrimSpace(p.Format))
	switch {
	case p.Run != "" && p.Format != "perfetto":
		return errors.New("--run is for --format perfetto")
	case p.Tail != nil && *p.Tail < 0:
		return errors.New("--tail: a number of records cannot be negative")
	case p.Endpoint != "" && p.Format != "otlp":
		return errors.New("--endpoint is for --format otlp")
	}
	switch p.Format {
	case "perfetto":
		if p.Fold || p.Follow || p.Tail != nil {
			err = errors.New("a trace is of whole logs: leave out --fold and --follow, and --tail")
		}
	case "otlp":
		p.shipper, err = newShipper(p.Endpoint, p.Follow)
		p.line = func(dst []byte, e *record.Event) []byte { p.shipper.ship(e); return dst }
	case "text":
		if p.line, p.isText, p.asItCame = format.Text(colour), true, !colour; !colour {
			p.newEncoder = format.QuickText
		}
	case "json", "jsonl":
		p.line, p.newEncoder, p.Format = format.JSON(), format.QuickJSON, "json"
	case "af":
		p.line, err = format.Pattern(format.ArrayFirePattern, colour)
	default:
		err = fmt.Errorf("--format: unknown format %q (choose text, json, af, perfetto or otlp)", p.Format)
	}
	return err
}

func (p *printer) printFolded(e *record.Event, ranks settings.Ranks) {
	if !p.isText || ranks.Len() == 1 {
		p.wrote(p.line(p.buffer, read.WithRanks(e, ranks)))
		return
	}
	start, out := len(p.buffer), p.line(p.buffer, e)
	from := start + bytes.Index(out[start:], []byte("Z][r")) + len("Z][r")
	p.wrote(slices.Replace(out, from, from+bytes.IndexByte(out[from:], ']'), []byte(ranks.String())...))
}

func (p *printer) wrote(buffer []byte) {
	if p.buffer = buffer; len(buffer) >= writeBytes {
		p.flush()
	}
}

func (p *printer) flush() {
	p.write(p.buffer)
	p.buffer = p.buffer[:0]
}

func (p *printer) write(lines []byte) {
	if len(lines) > 0 && p.writeErr == nil {
		if p.StdoutTerminal {
			p.progress.erase()
		}
		_, p.writeErr = p.Stdout.Write(lines)
	}
}

func (p *printer) problem(err error, failed bool) {
	if p.failed = p.failed || failed; !failed {
		p.remarks++
	}
	if failed || p.remarks <= maxRemarks {
		p.say(err.Error())
	}
}

func (p *printer) say(message string) {
	p.progress.erase()
	fmt.Fprintf(p.Stderr, "hpclog cat: %s\n", format.OneLine(message))
}
