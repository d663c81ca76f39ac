package cat

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink/format"
)

const (
	writeBytes = 128 << 10
	// maxRemarks limits the messages about files that are not logs, so that
	// they do not bury the ones that matter.
	maxRemarks = 5
)

type printer struct {
	Options
	paths    []string
	selector selector
	// With --run, otherRuns has the outputs that need no reading. With --follow too, followed is set instead.
	otherRuns map[string]bool
	followed  *run

	// These are nil without their flags. So are the tails once they are printed.
	tail       *tail
	foldedTail *foldedTail
	around     *surroundings

	folder *read.Folder
	line   format.Line
	// newEncoder, if set, returns an encoder that writes as line does.
	newEncoder func() format.Encoder
	// isText is set for the standard text format. asItCame is set if it also
	// has no colour, so that text lines can be copied unparsed.
	isText, asItCame bool
	// One of these, if set, takes the records in place of stdout.
	shipper *shipper
	sheet   *sheet
	counter *counter

	buffer   []byte
	writeErr error
	hasGroup bool

	progress progress
	channels channelNames
	survey   *survey
	said     []string
	remarks  int
	failed   bool
}

func (p *printer) chooseOutput() (err error) {
	p.folder = read.NewFolder(p.printFolded)
	switch colour := p.Colour && p.StdoutTerminal; {
	case p.CountBy != "":
		p.counter = &counter{grouping: groupings[p.CountBy], tallies: map[group]*tally{}}
	case p.Format == "otlp":
		p.shipper, err = newShipper(p.Endpoint, p.Follow)
		p.line = func(dst []byte, e *record.Event) []byte { p.shipper.ship(e); return dst }
	case p.Format == "csv":
		p.sheet, err = newSheet()
		p.line = func(dst []byte, e *record.Event) []byte { p.writeErr = p.sheet.add(e); return dst }
	case p.Format == "json":
		p.line, p.newEncoder = format.JSON(), format.QuickJSON
	case p.Format == "af":
		p.line, err = format.Pattern(format.ArrayFirePattern, colour)
	default:
		if p.line, p.isText, p.asItCame = format.Text(colour), true, !colour; !colour {
			p.newEncoder = format.QuickText
		}
	}
	return err
}

func (p *printer) print(e *logfile.Entry) {
	switch {
	case e.Unwanted:
		if p.Fold && e.Channel == record.OwnChannel {
			p.folder.FollowRuns(e)
		}
	case p.counter != nil:
		p.counter.add(e)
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

// partGroups draws grep's line between groups of context. That is for a terminal only: elsewhere the output stays a log.
func (p *printer) partGroups() {
	if p.hasGroup && p.StdoutTerminal && p.isText && !p.Fold {
		p.buffer = append(p.buffer, "--\n"...)
	}
	p.hasGroup = true
}

func (p *printer) printFolded(e *record.Event, ranks settings.Ranks) {
	if p.foldedTail != nil {
		p.foldedTail.add(e, ranks)
		return
	}
	if !p.isText || ranks.Len() == 1 {
		p.wrote(p.line(p.buffer, read.WithRanks(e, ranks)))
		return
	}
	start, out := len(p.buffer), p.line(p.buffer, e)
	from := start + bytes.Index(out[start:], []byte("Z][r")) + len("Z][r")
	p.wrote(slices.Replace(out, from, from+bytes.IndexByte(out[from:], ']'), []byte(ranks.String())...))
}

// finish prints all that has waited for the last record.
func (p *printer) finish() {
	p.folder.ReleaseOlder(0)
	p.flush()
	p.progress.erase()
	switch {
	case p.shipper != nil:
		p.settle(p.shipper.sink.Close())
	case p.counter != nil:
		p.write(p.counter.lines(p.Format))
	case p.sheet != nil && p.writeErr == nil:
		p.writeErr = p.sheet.writeTo(p.Stdout)
	}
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

func (p *printer) sayOnce(messages []string) {
	for _, message := range messages {
		if !slices.Contains(p.said, message) {
			p.said = append(p.said, message)
			p.say(message)
		}
	}
}
