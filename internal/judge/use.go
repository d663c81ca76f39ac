package judge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// Use is what a launch has used of the machine. What is not known is left out.
type Use struct {
	Time time.Duration `json:"run_ns"`
	// Ranks counts those that the figures below cover.
	Ranks int           `json:"ranks"`
	CPU   time.Duration `json:"cpu_ns,omitempty"`
	// Cores are those that a batch system has given it. Elsewhere they are as many as its threads could keep busy.
	Cores float64 `json:"cores,omitempty"`
	// PeakBytes is the sum over the ranks of the node that came closest to its limit. RankPeakBytes is that of PeakRank.
	PeakBytes     int64 `json:"peak_bytes,omitempty"`
	LimitBytes    int64 `json:"limit_bytes,omitempty"`
	RankPeakBytes int64 `json:"rank_peak_bytes,omitempty"`
	PeakRank      int   `json:"peak_rank"`
	ReadBytes     int64 `json:"read_bytes"`
	WrittenBytes  int64 `json:"written_bytes"`
	// InMPI is the share of the time from MPI_Init on, or nil. Library is MPI or PyTorch.
	InMPI   *float64 `json:"mpi_share,omitempty"`
	Library string   `json:"library,omitempty"`
	// Waste names why a good part of the allocation was wasted. Advice is the note about that.
	Waste  string `json:"waste,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Slow are the ranks that the advice says the others wait for.
	Slow settings.Ranks `json:"-"`
	// Measured is the time that CPU is a share of.
	Measured time.Duration `json:"measured_ns,omitempty"`
}

// CPUShare returns how busy the cores were, from 0 to 1.
func (u *Use) CPUShare() float64 {
	return min(u.CPU.Seconds()/max(u.Cores*u.Measured.Seconds(), 1e-9), 1)
}

// Setup is what a support desk asks for. Where nodes differ, it is that of the first.
type Setup struct {
	Folder    string    `json:"folder,omitempty"`
	Hosts     []string  `json:"hosts"`
	CPUModels []string  `json:"cpu_models,omitempty"`
	Limits    string    `json:"limits,omitempty"`
	Modules   []string  `json:"modules,omitempty"`
	MPI       string    `json:"mpi,omitempty"`
	Variables []string  `json:"variables,omitempty"`
	Deadline  time.Time `json:"time_limit,omitzero"`
}

// host is the ranks of one node whose use is known.
type host struct {
	ranks []*rank
	setup job.Setup // empty if it was not seen
	peak  int64
}

func (in *inquiry) hosts() (all []*host) {
	byHost := map[string]*host{}
	for _, k := range in.ranks {
		n := byHost[k.Host]
		if n == nil {
			n = new(host)
			byHost[k.Host], all = n, append(all, n)
		}
		if k.Main.Setup != nil {
			n.setup = *k.Main.Setup
		}
		if k.Main.Use != nil {
			n.ranks, n.peak = append(n.ranks, k), n.peak+k.Main.Use.PeakBytes
		}
	}
	return all
}

// cores counts the two threads of a core as one, since most codes mean to leave the second idle.
func (n *host) cores() float64 {
	cores := float64(n.setup.HeldCPUs) / float64(max(n.setup.CPUsPerCore, 1))
	if cores == 0 {
		var threads float64
		for _, k := range n.ranks {
			u := k.Main.Use
			threads += float64(max((max(u.Demand, u.CPU/max(u.Lasted/1000, 1))+750)/1000, 1))
		}
		cores = min(threads, cmp.Or(float64(n.boundCPUs()), threads))
	}
	if n.setup.Millicores > 0 {
		return min(max(cores, 1), float64(n.setup.Millicores)/1000)
	}
	return max(cores, 1)
}

// boundCPUs counts those that its ranks could run on.
func (n *host) boundCPUs() int {
	var all settings.Ranks
	var last string
	for _, k := range n.ranks {
		if bound := k.Main.Use.Bound; bound == "" {
			return n.setup.CPUs
		} else if bound != last {
			cpus, _ := settings.ParseRanks(bound)
			all.AddAll(cpus)
			last = bound
		}
	}
	return all.Len()
}

func (in *inquiry) sumUse() {
	u, fullest := &in.Use, -1.0
	u.Time, in.byHost = in.Last.Sub(in.Began), in.hosts()
	for _, n := range in.byHost {
		for _, k := range n.ranks {
			own := k.Main.Use
			u.Ranks, u.CPU, u.ReadBytes, u.WrittenBytes = u.Ranks+1, u.CPU+time.Duration(own.CPU), u.ReadBytes+own.Read, u.WrittenBytes+own.Written
			if u.Measured = max(u.Measured, time.Duration(own.Lasted)); own.PeakBytes > u.RankPeakBytes {
				u.RankPeakBytes, u.PeakRank = own.PeakBytes, k.Number
			}
		}
		if len(n.ranks) == 0 {
			continue
		}
		u.Cores += n.cores()
		if share := float64(n.peak) / float64(max(n.setup.MemoryBytes, n.peak, 1)); share > fullest {
			fullest, u.PeakBytes, u.LimitBytes = share, n.peak, n.setup.MemoryBytes
		}
	}
	var waited, lasted, ran float64
	for _, k := range in.ranks {
		if t := k.MPI.Time; t != nil {
			waited, lasted, ran = waited+float64(t.Waited), lasted+float64(t.Lasted), ran+float64(u.Measured)
		}
	}
	// The time ends with the last call that has returned. In a job that broke off, that may be a small part of the run.
	if lasted > 0 && (in.Outcome == Succeeded || lasted >= ran/2) {
		u.InMPI, u.Library = new(min(waited/lasted, 1)), in.library()
	}
}

func (in *inquiry) addSetup() {
	s := &in.Setup
	s.Hosts, s.MPI = in.launch.Hosts, in.ranks[0].Caller.Extras().Library
	for _, n := range in.byHost {
		if model := n.setup.Model; model != "" && !slices.Contains(s.CPUModels, model) {
			s.CPUModels = append(s.CPUModels, model)
		}
		if s.Folder != "" || n.setup.Dir == "" {
			continue
		}
		s.Folder, s.Limits = n.setup.Dir, n.setup.Limits
		if n.setup.Deadline != 0 {
			s.Deadline = time.Unix(0, n.setup.Deadline).UTC()
		}
		for entry := range strings.SplitSeq(n.setup.Variables, "\n") {
			if modules, isList := strings.CutPrefix(entry, "LOADEDMODULES="); isList {
				s.Modules = strings.FieldsFunc(modules, func(r rune) bool { return r == ':' })
			} else if entry != "" {
				s.Variables = append(s.Variables, entry)
			}
		}
	}
}
