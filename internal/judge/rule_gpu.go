package judge

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// findGPUWaits finds the ranks whose call of OpenCL or CUDA has outlasted HPCLOG_HANG, unless they are blamed already or wait for other ranks.
func (in *inquiry) findGPUWaits() {
	if len(in.causesOfDeath()) > 0 {
		return
	}
	var waiting table
	f := Finding{Kind: "gpu", weight: cause, time: in.launch.Last}
	for _, k := range in.ranks {
		wait := k.gpuWait()
		if wait != nil && wait.Hang && !k.isInMPI() && !in.found(func(f Finding) bool { return f.weight == cause && f.Ranks.Has(k.Number) }) {
			waiting.add(k.Number, describeGPUWait(wait), wait.Place)
			f.time = min(f.time, k.Correct(wait.Since))
		}
	}
	if len(waiting.details) == 0 {
		return
	}
	first := waiting.details[0]
	f.Ranks, f.Place, f.witness = waiting.ranks, first.Place, in.rank(first.Ranks.First())
	f.Summary = fmt.Sprintf("%s stuck for %v %s", were(first.Ranks), age(in.lastSeen()-f.time), first.Text)
	if len(waiting.details) > 1 {
		f.Details = waiting.details
	}
	in.findHang(f)
}

// gpuWait returns the rank's longest, or nil. Where the call has no line, as from Python, the stack gives one.
func (k *rank) gpuWait() (longest *job.GPUWait) {
	for _, p := range k.Processes {
		for _, wait := range p.Waits().GPUWaits {
			if wait.Took < longWait && !wait.Hang || longest != nil && longest.Took >= wait.Took {
				continue
			}
			stacks := p.ThreadStacks()
			stack, _ := record.StackOf(stacks, wait.Thread)
			if frame, _ := record.Blame(stack.Frames); wait.Line == 0 && frame.File != "" {
				wait.File, wait.Line = placeOf(frame).File, frame.Line
			}
			wait.Kernels, longest = runningOf(wait.Kernels, stacks), &wait
		}
	}
	return longest
}

// runningOf narrows a list of kernels down where the device is the CPU, whose threads have stacks.
func runningOf(kernels string, stacks []record.Stack) string {
	for _, s := range stacks {
		for _, f := range s.Frames {
			if name, isKernel := strings.CutPrefix(f.Function, "_pocl_kernel_"); isKernel && s.State == record.Running {
				return strings.TrimSuffix(name, "_workgroup")
			}
		}
	}
	return kernels
}

func describeGPUWait(wait *job.GPUWait) string {
	text, names := "in "+wait.Call+wait.Where(), strings.Split(strings.Replace(wait.Kernels, "...", "others", 1), ",")
	switch {
	case wait.Kernels == "":
		return text + ", with no kernel under way"
	case len(names) == 1:
		return text + ", for the kernel " + names[0]
	}
	return text + ", for one of the kernels " + english.WordSeries(names, "and")
}
