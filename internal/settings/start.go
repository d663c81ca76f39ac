package settings

import (
	"regexp"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sys"
)

// Process returns the rank, host and pid that each record carries.
func (s *Origin) Process() *record.Process {
	return &record.Process{Rank: s.Job.Rank, Host: s.Host, PID: s.PID}
}

// StartEvent returns the record that heads each file, without a time.
func (s *Origin) StartEvent() record.Event {
	size := s.Job.Size
	if s.Job.Launcher == "" || s.Job.Launcher == "Slurm" && s.Job.Step == "" && size == 0 { // a batch script is alone too
		size = 1
	}
	fields := []record.Field{
		record.String(record.VersionKey, Release), record.String(record.JobKey, s.Job.ID),
		record.Int(record.RankKey, s.Job.Rank), record.Int(record.SizeKey, size),
		record.String(record.HostKey, s.Host), record.Int(record.PIDKey, s.PID), record.String(record.CommandKey, ShellWords(s.Command)),
	}
	if s.Job.Launch != s.Job.ID && s.Job.Launch != "" {
		fields = append(fields, record.String(record.LaunchKey, s.Job.Launch))
	}
	if s.Job.Batch {
		fields = append(fields, record.Bool(record.BatchKey, true))
	}
	if s.Job.Step != "" {
		fields = append(fields, record.String(record.StepKey, s.Job.Step))
	}
	if s.Job.Restart > 0 {
		fields = append(fields, record.Int(record.RestartKey, s.Job.Restart))
	}
	if s.Job.ArrayTask != "" {
		fields = append(fields, record.String(record.ArrayTaskKey, s.Job.ArrayTask), record.Int(record.ArraySizeKey, s.Job.ArraySize))
	}
	// These fields let a reader tell a rank's child processes from a later run.
	fields = append(fields, record.String(record.BeganKey, s.Since.UTC().Format(time.RFC3339Nano)), record.Int(record.ParentKey, s.Parent))
	if wrapper := s.WrapperPID(); wrapper != 0 {
		fields = append(fields, record.Int(record.WrapperKey, wrapper))
	}
	if s.Outer != 0 {
		fields = append(fields, record.Int(record.OuterKey, s.Outer))
	}
	if s.Job.Attempt > 0 {
		fields = append(fields, record.Int(record.AttemptKey, s.Job.Attempt))
	}
	if len(s.Launchers) > 0 {
		fields = append(fields, record.Int(record.LauncherKey, s.Launchers[0].PID))
	}
	if s.Role != "" {
		fields = append(fields, record.String(record.RoleKey, s.Role))
	}
	fields = append(fields, record.Int(record.UserKey, sys.User()))
	e := record.NewOfKind(record.KindStart, record.OwnPlace(record.OwnChannel), record.Info, "start", fields...)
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
