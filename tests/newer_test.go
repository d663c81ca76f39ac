//go:build linux

package tests

import (
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func (j *job) exported(path, prefix string) (names []string) {
	j.Helper()
	file, err := elf.Open(path)
	j.must(err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	j.must(err)
	for _, symbol := range symbols {
		if name, found := strings.CutPrefix(symbol.Name, prefix); found && symbol.Section != elf.SHN_UNDEF {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryMPICallIsWrappedOrLocal(t *testing.T) {
	list, _ := os.ReadFile(data("mpi_local_calls.txt"))
	local := regexp.MustCompile("^(" + strings.Join(strings.Fields(regexp.MustCompile("#.*").ReplaceAllString(string(list), "")), "|") + ")$")
	everyMPI(t, func(j *job, m mpi) {
		library := regexp.MustCompile(`(?m)^\s*libmpi(?:ch|_abi)?\.so\S* => (\S+)`).FindStringSubmatch(j.run("ldd", m.compile(j, data("mpi_newer.c"))).stdout)[1]
		calls, wrapped := j.exported(library, "PMPI_"), j.exported(built("lib", "libhpclog-mpi-"+strings.TrimSuffix(m.name, "5")+".so"), "MPI_")
		for _, name := range calls {
			if !slices.Contains(wrapped, name) && !local.MatchString(name) {
				j.Errorf("MPI_%s is neither wrapped nor on the list of local calls", name)
			}
		}
		if len(calls) < 400 {
			j.Errorf("%s has only %d calls", library, len(calls))
		}
	})
}

// A wrong position would make a wrapper read an argument as what it is not.
func TestWrappersAgreeWithMPIsPrototypes(t *testing.T) {
	types := map[string]string{
		"count": "int|MPI_Count", "root_count": "int|MPI_Count", "type": "MPI_Datatype", "root_type": "MPI_Datatype", "op": "MPI_Op",
		"peer": "int", "tag": "int", "source": "int", "source_tag": "int", "root": "int", "code": "int", "partitions": "int", "request_count": "int",
		"status": `MPI_Status \*`, "offset": "MPI_Offset", "path": `char \*`, "string_tag": `char \*`, "flag": `int \*`, "completed": `int \*`,
		"object": `MPI_(Comm|Win|File|Request)( \*)?`, "made": `MPI_(Comm|Win|File|Request) \*`, "session": `MPI_Session \*`,
		"new_request": `MPI_Request \*`, "request": `MPI_Request( \*)?`, "requests": "MPI_Request", "handler": `MPI_\w*(Errhandler|_function)( \*)?`,
	}
	wrappers := captures(t, "mpi/layer/wrappers.inc", `(?m)^(WRAP.*)$`)
	eachOf(t, newestMPIs[1:2], func(j *job, m mpi) {
		header := j.shell(`echo '#include <mpi.h>' | cc -E -P -I"$1/include" - | tr -s ' \n' ' '`, m.home).quiet().stdout
		for _, wrapper := range wrappers {
			words := regexp.MustCompile(`[(,)] ?`).Split(wrapper, -1)
			name := "MPI_" + words[1] + map[string]string{"WRAP_LARGE": "_c"}[words[0]]
			_, prototype, found := strings.Cut(header, "int "+name+"(")
			prototype, _, _ = strings.Cut(prototype, ")")
			parameters := strings.Split(strings.ReplaceAll(prototype, "const ", ""), ",")
			if !found || len(parameters) != max(number(words[map[bool]int{true: 2, false: 3}[words[0] == "WRAP_LOCAL"]]), 1) {
				j.Errorf("%s has the parameters %q", name, parameters)
				continue
			}
			for _, member := range regexp.MustCompile(`\.(\w+) = (\d+)`).FindAllStringSubmatch(wrapper, -1) {
				want := types[member[1]]
				if strings.HasSuffix(member[1], "count") && member[1] != "request_count" {
					want = map[bool]string{true: "MPI_Count", false: "int"}[strings.Contains(wrapper, ".large")]
				}
				if member[1] != "fortran_error" && !regexp.MustCompile(`^ ?(`+want+`) ?\w+(\[\])?$`).MatchString(parameters[number(member[2])-1]) {
					j.Errorf("%s: %s is %q", name, member[1], parameters[number(member[2])-1])
				}
			}
		}
	})
}

// eachMPI4 leaves out Open MPI 4, which has none of these calls.
func eachMPI4(t *testing.T, test func(j *job, m mpi)) {
	eachOf(t, append([]mpi{mpis[1]}, newestMPIs...), func(j *job, m mpi) { test(j.with("HWLOC_COMPONENTS=-opencl"), m) })
}

func TestCallsOfMPI4AreDescribed(t *testing.T) {
	source := data("mpi_newer.c")
	eachMPI4(t, func(j *job, m mpi) {
		m.run(j, traced("sh", "-c", `exec "$0" tour`, m.compile(j, source))...).quiet()
		log := j.read("logs/run.1.log")
		j.once(log, `MPI_Wait of=MPI_Isendrecv .*peer=2 tag=3 source=0 source_tag=3`, `MPI_Allreduce_init comm=world size=4 seq=\d op=MPI_SUM count=2`,
			`collective started\tof=MPI_Barrier_init comm=p\w+ size=4 seq=2`, `MPI_Wait of=MPI_Barrier_init comm=p\w+ seq=2`,
			`MPI_Precv_init comm=world count=6 type=MPI_INT bytes=24 peer=0 tag=4`, `MPI_Parrived of=MPI_Precv_init .*done=true`,
			fmt.Sprintf(`mpi_newer.c:%d \] MPI_Barrier\tcall=MPI_Barrier comm=c\w+ size=4 seq=1`, lineOf(t, source, "the session's barrier")))
		if !m.isOpenMPI() {
			j.once(log, `MPI_Send comm=world count=5000000000 type=MPI_INT bytes=20000000000`)
			j.once(j.read("logs/run.0.log"), `MPI_Bcast comm=world size=4 seq=1 root=0 count=3`)
		}
		j.findsNothing("logs")
		m.run(j, traced(m.compile(j, source), "sessions")...).quiet()
		j.findsNothing("logs")
		m.launch(j, "1", traced(m.compile(j, source), "session_returns")...).wait().quiet()
	})
}

func TestWhySeesIntoCallsOfMPI4(t *testing.T) {
	source := data("mpi_newer.c")
	t.Parallel()
	for _, c := range []struct {
		on                                mpi
		scenario, kind, ranks, call, line string
	}{
		{mpis[0], "status_cycle", "deadlock", "2-3", "MPI_Request_get_status", "the status"},
		{mpis[1], "large_cycle", "deadlock", "2-3", "MPI_Recv", "the large receive"},
		{newestMPIs[0], "exchange_cycle", "deadlock", "2-3", "MPI_Wait", "the exchange"},
		{newestMPIs[1], "skipped_start", "absence", "2", "MPI_Wait", "the restart"},
		{newestMPIs[2], "sessions 1", "absence", "2", "MPI_Barrier", "the session's barrier"},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			eachOf(t, []mpi{c.on}, func(j *job, m mpi) {
				m.untilItHangs(j, append([]string{m.compile(j, source)}, strings.Fields(c.scenario)...)...)
				j.findsFirst(finding{c.kind, c.ranks, c.call, "mpi_newer.c", "", lineOf(t, source, c.line+" */")})
			})
		})
	}
}

func TestSpawnedProcessesAreNoRanksOfTheJob(t *testing.T) {
	eachOf(t, newestMPIs[1:2], func(j *job, m mpi) {
		m.run(j, traced(m.compile(j, data("mpi_newer.c")), "spawn")...).quiet()
		j.once(j.read("logs/run.1.log"), `MPI_Comm_spawn comm=world size=4 seq=1 root=0`, `members=0-3`, `MPI_Barrier comm=c\w+ size=5 seq=1`)
		j.findsNothing("logs")
	})
}

func TestFinishedRequestIsForgotten(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		m.launch(j, "1", traced(m.compile(j, data("mpi_newer.c")), "reused_request")...).wait().quiet()
		j.once(j.read("logs/run.0.log"), `MPI_Waitall requests=1 peers="0"`, `MPI_Wait of=unknown .*peer=-3`)
	})
}

func TestCallThatIsLeftByAJumpSilencesNoLaterOne(t *testing.T) {
	everyMPI(t, func(j *job, m mpi) {
		jumps := m.compile(j, data("mpi_newer.c"))
		for _, command := range [][]string{{m.compile(j, data("mpi_throws.cpp"))}, {jumps, "handler_jumps", "1"}, {jumps, "callback_jumps"}} {
			j.must(os.RemoveAll(j.path("logs")))
			m.launch(j.with("HPCLOG_HANG=400ms"), "1", traced(command...)...).wait()
			j.callCounts(j.log("logs"), 0, map[string]int{"Barrier": 20})
			j.never(j.read("logs/run.0.log"), `call=MPI_(Send|Bcast|Comm_dup) .*state=blocked`)
		}
	})
}
