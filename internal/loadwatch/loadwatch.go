// Package loadwatch explains the failed library loads of a native process, from
// the records of hpclog_dlopen and of the module that audits the loader.
//
// The loader tells an auditor of each step, but not of a failure. A load has
// failed if it does not come to its end and the files show why.
package loadwatch

import (
	"strings"

	"github.com/hpclog/hpclog/internal/elfdeps"
	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/layout"
)

// Watch is not safe for concurrent use. Its zero value is ready. The events
// that it returns have no time or origin.
type Watch struct {
	// The loader holds a lock, so one load is under way at a time.
	last    event.Event
	pending bool
}

// See takes a record with one of the load roles.
func (w *Watch) See(e *event.Event) (findings []event.Event) {
	switch e.Site.Role {
	case layout.RoleLoadBegun:
		findings = w.Settle()
		w.last, w.pending = e.Clone(), true
	case layout.RoleLoadDone:
		w.pending = false
	case layout.RoleLoadUndone:
		// Symbols are bound after the end that an auditor sees, and a failure then looks like dlclose.
		if w.last.Site != nil {
			findings = failure(&w.last, processOf(&w.last).Diagnose(nameOf(&w.last), true), "Failed to load, or closed at once: ")
		}
	case layout.RoleLoadFailed:
		text := strings.Clone(e.Field("error").Text)
		d := processOf(e).Explain(nameOf(e), text)
		fields := []event.Field{event.String("library", nameOf(e)), event.String("cause", d.Cause())}
		findings = []event.Event{event.New(e.Site.Place, e.Level, "Failed to load "+text, withSearched(fields, d)...)}
	}
	return findings
}

// Settle judges a load of which nothing more has been heard.
func (w *Watch) Settle() []event.Event {
	if !w.pending {
		return nil
	}
	w.pending = false
	return failure(&w.last, processOf(&w.last).Diagnose(nameOf(&w.last), false), "Failed to load ")
}

func failure(begun *event.Event, d elfdeps.Diagnosis, opening string) []event.Event {
	if len(d.Problems) == 0 {
		return nil
	}
	return []event.Event{event.New(begun.Site.Place, begun.Level, opening+d.Cause(), withSearched([]event.Field{event.String("library", nameOf(begun))}, d)...)}
}

func withSearched(fields []event.Field, d elfdeps.Diagnosis) []event.Field {
	if d.Path == "" && len(d.Searched) > 0 {
		return append(fields, event.String("searched", strings.Join(d.Searched, ":")))
	}
	return fields
}

func nameOf(e *event.Event) string { return e.Field("library").Text }

func processOf(e *event.Event) *elfdeps.Process {
	return &elfdeps.Process{
		Executable: e.Field("executable").Text, Caller: e.Field("caller").Text,
		LibraryPath: e.Field("library_path").Text, Dir: e.Field("dir").Text,
		Loaded: func() []string {
			return strings.FieldsFunc(e.Field("loaded").Text, func(r rune) bool { return r == 0 })
		},
	}
}
