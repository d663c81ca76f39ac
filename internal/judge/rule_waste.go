package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/settings"
)

// A shorter run wastes nothing worth a word. Idle cores need longer, since every program starts on one.
const (
	shortestAdvised = 2500 * time.Millisecond
	shortestIdle    = 10 * time.Second
)

// waste is a reason why some ranks ran slowly. Its words follow their names.
type waste struct {
	kind  string
	ranks settings.Ranks
	words string
}

// noteWaste gives at most one piece of advice. Ranks that the others wait for come first, with the machine's reason if there is one.
func (in *inquiry) noteWaste() {
	found := in.machineWaste()
	slow, text := in.stragglers()
	in.Use.Slow = slow
	switch {
	case slow.Len() > 0 && found != nil && found.ranks.String() == slow.String():
		in.Use.Waste, in.Use.Advice = found.kind, text+"; "+english.PluralWord(slow.Len(), "it ", "they ")+found.words
	case slow.Len() > 0 && in.hasWholeNodes(slow):
		in.Use.Waste, in.Use.Advice = "slow node", text+". If its share of the work is no larger, tell the site, and avoid it, as with Slurm's --exclude"
	case slow.Len() > 0:
		in.Use.Waste, in.Use.Advice = "imbalance", text+". Share the work out more evenly"
	case found != nil:
		in.Use.Waste, in.Use.Advice = found.kind, Named(found.ranks)+" "+found.words
	default:
		if in.Use.Advice = in.idleCores(); in.Use.Advice == "" {
			return
		}
		in.Use.Waste = "idle"
	}
	in.note("%s", in.Use.Advice)
}

// machineWaste returns the first reason that it finds, with all ranks that share it, or nil.
func (in *inquiry) machineWaste() (first *waste) {
	// Ranks that hang in MPI spin, whatever they would do otherwise.
	if in.Use.Measured < shortestAdvised || in.Outcome == Hung || in.QuietFor > 0 {
		return nil
	}
	for _, find := range []func(*host) []waste{(*host).throttling, (*host).paging, (*host).crowding} {
		for _, n := range in.byHost {
			for _, w := range find(n) {
				if first == nil {
					first = &w
				} else if w.kind == first.kind {
					first.ranks.AddAll(w.ranks)
				}
			}
		}
		if first != nil {
			break
		}
	}
	return first
}

func cores(count float64) string {
	if count == 1 {
		return "1 core"
	}
	return humanize.FtoaWithDigits(count, 2) + " cores"
}

func (n *host) throttling() (found []waste) {
	for _, k := range n.ranks {
		if u := k.Main.Use; n.setup.Millicores > 0 && u.Throttled > u.Lasted/3 {
			found = append(found, waste{"throttling", ranksOf(k.Number), fmt.Sprintf(
				"kept being throttled, since the control group allows only %s: ask for more CPU, or run fewer ranks and threads", cores(float64(n.setup.Millicores)/1000))})
		}
	}
	return found
}

// paging needs a lack of memory, since a program that maps a large file also reads it by faults.
func (n *host) paging() (found []waste) {
	const faultsEachSecond = 100
	isShort := n.setup.MemoryBytes > 0 && n.peak > n.setup.MemoryBytes/10*7
	for _, k := range n.ranks {
		u := k.Main.Use
		rate, isSwapped := u.Faults/max(u.Lasted/1e9, 1), u.SwapBytes > u.PeakBytes/10
		if rate < faultsEachSecond || !isSwapped && !isShort || u.Demand > 750 && u.CPU > u.Lasted/4*3 && rate < 10*faultsEachSecond {
			continue
		}
		how := "the memory of " + size(n.setup.MemoryBytes) + " was full"
		if isSwapped {
			how = size(u.SwapBytes) + " was swapped out"
		}
		found = append(found, waste{"swapping", ranksOf(k.Number), fmt.Sprintf(
			"kept waiting for pages from the disk, %d times a second, as %s: ask for more memory, or put fewer ranks on a node", rate, how)})
	}
	return found
}

// crowding goes by how many threads were running or waiting for a core, so threads that sleep do not count.
func (n *host) crowding() (found []waste) {
	type crowd struct {
		ranks              settings.Ranks
		demand, ran, inMPI float64
	}
	var bounds []string
	crowds := map[string]*crowd{}
	for _, k := range n.ranks {
		u := k.Main.Use
		if crowds[u.Bound] == nil {
			crowds[u.Bound], bounds = new(crowd), append(bounds, u.Bound)
		}
		crowds[u.Bound].ranks.Add(k.Number)
		crowds[u.Bound].demand += float64(u.Demand) / 1000
		crowds[u.Bound].ran += float64(u.CPU) / float64(max(u.Lasted, 1))
		if t := k.MPI.Time; t != nil {
			crowds[u.Bound].inMPI += float64(t.Waited) / float64(max(u.Lasted, 1))
		}
	}
	for _, bound := range bounds {
		c := crowds[bound]
		if c.demand < 1.5 {
			continue
		}
		cpus, _ := settings.ParseRanks(bound)
		room, ranks := float64(cpus.Len()), c.ranks.Len()
		where := fmt.Sprintf("%s (CPU %s)", cores(room), cpus.Brief())
		switch isBound := cpus.Len() < n.setup.CPUs; {
		case room == 0 || c.demand < 1.5*room:
		case c.demand >= 1.5*float64(ranks):
			advice := "lower OMP_NUM_THREADS or its like"
			if isBound {
				advice += ", or give each rank more cores, as with srun -c N or mpirun --map-by slot:PE=N"
			}
			found = append(found, waste{"threads", c.ranks, fmt.Sprintf("had more threads than cores: about %.0f were ready to run on %s: %s", c.demand, where, advice)})
		case isBound:
			found = append(found, waste{"binding", c.ranks, fmt.Sprintf("were all bound to %s of the node's %d, and took turns: change the binding, as with srun --cpu-bind=cores or mpirun --bind-to core, "+
				"and look for a taskset or numactl", where, n.setup.CPUs)})
		// With all cores at work, that wastes only what they spend waiting for each other.
		case c.ran > 0.75*room && c.inMPI > float64(ranks)/2:
			found = append(found, waste{"ranks", c.ranks, fmt.Sprintf("took turns on %s, and mostly waited for each other: start fewer ranks on a node, or ask for more cores", where)})
		}
	}
	return found
}

// idleCores is only for cores that a batch system holds for this launch alone. A job may also hold them for their GPUs or their memory.
func (in *inquiry) idleCores() string {
	u := &in.Use
	mayNeedThem := func(n *host) bool {
		return n.setup.HeldCPUs == 0 || n.peak > n.setup.MemoryBytes/2 ||
			slices.ContainsFunc(n.ranks, func(k *rank) bool { return k.Main.Use.GPU || k.Main.Use.Demand == 0 })
	}
	isBeside := func(l *job.Launch) bool {
		return l != in.launch && l.ArrayTask == in.launch.ArrayTask && (l.Began < in.launch.Last && in.launch.Began < l.Last || l.Last-l.Began > int64(u.Time))
	}
	if u.Measured < shortestIdle || u.Ranks < in.launch.Size || u.Cores < 2 || u.CPUShare() > 0.55 || in.Outcome == Hung || in.QuietFor > 0 ||
		slices.ContainsFunc(in.byHost, mayNeedThem) || !in.job.Whole || slices.ContainsFunc(in.job.Launches, isBeside) {
		return ""
	}
	var ready float64
	for _, k := range in.ranks {
		ready += float64(k.Main.Use.Demand) / 1000
	}
	text := fmt.Sprintf("the job held %s, and kept only %.1f busy: ", cores(u.Cores), u.CPU.Seconds()/u.Measured.Seconds())
	if ready > 0.6*u.Cores { // they were taken by others, and not idle
		return ""
	} else if ready < 0.5*float64(u.Ranks) {
		return text + "its ranks mostly slept or waited for files, so fewer would do"
	}
	return text + "start more ranks or threads, or ask for fewer cores"
}
