package watch

import (
	"strings"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/record"
)

// Loads is not safe for concurrent use. Its zero value is ready. The events
// that it returns have no time or origin.
type Loads struct {
	// The loader holds a lock, so one load is under way at a time.
	last    record.Event
	pending bool
}

// See takes a record with one of the load roles.
func (w *Loads) See(e *record.Event) (findings []record.Event) {
	switch e.Site.Kind {
	case record.KindLoadBegun:
		findings = w.Settle()
		w.last, w.pending = e.Clone(), true
	case record.KindLoadDone:
		w.pending = false
	case record.KindLoadUndone:
		// Symbols are bound after the end that an auditor sees, and a failure then looks like dlclose.
		if w.last.Site != nil {
			findings = failure(&w.last, processOf(&w.last).Diagnose(nameOf(&w.last), true), "Failed to load, or closed at once: ")
		}
	case record.KindLoadRefused:
		text := strings.Clone(e.Field("error").Text)
		d := processOf(e).Explain(nameOf(e), text)
		fields := []record.Field{record.String("library", nameOf(e)), record.String("cause", d.Cause())}
		findings = []record.Event{record.New(e.Site.Place, e.Level, "Failed to load "+text, withSearched(fields, d)...)}
	}
	return findings
}

// Settle judges a load of which nothing more has been heard.
func (w *Loads) Settle() []record.Event {
	if !w.pending {
		return nil
	}
	w.pending = false
	return failure(&w.last, processOf(&w.last).Diagnose(nameOf(&w.last), false), "Failed to load ")
}

func failure(begun *record.Event, d elfdeps.Diagnosis, opening string) []record.Event {
	if len(d.Problems) == 0 {
		return nil
	}
	return []record.Event{record.New(begun.Site.Place, begun.Level, opening+d.Cause(), withSearched([]record.Field{record.String("library", nameOf(begun))}, d)...)}
}

func withSearched(fields []record.Field, d elfdeps.Diagnosis) []record.Field {
	if d.Path == "" && len(d.Searched) > 0 {
		return append(fields, record.String("searched", strings.Join(d.Searched, ":")))
	}
	return fields
}

func nameOf(e *record.Event) string { return e.Field("library").Text }

func processOf(e *record.Event) *elfdeps.Process {
	return &elfdeps.Process{
		Executable: e.Field("executable").Text, Caller: e.Field("caller").Text,
		LibraryPath: e.Field("library_path").Text, Dir: e.Field("dir").Text,
		Loaded: func() []string {
			return strings.FieldsFunc(e.Field("loaded").Text, func(r rune) bool { return r == 0 })
		},
	}
}
