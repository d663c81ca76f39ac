package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// The kinds of failure.
const (
	crashed = "crash"
	aborted = "abort"
	erred   = "error"
	exited  = "exit"
	killed  = "kill"
)

type failure struct {
	cause
	rank    *rank
	time    int64
	message string
	times   int
	// helper is the command of the process that failed, if that was a helper
	// (see isHelper) and the rank outlived it.
	helper string
	// alone is set if the signal hit the program but not its hpclog run; a launcher
	// signals both. undated is set if time cannot show which rank failed first.
	alone, undated bool
	// doubtful is set for an exit without MPI_Finalize that had no status yet. A later destructor may have called that.
	doubtful bool

	fields []record.Field // of an error
	frames []record.Frame
	call   *call // the MPI call that failed
	memory residence
}

// cause is equal for the ranks that failed in the same way.
type cause struct {
	Place
	kind, channel, signal, code string
}

// endsJobs lists the signals with which launchers, batch systems and terminals end a job.
var endsJobs = []string{"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGPIPE"}

// maxErrorPlaces is how many different non-fatal errors are kept for each rank.
const maxErrorPlaces = 4

// seeFailure takes an error record or a crash report.
func (p *process) seeFailure(e *record.Event, kind record.Kind, words *words) {
	k, isReport := p.rank, kind == record.KindCrash
	text := func(key string) string { return strings.Clone(e.Field(key).Text) }
	f := &failure{rank: k, time: e.Time, undated: e.Field(record.RecoveredKey).Number != 0}
	f.cause = cause{Place{text(record.CallKey), e.Site.File, e.Site.Line}, erred, e.Site.Channel, text(record.SignalKey), text(record.ErrorKey)}
	fatal, message := e.Level == record.Fatal || e.Field(record.FatalKey).Number != 0, e.Message()
	status, whole := e.Field(record.StatusKey), e.Field(record.WholeTaskKey)
	switch {
	case !isReport && f.Call == "MPI_Abort":
		f.kind, fatal, message = aborted, true, fmt.Sprintf("with code %d", e.Field(record.CodeKey).Int())
	case !isReport:
		// Programs provoke these errors to test whether a file or a service
		// exists. An empty kind makes a note, not a finding.
		if !fatal && (f.code == "MPI_ERR_NO_SUCH_FILE" || f.code == "MPI_ERR_FILE_EXISTS" || f.code == "MPI_ERR_NAME") {
			f.kind = ""
		}
	case status.Key != "" && status.Int() == 0:
		return
	case status.Key != "":
		if f.kind, f.code = exited, fmt.Sprint(status.Int()); f.code == "127" {
			message += ", as when a program or a library is not found"
		}
	case slices.Contains(endsJobs, f.signal) || f.signal == "" && !fatal:
		f.kind, f.alone, f.Place = killed, whole.Key != "" && whole.Number == 0, Place{}
	default:
		f.kind = crashed
	}
	if isReport {
		_, message, _ = strings.Cut(message, ": ") // drop the prefix that names the rank and host
		fatal = true
	}
	if failed := text(record.FailedKey); failed != "" {
		headline, rest, _ := strings.Cut(message, "\n")
		message = fmt.Sprintf("%s (failed: %s)\n%s", headline, failed, rest)
	}
	f.message, f.times = message, 1+int(e.Field(record.HeldKey).Int())
	if kind == record.KindHeldBack {
		if f.times--; p.death != nil && p.death.cause == f.cause {
			return // this only counts further threads that failed the same assertion
		}
	}
	switch at := slices.IndexFunc(k.errors, func(other *failure) bool { return other.cause == f.cause }); {
	case fatal && p.death == nil:
		p.death = f
	case !fatal && at >= 0:
		k.errors[at].times += f.times
		return
	case !fatal && len(k.errors) < maxErrorPlaces:
		k.errors = append(k.errors, f)
	default:
		return
	}
	switch kept := e.Clone(); {
	case isReport:
		f.frames, f.memory = p.run.framesOf(e), readResidence(e)
	case f.kind != aborted:
		f.fields = kept.FieldsExcept(record.HeldKey, record.FailedKey)
		if kind == record.KindCall {
			f.call = new(words.readCall(e))
		}
	}
}

// setFrames also gives the failure their place, if it has no line of its own.
func (f *failure) setFrames(frames []record.Frame) {
	if frame, found := record.Blame(frames); found && f.Line == 0 && frame.File != "" {
		f.File, f.Line = path.Base(frame.File), frame.Line
	}
	f.frames = frames
}

// deaths returns how the ranks ended, earliest first, and moves each failure to the common clock.
func (r *Run) deaths(ranks []*rank) (deaths []*failure) {
	harmed := slices.ContainsFunc(ranks, func(k *rank) bool {
		return slices.ContainsFunc(k.states, (*call).waits) || slices.ContainsFunc(k.processes, func(p *process) bool { return p.death != nil && p.death.kind == killed })
	})
	for _, k := range ranks {
		k.settleDeath(harmed)
		for _, f := range k.errors {
			f.time = r.correct(k, f.time)
		}
		if k.death != nil {
			k.death.time = r.correct(k, k.death.time)
			deaths = append(deaths, k.death)
		}
	}
	slices.SortStableFunc(deaths, byTime)
	excuseOrphans(deaths)
	return deaths
}

// excuseOrphans handles a launcher that has died. MPI then makes all ranks exit with the same status, even
// inside a long wait. Such exits are relabelled as kills, so that no rank is blamed. They come at once, unless
// the wait was a hang already. An exit that the program's own code has called is never one of them.
func excuseOrphans(deaths []*failure) {
	byMPI := slices.DeleteFunc(slices.Clone(deaths), func(f *failure) bool { return f.kind != exited || slices.ContainsFunc(f.frames, record.Frame.IsOwn) })
	waited := func(f *failure) bool {
		c := f.rank.whereabouts()
		return c != nil && c.waits() && c.took >= int64(longWait)
	}
	hung := func(f *failure) bool { return waited(f) && f.rank.whereabouts().hang }
	at := slices.IndexFunc(byMPI, waited)
	if at < 0 {
		return
	}
	code := byMPI[at].code
	alike := slices.DeleteFunc(byMPI, func(f *failure) bool { return f.code != code && !hung(f) })
	if slices.ContainsFunc(alike, hung) || len(alike) > 1 && alike[len(alike)-1].time-alike[0].time < int64(longWait) {
		for _, f := range alike {
			f.kind, f.signal, f.undated = killed, "status "+cmp.Or(f.code, "unknown"), true
		}
	}
}

func byTime(a, b *failure) int { return cmp.Compare(a.time, b.time) }

// clearLead is longer than a launcher takes to signal all ranks, so a death
// that much earlier than the rest is a separate event.
const clearLead = 300 * time.Millisecond

// ownDeaths returns the deaths that are causes, and leaves out the ranks that a launcher has ended.
func ownDeaths(deaths []*failure) (own []*failure) {
	for _, f := range deaths {
		// After another rank's death, alone proves little: a launcher may
		// signal a program just before its hpclog run.
		if f.kind != killed || f.alone && (len(own) == 0 || own[0].kind == killed && f.signal == own[0].signal) {
			own = append(own, f)
		}
	}
	if len(deaths) < 2 || deaths[0].kind != killed || deaths[0].alone || deaths[0].undated {
		return own
	}
	// A signal that hit both a program and its hpclog run is a cause too, if
	// it came well before the other deaths. SIGTERM and SIGINT are
	// exceptions: the other ranks may just have held out until SIGKILL.
	first := 1
	for first < len(deaths) && deaths[first].kind == killed && deaths[first].time-deaths[first-1].time < int64(clearLead) {
		first++
	}
	if first < len(deaths) && deaths[first].time-deaths[first-1].time >= int64(clearLead) && deaths[0].signal != "SIGTERM" && deaths[0].signal != "SIGINT" {
		return slices.Concat(deaths[:first], slices.DeleteFunc(own, func(f *failure) bool { return slices.Contains(deaths[:first], f) }))
	}
	return own
}

// whereabouts returns the call that a rank is in, or else its last.
func (k *rank) whereabouts() *call {
	if at := slices.IndexFunc(k.states, (*call).waits); at >= 0 {
		return k.states[at]
	}
	if len(k.states) > 0 {
		return k.states[0]
	}
	return k.lastCall
}

func (k *rank) doing() string {
	switch c := k.whereabouts(); {
	case c == nil:
		return "no MPI call is logged"
	case c.waits():
		return "in " + c.String()
	case c.state == record.Outside:
		return "outside MPI since " + c.String()
	default:
		return "last seen to finish " + c.String()
	}
}
