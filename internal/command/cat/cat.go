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
	filter, err := options.compile(time.Now())
	if err := errors.Join(err, p.chooseFormat()); err != nil {
		return err
	}
	if p.Format == "perfetto" {
		return p.trace(ctx, paths, filter)
	}
	folder := read.NewFolder(p.printFolded)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	set := read.Open(paths, read.Options{
		Follow: p.Follow, Nanoseconds: p.Format == "json" || p.shipper != nil, Stdin: p.Stdin, Except: p.StdoutFile, Problem: p.problem,
		Idle: func() {
			folder.ReleaseOlder(foldTime)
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
	set.Merge(ctx, func(e *logfile.Entry) bool {
		if count++; count%4096 == 0 {
			p.progress.update(set.BytesRead())
		}
		if len(p.Channels) > 0 {
			channels.add(e.Channel)
		}
		switch {
		case !filter.takes(e):
			if p.Fold && e.Channel == record.OwnChannel {
				folder.FollowRuns(e)
			}
		case p.Fold:
			folder.Add(e)
		case p.asItCame && e.Text != nil:
			p.wrote(append(p.buffer, e.Text...))
		default:
			p.wrote(p.line(p.buffer, e.Event()))
		}
		return p.writeErr == nil
	})
	folder.ReleaseOlder(0)
	p.flush()
	p.progress.erase()
	if p.shipper != nil {
		p.settle(p.shipper.sink.Close())
	}
	for _, hint := range channels.hints(p.Channels) {
		p.say(hint)
	}
	return p.conclude(count, set.Skipped())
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
	case p.Endpoint != "" && p.Format != "otlp":
		return errors.New("--endpoint is for --format otlp")
	}
	switch p.Format {
	case "perfetto":
		if p.Fold || p.Follow {
			err = errors.New("a trace is of whole logs: leave out --fold and --follow")
		}
	case "otlp":
		p.shipper, err = newShipper(p.Endpoint, p.Follow)
		p.line = func(dst []byte, e *record.Event) []byte { p.shipper.ship(e); return dst }
	case "text":
		p.line, p.isText, p.asItCame = format.Text(colour), true, !colour
	case "json", "jsonl":
		p.line, p.Format = format.JSON(), "json"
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
	if len(p.buffer) > 0 && p.writeErr == nil {
		if p.StdoutTerminal {
			p.progress.erase()
		}
		_, p.writeErr = p.Stdout.Write(p.buffer)
	}
	p.buffer = p.buffer[:0]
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
