package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/drain"
	"github.com/hpclog/hpclog/internal/record"
)

// hangs reports which call of MPI, PyTorch or a GPU each thread is in: when a call outlasts
// HPCLOG_HANG, at hpclog dump, and when the process ends without MPI_Finalize.
// When a thread that was reported goes on, a second record says so.
type hangs struct {
	diagnosis  hangDiagnosis
	groups     map[string]record.Event // the record of each communicator
	reported   []reportedCall          // those that have not gone on yet
	ended      bool
	suspension suspension

	news     *drain.News
	findings []drain.Finding
}

type reportedCall struct {
	drain.Call
	place record.Place
	hung  bool
}

func (c *reportedCall) is(other drain.Call) bool {
	return c.Thread == other.Thread && c.Since == other.Since && c.State == other.State
}

func (*hangs) Name() string { return "hang analysis" }

func (*hangs) Kinds() record.KindSet { return record.SetOf(record.KindGroup, record.KindGroupFreed) }

func (h *hangs) Observe(news *drain.News) (findings []drain.Finding, wantsTicks bool) {
	h.news, h.findings = news, nil
	if h.suspension.follow(news) { // what was reported before no longer holds
		h.reportResumed(nil)
	}
	switch news.Occasion {
	case drain.Records:
		h.noteGroups()
	case drain.Tick:
		h.reportHangs()
	case drain.Dump:
		h.reportAll()
	case drain.Ending:
		// A script need not say that it is done with PyTorch.
		if !h.ended && slices.ContainsFunc(news.Calls, func(c drain.Call) bool { return c.Site.Channel == record.MPIChannel }) {
			h.findings = append(h.findings, drain.Finding{Dump: "an end without MPI_Finalize"})
		}
		if !h.ended {
			h.reportAll()
			h.reportTime()
		}
		h.ended = true
	}
	return h.findings, !h.ended && (news.Config.Hang > 0 || len(h.reported) > 0)
}

func (h *hangs) noteGroups() {
	if h.groups == nil {
		h.groups = map[string]record.Event{}
	}
	for _, e := range h.news.Events {
		if comm := e.Field(record.CommKey).Text; e.Site.Kind == record.KindGroupFreed {
			delete(h.groups, comm)
		} else {
			h.groups[strings.Clone(comm)] = e.Clone()
		}
	}
}

func (h *hangs) reportHangs() {
	h.reportResumed(h.news.Calls)
	limit := h.news.Config.Hang
	for _, c := range h.news.Calls {
		if limit > 0 && c.Age >= limit && !slices.ContainsFunc(h.reported, func(r reportedCall) bool { return r.hung && r.is(c) }) {
			h.findings = append(h.findings, drain.Finding{Dump: "hang"})
			h.report(c, true)
			h.findings[len(h.findings)-1].First = c.State != record.Outside && !h.suspension.stopped && h.diagnosis.isFirstWarning(h.news)
		}
	}
}

// isFirstWarning takes the hangs that begin on the node within one limit for the same.
func (d *warnings) isFirstWarning(news *drain.News) bool {
	now, last := news.Time.UnixNano(), d.warnedAt.Load()
	return now-last >= int64(news.Config.Hang) && d.warnedAt.CompareAndSwap(last, now)
}

var libraries = map[string]string{record.MPIChannel: "MPI", record.TorchChannel: "torch.distributed"}

// reportTime lets hpclog why tell for whom the others wait, even if no call is written.
func (h *hangs) reportTime() {
	if n := h.news; n.WorldSize > 0 {
		channel := record.MPIChannel
		if slices.ContainsFunc(n.Calls, func(c drain.Call) bool { return c.Site.Channel == record.TorchChannel }) {
			channel = record.TorchChannel
		}
		message := fmt.Sprintf("%v of %v in %s calls", record.RoundAge(n.Waited), record.RoundAge(n.Lasted), libraries[channel])
		h.findings = append(h.findings, drain.Finding{Unobtrusive: true, Event: record.NewOfKind(record.KindTimeInMPI, record.OwnPlace(channel), record.Info, message,
			record.Int(record.SizeKey, n.WorldSize), record.Int(record.DurationKey, int64(n.Lasted)),
			record.Int(record.WaitedKey, int64(n.Waited)), record.Int(record.PolledKey, int64(n.Polled)))})
	}
}

func (h *hangs) reportAll() {
	h.reportResumed(h.news.Calls)
	for _, c := range h.news.Calls {
		h.report(c, false)
	}
}

// reportResumed is for the reported calls that are not among the current ones.
func (h *hangs) reportResumed(current []drain.Call) {
	h.reported = slices.DeleteFunc(h.reported, func(r reportedCall) bool {
		resumed := !slices.ContainsFunc(current, r.is)
		if resumed {
			r.State, r.Time = record.Resumed, h.news.Time.UnixNano()
			h.describe(r)
		}
		return resumed
	})
}

func (h *hangs) report(c drain.Call, hung bool) {
	at := slices.IndexFunc(h.reported, func(r reportedCall) bool { return r.is(c) })
	if at < 0 {
		at, h.reported = len(h.reported), append(h.reported, reportedCall{Call: c, place: h.diagnosis.Locate(c.Site, h.news.Origin.Since)})
	}
	h.reported[at].hung = h.reported[at].hung || hung
	h.describe(reportedCall{c, h.reported[at].place, hung})
}

// describe adds a finding with the fields of the call and those of its state.
func (h *hangs) describe(c reportedCall) {
	var message string
	switch name, age := cmp.Or(c.Field(record.CallKey).Text, c.Site.Text), record.RoundAge(c.Age); c.State {
	case record.Blocked:
		message = fmt.Sprintf("%s has not returned for %v", name, age)
	case record.Polling:
		message = fmt.Sprintf("%s has found nothing for %v", name, age)
	case record.Outside:
		message = fmt.Sprintf("no %s call for %v; the last was %s", libraries[c.Site.Channel], age, name)
	case record.Resumed:
		message = "going on after " + name
	}
	level := record.Info
	if h.suspension.stopped && c.State != record.Resumed {
		message += "; the process is suspended"
	} else if c.hung && c.State != record.Outside {
		level = record.Warn
	}
	fields := c.FieldsExcept(record.BeganTickKey, record.DurationKey)
	if group, known := h.groups[c.Field(record.CommKey).Text]; known {
		made := h.diagnosis.Locate(group.Site, h.news.Origin.Since)
		fields = append(fields, group.Field(record.MembersKey), record.String(record.CommNameKey, record.DescribeGroup(&group, made)))
	}
	if limit := h.news.Config.Hang; limit > 0 && c.State != record.Resumed {
		fields = append(fields, record.Int(record.LimitKey, int64(limit)))
	}
	fields = append(fields, record.String(record.StateKey, c.State))
	if c.State != record.Resumed {
		fields = append(fields, record.Int(record.WaitedKey, int64(c.Age)))
	}
	if c.State != record.Resumed && c.hung {
		fields = append(fields, record.Bool(record.HangKey, true))
	}
	if c.State != record.Resumed && h.suspension.stopped {
		fields = append(fields, record.Bool(record.SuspendedKey, true))
	}
	h.findings = append(h.findings, following(&c.Event, record.NewOfKind(record.KindCallState, c.place, level, message, fields...))...)
	h.findings[len(h.findings)-1].Unobtrusive = c.Site.Channel == record.TorchChannel && h.news.Occasion == drain.Ending
}
