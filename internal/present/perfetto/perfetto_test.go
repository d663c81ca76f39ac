package perfetto

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/read/logfile"
)

// traced takes each record as its second, its rank and the rest of its line. It returns the events of those phases.
func traced(t *testing.T, phases string, records ...string) (events []string) {
	var log, out strings.Builder
	for _, r := range records {
		parts := strings.SplitN(r, " ", 3)
		second, _ := strconv.ParseFloat(parts[0], 64)
		fmt.Fprintf(&log, "[mpi][2027-01-15T08:00:%09.6fZ][r%s t7][debug] [ a.c:1 ] %s\n", second, parts[1], parts[2])
	}
	trace, scanner := New(&out, 1.8e18), logfile.NewScanner(new(logfile.Reading), "log", strings.NewReader(log.String()), 4096)
	for e := new(logfile.Entry); scanner.Next(e) == nil; {
		trace.Add(e, e.Time)
	}
	var parsed struct {
		TraceEvents []struct {
			Ph, Name string
			Pid      int
			Ts       float64
		}
	}
	if err := trace.Close(); err != nil || json.Unmarshal([]byte(out.String()), &parsed) != nil {
		t.Fatal(err, out.String())
	}
	for _, e := range parsed.TraceEvents {
		if strings.Contains(phases, e.Ph) {
			events = append(events, fmt.Sprintf("%s %s r%d at %.0f", e.Ph, e.Name, e.Pid-1, e.Ts/1e6))
		}
	}
	return events
}

func TestArrowJoinsTheSendAndTheReceiveOfOneNumber(t *testing.T) {
	call := func(name string, peer, nth int) string {
		return fmt.Sprintf("%s\tcall=%[1]s comm=world peer=%d tag=0 nth=%d duration_ns=1000 _kind=call", name, peer, nth)
	}
	// The first send is missing, as when a flight recorder has overwritten it.
	got := traced(t, "sf", "2 0 "+call("MPI_Send", 1, 2), "3 1 "+call("MPI_Recv", 0, 1), "4 1 "+call("MPI_Recv", 0, 2))
	if !slices.Equal(got, []string{"s message r0 at 2", "f message r1 at 4"}) {
		t.Error(got)
	}
}

func TestArrowSurvivesTheRoundingOfATextLog(t *testing.T) {
	for took := 1; took <= 1100; took += 3 {
		for _, sent := range []string{"2.000000", "2.000001"} {
			got := traced(t, "sf", "2 1 MPI_Recv\tcall=MPI_Recv comm=world peer=0 tag=0 nth=1 duration_ns=900 _kind=call",
				fmt.Sprintf("%s 0 MPI_Send\tcall=MPI_Send comm=world peer=1 tag=0 nth=1 duration_ns=%d _kind=call", sent, took))
			if len(got) != 2 {
				t.Fatal(sent, took, got)
			}
		}
	}
}

func TestSpansNestOrStandApartOrStayOpen(t *testing.T) {
	const end = "\tspan=end duration_ns=2000000000"
	got := traced(t, "Xbe", "0 0 \"run\"\tspan=begin", "1 0 a\tspan=begin", "2 0 b\tspan=begin", "3 0 a"+end, "4 0 b"+end)
	if !slices.Equal(got, []string{"b a r0 at 1", "e a r0 at 3", "X b r0 at 2", `X "run" (unfinished) r0 at 0`}) {
		t.Error(got)
	}
}
