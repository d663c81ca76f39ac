package watch

import (
	"regexp"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/record"
)

// loads finds out why a library did not load.
type loads struct {
	examine examiner
	// The loader holds a lock, so one load is under way at a time.
	last    record.Event
	pending bool
}

func (*loads) Name() string { return "load analysis" }

func (*loads) Kinds() record.KindSet {
	return record.SetOf(record.KindLoadBegun, record.KindLoadDone, record.KindLoadUndone, record.KindLoadRefused)
}

func (l *loads) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	for i := range news.Events {
		findings = append(findings, l.see(&news.Events[i])...)
	}
	if news.Occasion == drain.Ending && news.Death != nil && l.last.Site == nil {
		findings = l.explainDeath(news)
	}
	return append(findings, l.judgePending()...), false
}

func (l *loads) see(e *record.Event) (findings []drain.Finding) {
	switch e.Site.Kind {
	case record.KindLoadBegun:
		findings = l.judgePending()
		l.last, l.pending = e.Clone(), true
	case record.KindLoadDone:
		l.pending = false
	case record.KindLoadUndone:
		// The loader binds symbols after it has told auditors that the load is done.
		// A failure to bind then looks like dlclose.
		if l.last.Site != nil {
			findings = l.failure(true, "Failed to load, or closed at once: ")
		}
	case record.KindLoadRefused:
		q, text := loadOf(e), e.Field(record.ErrorKey).Text
		q.Refusal = text
		d := l.examine(question{Load: q}).Load
		fields := []record.Field{record.String(record.LibraryKey, nameOf(e)), record.String(record.CauseKey, d.Cause())}
		findings = following(e, record.NewOfKind(record.KindLoadFailed, e.Site.Place, e.Level, "Failed to load "+text, withSearched(fields, d)...))
	}
	return findings
}

// judgePending looks for a fault in a load that has begun and not ended. The
// loader tells auditors nothing when a load fails.
func (l *loads) judgePending() []drain.Finding {
	if !l.pending {
		return nil
	}
	l.pending = false
	return l.failure(false, "Failed to load ")
}

// failure returns what is wrong with the last load, if anything.
func (l *loads) failure(symbols bool, opening string) []drain.Finding {
	begun, q := &l.last, loadOf(&l.last)
	q.Symbols = symbols
	d := l.examine(question{Load: q}).Load
	if len(d.Problems) == 0 {
		return nil
	}
	fields := withSearched([]record.Field{record.String(record.LibraryKey, nameOf(begun))}, d)
	return following(begun, record.NewOfKind(record.KindLoadFailed, begun.Site.Place, begun.Level, opening+d.Cause(), fields...))
}

// loaderComplaint matches a line in which the dynamic loader names what it misses.
var loaderComplaint = regexp.MustCompile(`(?m)^.*?(?:([^\s/'"]+): (?:cannot open shared object file|invalid ELF header|file too short|wrong ELF class)|` +
	`undefined symbol: (\w+)|version .([\w.]+)' not found).*$`)

// explainDeath does without an auditor. It retraces the load of the program, or of
// a file that the loader's last complaint names, and takes only a result that agrees with that.
func (l *loads) explainDeath(news *drain.News) []drain.Finding {
	const loaderGaveUp = 127
	origin, status := news.Origin, news.Death.Status
	suspects, missed, lacksSymbol := []string{origin.Program}, "", false
	if found := loaderComplaint.FindAllStringSubmatch(news.Death.Printed, -1); found != nil {
		last := found[len(found)-1]
		missed, lacksSymbol = last[1]+l.examine(question{Mangled: last[2]}).Demangled+last[3], last[2] != ""
		suspects = append(strings.FieldsFunc(last[0], func(r rune) bool { return strings.ContainsRune(" \t\r:'\"()", r) }), suspects...)
	} else if status == nil || status.ExitStatus() != loaderGaveUp {
		return nil
	}
	for _, name := range suspects {
		if name != origin.Program && !strings.Contains(name, "/") && !strings.Contains(name, ".so") {
			continue
		}
		q := &loadQuestion{Name: name, Executable: origin.Program, LibraryPath: origin.LibraryPath, Dir: origin.Dir, Symbols: lacksSymbol, Attempted: origin.Since}
		if d := l.examine(question{Load: q}).Load; d.Path != "" && len(d.Problems) > 0 && strings.Contains(d.Cause(), missed) {
			e := record.NewOfKind(record.KindLoadFailed, record.OwnPlace(record.LoadChannel), record.Warn, "Failed to load "+d.Cause(), record.String(record.LibraryKey, name))
			e.Time = news.Time.UnixNano()
			return []drain.Finding{{Event: e}}
		}
	}
	return nil
}

func withSearched(fields []record.Field, d elfdeps.Diagnosis) []record.Field {
	if d.Path == "" && len(d.Searched) > 0 {
		return append(fields, record.String(record.SearchedKey, strings.Join(d.Searched, ":")))
	}
	return fields
}

func nameOf(e *record.Event) string { return e.Field(record.LibraryKey).Text }

func loadOf(e *record.Event) *loadQuestion {
	return &loadQuestion{
		Name: nameOf(e), Executable: e.Field(record.ExecutableKey).Text, Caller: e.Field(record.CallerKey).Text,
		LibraryPath: e.Field(record.LibraryPathKey).Text, Dir: e.Field(record.DirKey).Text, Attempted: time.Unix(0, e.Time),
		Loaded: strings.FieldsFunc(e.Field(record.LoadedKey).Text, func(r rune) bool { return r == 0 }),
	}
}
