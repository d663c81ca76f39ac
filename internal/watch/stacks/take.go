//go:build linux && (amd64 || arm64)

package stacks

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hpclog/hpclog/internal/elf/symbols"
	"github.com/hpclog/hpclog/internal/record"
)

// Take returns the stacks of the process with that folder in /proc. Threads
// that are alike share one. After the deadline no further debug information is loaded.
func Take(proc string, modules *symbols.Cache, deadline time.Time) (stacks []record.Stack) {
	p := process{proc: proc, resolver: symbols.Resolver{Cache: modules, Mappings: readMappings(proc), Mapped: time.Now(), Deadline: deadline}}
	file, err := os.Open(proc + "/mem")
	if p.memory, p.unreadable = (memory{file}), err; err == nil {
		defer file.Close()
		p.python = findPython(&p.resolver, p.memory)
	}
	// All threads are sampled first, since the first look at a module takes a while.
	tasks, _ := filepath.Glob(proc + "/task/*")
	slices.SortStableFunc(tasks, func(a, b string) int { return len(a) - len(b) })
	samples := make([]sample, len(tasks))
	var samplers sync.WaitGroup
	for i, task := range tasks {
		samplers.Go(func() {
			turns <- struct{}{}
			samples[i] = p.sample(task)
			<-turns
		})
	}
	samplers.Wait()
	executable, _ := os.Readlink(proc + "/exe")
	if r := parkedMainGoroutine(&p.resolver, p.memory, executable); r != nil {
		stacks = append(stacks, p.resolve(sample{Stack: record.Stack{Name: "main goroutine", State: "waiting in Go"}, registers: r, memory: p.memory}))
	}
	for _, s := range samples {
		if s.State == "" {
			continue // it has ended
		}
		stack := p.resolve(s)
		if at := slices.IndexFunc(stacks, func(o record.Stack) bool {
			return o.State == stack.State && o.Awaits == stack.Awaits && slices.Equal(o.Frames, stack.Frames)
		}); at >= 0 {
			stacks[at].Threads = append(stacks[at].Threads, stack.Threads...)
		} else {
			stacks = append(stacks, stack)
		}
	}
	placeHolders(stacks)
	return stacks
}

// turns limits how many threads of the node are looked at together, since each look takes a thread of ours.
var turns = make(chan struct{}, 64)

type process struct {
	proc       string
	resolver   symbols.Resolver
	memory     memory
	unreadable error
	python     *python
}

// sample is a thread at one moment, before its frames are worked out.
type sample struct {
	record.Stack
	registers registers
	memory    memory
	script    []record.Frame
}

func (p *process) sample(task string) sample {
	t := watch(task)
	s := sample{Stack: record.Stack{Threads: []int32{t.id}, Name: t.name, State: t.describe(p.proc, p.memory), Awaits: t.awaits(p.proc, p.memory)}, registers: t.registers, memory: p.memory}
	err := p.unreadable
	if err == nil && t.mayStop() {
		var stopped sample
		if stopped, err = whileStopped(int(t.id), p.copyThread); err == nil {
			s.registers, s.memory, s.script = stopped.registers, stopped.memory, stopped.script
			return s
		}
	}
	switch {
	case s.registers != nil:
		s.script = p.python.frames(s.registers[stackPointer])
	case err == nil && t.transfers:
		s.Unread = "it is busy in system calls, which a stop could cut short"
	case errors.Is(err, fs.ErrPermission):
		s.Unread = Forbidden
		if tracer := statusField(task, "TracerPid"); tracer != "0" && tracer != "" {
			s.Unread = "process " + tracer + " is tracing it already"
		}
	case err != nil:
		s.Unread = err.Error()
	}
	return s
}

// copyThread takes what changes as soon as the thread runs again. The outer frames of a deep stack are read later.
func (p *process) copyThread(r registers) sample {
	const innerBytes = 64 << 10
	inner := copiedMemory{p.memory, r[stackPointer], make([]byte, innerBytes)}
	n, _ := p.memory.ReadAt(inner.data, int64(inner.start))
	inner.data = inner.data[:n]
	return sample{registers: r, memory: memory{inner}, script: p.python.frames(r[stackPointer])}
}

type copiedMemory struct {
	rest  io.ReaderAt
	start uint64
	data  []byte
}

func (c copiedMemory) ReadAt(to []byte, address int64) (int, error) {
	if at := uint64(address) - c.start; at < uint64(len(c.data)) && at+uint64(len(to)) <= uint64(len(c.data)) {
		return copy(to, c.data[at:]), nil
	}
	return c.rest.ReadAt(to, address)
}

func (p *process) resolve(s sample) record.Stack {
	frames := resolve(&p.resolver, unwinder{&p.resolver, s.memory}.unwind(s.registers), s.script)
	// The layers are not there when the program runs bare.
	s.Frames = slices.DeleteFunc(frames, func(f record.Frame) bool { return strings.HasPrefix(filepath.Base(f.Module), "libhpclog-") })
	nameRestarted(&s.Stack)
	return s.Stack
}

func statusField(task, name string) string {
	status, _ := os.ReadFile(task + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return line[strings.LastIndexByte(line, '\t')+1:]
}

func parseNumber(text string) uint64 {
	n, _ := strconv.ParseUint(text, 0, 64)
	return n
}
