package cat

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Options are the flags and surroundings of one command.
type Options struct {
	Selection
	Context
	Format, CountBy string
	Run             string
	Endpoint        string // for otlp
	Fold, Follow    bool
	// Tail, if set, is how many of the last matches to print.
	Tail *int

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	StdoutFile     fs.FileInfo
	// Whether each stream is a terminal, and whether the user wants colour there.
	StdoutTerminal, StderrTerminal, Colour bool
}

// Formats are the choices of --format.
var Formats = []string{"text", "json", "af", "csv", "perfetto", "otlp"}

func (o *Options) hasContext() bool { return o.Context != Context{} }

// check tidies the names, and refuses flags that do not go together.
func (o *Options) check() error {
	o.Format, o.CountBy, o.Run = strings.ToLower(strings.TrimSpace(o.Format)), strings.ToLower(strings.TrimSpace(o.CountBy)), strings.TrimSpace(o.Run)
	if o.Format == "jsonl" {
		o.Format = "json"
	}
	counts := o.CountBy != ""
	switch {
	case !slices.Contains(Formats, o.Format):
		return fmt.Errorf("--format: unknown format %q (choose %s)", o.Format, strings.Join(Formats, ", "))
	case counts && !slices.Contains(Groups, o.CountBy):
		return fmt.Errorf("--count-by: unknown group %q (choose %s)", o.CountBy, strings.Join(Groups, ", "))
	case o.Tail != nil && *o.Tail < 0:
		return errors.New("--tail: a number of records cannot be negative")
	case o.Before < 0 || o.After < 0:
		return errors.New("-A, -B and -C: a number of records cannot be negative")
	case o.Endpoint != "" && o.Format != "otlp":
		return errors.New("--endpoint is for --format otlp")
	case counts && o.Format != "text" && o.Format != "json" && o.Format != "csv":
		return errors.New("--count-by prints text, json or csv")
	case counts && (o.Fold || o.Follow):
		return errors.New("--count-by counts every record that there is now: leave out --fold and --follow")
	case o.Format == "csv" && o.Follow:
		return errors.New("the header of CSV names the fields of all records, so it cannot follow: use --format json")
	case o.Format == "perfetto" && (o.Fold || o.Follow || o.Tail != nil || o.hasContext()):
		return errors.New("a trace is of whole logs: leave out --fold and --follow, and --tail, -A, -B and -C")
	}
	return nil
}
