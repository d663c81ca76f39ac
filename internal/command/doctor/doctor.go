//go:build linux

// Package doctor is hpclog doctor: what would happen to a job started here.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/cause"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch/stacks"
)

// Report is also the JSON that the command prints.
type Report struct {
	Healthy bool `json:"healthy"`
	*Setup
	Libraries []Library `json:"libraries"`
}

// Setup is the report on settings, job and journal. It is left out when the user names libraries.
type Setup struct {
	Settings Settings `json:"settings"`
	Job      Job      `json:"job"`
	Journal  Journal  `json:"journal"`
	Stacks   Stacks   `json:"stacks"`
	Site     []Check  `json:"site,omitempty"`
	// NotForwarded lists the variables that Open MPI would not pass to other nodes.
	NotForwarded []string `json:"not_forwarded,omitempty"`
	Problems     []string `json:"problems,omitempty"`
}

// Settings are the settings in force.
type Settings struct {
	Trace       string   `json:"trace"`
	Muted       bool     `json:"muted_on_this_rank"`
	Record      string   `json:"record"`
	RecordBytes int      `json:"record_bytes"`
	Outputs     []string `json:"outputs"`
	Signals     []string `json:"signals"`
	Hang        string   `json:"hang,omitempty"`
	Capture     []string `json:"capture"`
	Sync        string   `json:"sync"`
	BufferBytes int      `json:"buffer_bytes"`
	OnFull      string   `json:"on_full"`
}

// Job is what the launcher says.
type Job struct {
	Launcher string `json:"launcher"`
	Rank     int    `json:"rank"`
	Size     int    `json:"size"`
	ID       string `json:"id"`
	Host     string `json:"host"`
}

// Journal says where a journal would be made, and which drain program would serve it.
type Journal struct {
	Folder    string `json:"folder"`
	RoomBytes int64  `json:"room_bytes"`
	Drain     string `json:"drain"`
}

// Stacks says what can be read of a process that hangs.
type Stacks struct {
	Ptrace string `json:"ptrace"`
	Python string `json:"python"`
}

// ptraceByScope has the meaning of Yama's setting. Without Yama, the file is not there.
var ptraceByScope = map[string]string{
	"1": "allowed for the agent that a rank starts with (kernel.yama.ptrace_scope is 1)",
	"2": "forbidden without CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2): hangs get each thread's state, and no stack",
	"3": "forbidden (kernel.yama.ptrace_scope is 3): hangs get each thread's state, and no stack",
}

func examineStacks() Stacks {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	s := Stacks{cmp.Or(ptraceByScope[strings.TrimSpace(string(scope))], "allowed"), "CPython " + stacks.PythonVersions}
	// No process has this id, so only a filter gives another error.
	if err := unix.PtraceSeize(math.MaxInt32); !errors.Is(err, unix.ESRCH) {
		s.Ptrace = "forbidden by a seccomp filter, as in some containers: a running thread gets no stack"
	}
	return s
}

// Examine looks at the named libraries or, if there are none, at everything else.
// It takes the folder of hpclog's programs. With forSite, it checks what a site's switch needs even if there is no sign of one.
func Examine(libraries []string, bin string, forSite bool) *Report {
	if len(libraries) > 0 {
		r := &Report{Libraries: probeAll(namedLibraries(libraries))}
		r.Healthy = !slices.ContainsFunc(r.Libraries, func(l Library) bool { return !l.Loads })
		return r
	}
	origin, s := settings.OwnOrigin(), new(Setup)
	s.Job = Job{origin.Job.Launcher, origin.Job.Rank, origin.Job.Size, origin.Job.ID, origin.Host}
	s.checkSettings(origin)
	s.checkJournal(origin)
	s.checkForwarding(origin)
	s.checkSite(bin, forSite)
	s.Stacks = examineStacks()
	return &Report{Healthy: len(s.Problems) == 0, Setup: s, Libraries: probeBackends()}
}

func (s *Setup) note(prefix string, err error) {
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			s.Problems = append(s.Problems, prefix+strings.TrimSpace(line))
		}
	}
}

func (s *Setup) checkSettings(origin *settings.Origin) {
	c, problems := settings.Compile(origin)
	s.note("", errors.Join(problems...))
	_, problems = cause.Load(origin.CauseFiles())
	s.note(settings.CausesVar+": ", errors.Join(problems...))
	signals, err := sys.ParseSignals(origin.Env[settings.SignalsVar])
	s.note(settings.SignalsVar+": ", err)
	s.Settings = Settings{
		Trace: c.Trace.String(), Muted: c.Muted, Record: c.Record.String(), RecordBytes: c.RecordBytes, Outputs: []string{}, Capture: []string{},
		Signals: append([]string{}, signals...), Sync: c.SyncLevel.String(), BufferBytes: c.RingBytes, OnFull: "drop",
	}
	if c.Hang > 0 {
		s.Settings.Hang = c.Hang.String()
	}
	for stream, capture := range c.Capture {
		if capture != settings.NotCaptured {
			s.Settings.Capture = append(s.Settings.Capture, settings.CaptureChannels[stream])
		}
	}
	if c.Block {
		s.Settings.OnFull = "block=" + c.Wait.String()
	}
	for _, output := range c.Outputs {
		s.Settings.Outputs = append(s.Settings.Outputs, output.Name())
		if output.Path != "" {
			s.note(settings.OutputVar+": ", checkWritable(output.Path))
		} else if output.URL != nil && output.URL.Scheme != "journald" && output.URL.Scheme != "syslog" && settings.Clean(origin.Env[settings.DrainVar]) == "" {
			s.Problems = append(s.Problems, fmt.Sprintf("%s: %s needs a program or a drain (%s) that registers its scheme", settings.OutputVar, output.Name(), settings.DrainVar))
		}
	}
}

// checkWritable checks that a file or folder could be written, without creating it if it does not exist.
func checkWritable(path string) error {
	for place := path; ; place = filepath.Dir(place) {
		if err := unix.Access(place, unix.W_OK); err == nil && place != path {
			// Permission is not enough: the file system may refuse new files, so try one.
			trial, err := os.CreateTemp(place, ".hpclog-doctor")
			if err != nil {
				return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
			}
			return errors.Join(trial.Close(), os.Remove(trial.Name()))
		} else if err == nil {
			return nil
		} else if !errors.Is(err, fs.ErrNotExist) || place == filepath.Dir(place) {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
}

func (s *Setup) checkJournal(origin *settings.Origin) {
	chosen := settings.Clean(origin.Env[settings.JournalDirVar]) != ""
	for i, folder := range journal.Folders(origin.Env[settings.JournalDirVar]) {
		room, err := journal.Room(folder)
		if errors.Is(err, fs.ErrNotExist) && chosen && i == 0 {
			room, err = journal.Room(filepath.Dir(folder)) // the folder would be created
		}
		if err = cmp.Or(err, checkWritable(folder)); err == nil && room >= journal.MinJournalBytes {
			s.Journal.Folder, s.Journal.RoomBytes = folder, room
			break
		}
		if chosen && i == 0 {
			s.note(fmt.Sprintf("%s: no journal in %s: ", settings.JournalDirVar, folder), cmp.Or(err, error(unix.ENOSPC)))
		}
	}
	if s.Journal.Folder == "" {
		s.Problems = append(s.Problems, "no folder has room for a journal (set "+settings.JournalDirVar+")")
	}
	var err error
	s.Journal.Drain, err = serve.Find(origin.Env[settings.DrainVar])
	s.note("no drain: ", err)
}

func (s *Setup) checkForwarding(origin *settings.Origin) {
	if _, err := exec.LookPath("ompi_info"); err != nil && origin.Job.Launcher != settings.OpenMPI {
		return
	}
	// Check only inherited variables: those set by a flag reach every node with the command line.
	inherited, _ := os.ReadFile("/proc/self/environ")
	listed := strings.FieldsFunc(os.Getenv("OMPI_MCA_mca_base_env_list"), func(r rune) bool { return r == ';' || r == '=' })
	for _, name := range slices.Sorted(maps.Keys(origin.Env)) {
		if strings.Contains("\x00"+string(inherited), "\x00"+name+"=") && !slices.Contains(listed, name) && name != settings.SiteFileVar {
			s.NotForwarded = append(s.NotForwarded, name)
		}
	}
}
