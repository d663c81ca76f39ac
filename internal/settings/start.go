package settings

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// The messages of the records that frame a process in its files.
const (
	StartMessage = "start"
	EndMessage   = "end"
)

// Process returns what each record says of its origin.
func (s *Origin) Process() *record.Process {
	return &record.Process{Rank: s.Job.Rank, Host: s.Host, PID: s.PID}
}

// StartEvent returns the record that heads each file, without a time.
func (s *Origin) StartEvent() record.Event {
	size := s.Job.Size
	if s.Job.Launcher == "" {
		size = 1
	}
	fields := []record.Field{
		record.String("version", Release), record.String("job", s.Job.ID),
		record.Int("rank", s.Job.Rank), record.Int("size", size),
		record.String("host", s.Host), record.Int("pid", s.PID), record.String("command", ShellWords(s.Command)),
	}
	if s.Job.Launch != s.Job.ID && s.Job.Launch != "" {
		fields = append(fields, record.String("launch", s.Job.Launch))
	}
	// With these, a reader tells a rank's children from a later run.
	fields = append(fields, record.String("began", s.Since.UTC().Format(time.RFC3339Nano)), record.Int("parent", s.Parent))
	if wrapper, err := strconv.Atoi(s.Wrapper); err == nil {
		fields = append(fields, record.Int("wrapper", wrapper))
	}
	e := record.New(record.Place{Channel: record.OwnChannel, File: "hpclog"}, record.Info, StartMessage, fields...)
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
