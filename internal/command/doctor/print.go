//go:build linux

package doctor

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/sink/format"
)

type page struct{ out io.Writer }

func (p page) heading(text string) { fmt.Fprintln(p.out, format.OneLine(text)) }

func (p page) item(label, text string) {
	if text != "" {
		fmt.Fprintf(p.out, "  %-10s %s\n", label, format.OneLine(text))
	}
}

// Print writes the report for a person.
func (r *Report) Print(out io.Writer) {
	p := page{out}
	if r.Setup != nil {
		r.print(p)
	}
	for _, l := range r.Libraries {
		l.print(p)
	}
	if r.Setup != nil && len(r.Problems) > 0 {
		p.heading(english.Plural(len(r.Problems), "problem", ""))
		for _, problem := range r.Problems {
			p.heading("  " + problem)
		}
	}
}

func (s *Setup) print(p page) {
	settings, size := s.Settings, func(bytes int) string { return humanize.IBytes(uint64(bytes)) }
	p.heading("Settings")
	if settings.Muted {
		settings.Trace += ", but not on this rank"
	}
	p.item("trace", cmp.Or(settings.Trace, "warnings and above"))
	if settings.Record != "" {
		settings.Record += ", the last " + size(settings.RecordBytes)
	}
	p.item("record", cmp.Or(settings.Record, "off"))
	for _, output := range settings.Outputs {
		p.item("output", output)
	}
	p.item("signals", cmp.Or(strings.Join(settings.Signals, ","), "none"))
	p.item("hang", settings.Hang)
	p.item("capture", strings.Join(settings.Capture, ","))
	p.item("sync", "from "+settings.Sync+" up")
	p.item("buffer", size(settings.BufferBytes)+" a thread; when full, "+settings.OnFull)
	if len(s.NotForwarded) > 0 {
		p.item("note", "Open MPI does not pass these to other nodes. Use hpclog run's flags, or: mpirun -x "+strings.Join(s.NotForwarded, " -x "))
	}

	p.heading("Job")
	p.item("launcher", cmp.Or(s.Job.Launcher, "none"))
	p.item("rank", strings.TrimSuffix(fmt.Sprintf("%d of %d", s.Job.Rank, s.Job.Size), " of 0"))
	p.item("id", s.Job.ID)
	p.item("host", s.Job.Host)

	p.heading("Journal")
	if s.Journal.Folder != "" {
		p.item("folder", s.Journal.Folder+", with room for "+size(int(s.Journal.RoomBytes)))
	}
	p.item("drain", cmp.Or(s.Journal.Drain, "none"))

	p.heading("Stacks")
	p.item("ptrace", s.Stacks.Ptrace)
	p.item("python", s.Stacks.Python)

	if len(s.Site) > 0 {
		p.heading("Site")
	}
	for _, check := range s.Site {
		p.item(check.Name, check.State)
		p.item("  change", check.Change)
	}
}

func (l *Library) print(p page) {
	title, verdict := l.Kind+": "+l.Name, "does not load"
	if l.Kind == named {
		title = l.Name
	}
	if l.Loads {
		verdict = "loads"
	}
	p.heading(title + " " + verdict)
	for _, problem := range l.Problems {
		p.item("why", problem)
	}
	p.item("named in", l.ICDFile)
	p.item("file", l.Path)
	if l.Path == "" {
		p.item("looked in", strings.Join(l.Searched, ", "))
	}
	if !l.Absent {
		p.item("loader", l.LoaderText)
	}
	p.item("version", l.Version)
	for _, device := range l.Devices {
		p.item("device", device)
	}
}
