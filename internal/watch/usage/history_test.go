//go:build linux

package usage

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

func listIn(fields []record.Field, key string) (numbers []int) {
	at := slices.IndexFunc(fields, func(f record.Field) bool { return f.Key == key })
	for word := range strings.SplitSeq(fields[at].Text, ",") {
		n, _ := strconv.Atoi(word)
		numbers = append(numbers, n)
	}
	return numbers
}

func TestSteadyRanksGiveAFlatHistoryWheneverTheyAreLookedAt(t *testing.T) {
	for seed := range uint64(20) {
		const ranks, resident, spike = 5, 1000, 70_000
		random, began := rand.New(rand.NewPCG(seed, 1)), time.Unix(1.8e9, 0)
		h, lasts := newHistory(began), time.Duration(10+random.IntN(5000))*time.Second
		look := func(pid int, age time.Duration) {
			s := sample{time: began.Add(age), total: totals{cpu: int64(age), written: int64(age / time.Millisecond)}, resident: resident, peak: resident}
			if pid == 0 && age > lasts/2 {
				s.peak = spike
			}
			h.add(pid, s)
		}
		for pid := range ranks {
			h.join(pid, began)
			look(pid, time.Millisecond)
		}
		for age := time.Second; age < lasts; age += time.Duration(random.Int64N(int64(lasts / 200))) {
			look(random.IntN(ranks), age)
		}
		var fields []record.Field
		for pid := range ranks {
			look(pid, lasts)
			if fields = h.report(pid, true); (fields != nil) != (pid == ranks-1) {
				t.Fatalf("seed %d: rank %d gets %v", seed, pid, fields)
			}
		}
		cpu, written, memory := listIn(fields, record.NodeCPUKey), listIn(fields, record.NodeWrittenKey), listIn(fields, record.NodeResidentKey)
		if len(cpu) > mostSteps || len(cpu) < 40 || slices.Min(cpu) != 1000*ranks || slices.Max(cpu) != 1000*ranks || slices.Min(written) < 990*ranks || slices.Max(written) > 1010*ranks {
			t.Errorf("seed %d: the CPU is %v, and the writing %v", seed, cpu, written)
		}
		if at := slices.Index(memory, spike+(ranks-1)*resident); at < len(memory)/2-1 || memory[1] != ranks*resident || memory[len(memory)-1] != ranks*resident {
			t.Errorf("seed %d: the memory is %v", seed, memory)
		}
	}
}

func TestDumpEndsTheHistoryAtTheOldestLook(t *testing.T) {
	began := time.Unix(1.8e9, 0)
	h := newHistory(began)
	for pid, age := range []time.Duration{time.Second, 3 * time.Second} {
		h.join(pid, began)
		h.add(pid, sample{time: began.Add(age), total: totals{cpu: int64(age)}})
	}
	if early := h.report(0, false); early != nil {
		t.Errorf("the first to dump gets %v", early)
	}
	if cpu := listIn(h.report(1, false), record.NodeCPUKey); !slices.Equal(cpu, []int{2000, 2000, 2000, 2000}) {
		t.Errorf("the CPU is %v", cpu)
	}
}
