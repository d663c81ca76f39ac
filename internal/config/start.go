package config

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/event"
	"github.com/hpclog/hpclog/internal/version"
)

// The messages of the records that frame a process in its files.
const (
	StartMessage = "start"
	EndMessage   = "end"
)

// Process returns what each record says of its origin.
func (s *Source) Process() *event.Process {
	return &event.Process{Rank: s.Job.Rank, Host: s.Host, PID: s.PID}
}

// StartEvent returns the record that heads each file, without a time.
func (s *Source) StartEvent() event.Event {
	size := s.Job.Size
	if s.Job.Launcher == "" {
		size = 1
	}
	fields := []event.Field{
		event.String("version", version.Release), event.String("job", s.Job.ID),
		event.Int("rank", s.Job.Rank), event.Int("size", size),
		event.String("host", s.Host), event.Int("pid", s.PID), event.String("command", ShellWords(s.Command)),
	}
	if s.Job.Launch != s.Job.ID && s.Job.Launch != "" {
		fields = append(fields, event.String("launch", s.Job.Launch))
	}
	// With these, a reader tells a rank's children from a later run.
	fields = append(fields, event.String("began", s.Since.UTC().Format(time.RFC3339Nano)), event.Int("parent", s.Parent))
	if wrapper, err := strconv.Atoi(s.Wrapper); err == nil {
		fields = append(fields, event.Int("wrapper", wrapper))
	}
	e := event.New(event.Place{Channel: event.OwnChannel, File: "hpclog"}, event.Info, StartMessage, fields...)
	e.Process, e.Thread = s.Process(), int32(s.PID)
	return e
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWords joins words so that a shell would read the same words back.
func ShellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
