//go:build linux

package mpi

import (
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func exported(j *Job, path, prefix string) (names []string) {
	j.Helper()
	file, err := elf.Open(path)
	j.Must(err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	j.Must(err)
	for _, symbol := range symbols {
		if name, found := strings.CutPrefix(symbol.Name, prefix); found && symbol.Section != elf.SHN_UNDEF {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryMPICallIsWrappedOrLocal(t *testing.T) {
	list, _ := os.ReadFile(Data("mpi_local_calls.txt"))
	local := regexp.MustCompile("^(" + strings.Join(strings.Fields(regexp.MustCompile("#.*").ReplaceAllString(string(list), "")), "|") + ")$")
	EveryMPI(t, func(j *Job, m MPI) {
		library := regexp.MustCompile(`(?m)^\s*libmpi(?:ch|_abi)?\.so\S* => (\S+)`).FindStringSubmatch(j.Run("ldd", m.Compile(j, Data("mpi_newer.c"))).Stdout)[1]
		calls, wrapped := exported(j, library, "PMPI_"), exported(j, Built("lib", "libhpclog-mpi-"+strings.TrimSuffix(m.Name, "5")+".so"), "MPI_")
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
	wrappers := Captures(t, "mpi/layer/wrappers.inc", `(?m)^(WRAP.*)$`)
	EachOf(t, NewestMPIs[1:2], func(j *Job, m MPI) {
		header := j.Shell(`echo '#include <mpi.h>' | cc -E -P -I"$1/include" - | tr -s ' \n' ' '`, m.Home).Quiet().Stdout
		for _, wrapper := range wrappers {
			words := regexp.MustCompile(`[(,)] ?`).Split(wrapper, -1)
			name := "MPI_" + words[1] + map[string]string{"WRAP_LARGE": "_c"}[words[0]]
			_, prototype, found := strings.Cut(header, "int "+name+"(")
			prototype, _, _ = strings.Cut(prototype, ")")
			parameters := strings.Split(strings.ReplaceAll(prototype, "const ", ""), ",")
			if !found || len(parameters) != max(Number(words[map[bool]int{true: 2, false: 3}[words[0] == "WRAP_LOCAL"]]), 1) {
				j.Errorf("%s has the parameters %q", name, parameters)
				continue
			}
			for _, member := range regexp.MustCompile(`\.(\w+) = (\d+)`).FindAllStringSubmatch(wrapper, -1) {
				want := types[member[1]]
				if strings.Contains(member[1], "count") && member[1] != "request_count" {
					want = map[bool]string{true: "MPI_Count", false: "int"}[strings.Contains(wrapper, ".large")]
				}
				if member[1] != "fortran_error" && !regexp.MustCompile(`^ ?(`+want+`) ?\w+(\[\])?$`).MatchString(parameters[Number(member[2])-1]) {
					j.Errorf("%s: %s is %q", name, member[1], parameters[Number(member[2])-1])
				}
			}
		}
	})
}

// eachMPI4 leaves out Open MPI 4, which has none of these calls.
func eachMPI4(t *testing.T, test func(j *Job, m MPI)) {
	EachOf(t, append([]MPI{MPIs[1]}, NewestMPIs...), func(j *Job, m MPI) { test(j.With("HWLOC_COMPONENTS=-opencl"), m) })
}

func TestCallsOfMPI4AreDescribed(t *testing.T) {
	source := Data("mpi_newer.c")
	eachMPI4(t, func(j *Job, m MPI) {
		m.Run(j, Traced("sh", "-c", `exec "$0" tour`, m.Compile(j, source))...).Quiet()
		log := j.Read("logs/run.1.log")
		j.Once(log, `MPI_Wait of=MPI_Isendrecv .*peer=2 tag=3 source=0 source_tag=3`, `MPI_Allreduce_init comm=world size=4 seq=\d op=MPI_SUM count=2`,
			`collective started\tof=MPI_Barrier_init comm=p\w+ size=4 seq=2`, `MPI_Wait of=MPI_Barrier_init comm=p\w+ seq=2`,
			`MPI_Precv_init comm=world count=6 type=MPI_INT bytes=24 peer=0 tag=4`, `MPI_Parrived of=MPI_Precv_init .*done=true`,
			fmt.Sprintf(`mpi_newer.c:%d \] MPI_Barrier\tcall=MPI_Barrier comm=c\w+ size=4 seq=1`, LineOf(t, source, "the session's barrier")))
		if !m.IsOpenMPI() {
			j.Once(log, `MPI_Send comm=world count=5000000000 type=MPI_INT bytes=20000000000`)
			j.Once(j.Read("logs/run.0.log"), `MPI_Bcast comm=world size=4 seq=1 root=0 count=3`)
		}
		j.FindsNothing("logs")
		m.Run(j, Traced(m.Compile(j, source), "sessions")...).Quiet()
		j.FindsNothing("logs")
		m.Launch(j, "1", Traced(m.Compile(j, source), "session_returns")...).Wait().Quiet()
	})
}

func TestWhySeesIntoCallsOfMPI4(t *testing.T) {
	source := Data("mpi_newer.c")
	t.Parallel()
	for _, c := range []struct {
		on                                MPI
		scenario, kind, ranks, call, line string
	}{
		{MPIs[0], "status_cycle", "deadlock", "2-3", "MPI_Request_get_status", "the status"},
		{MPIs[1], "large_cycle", "deadlock", "2-3", "MPI_Recv", "the large receive"},
		{NewestMPIs[0], "exchange_cycle", "deadlock", "2-3", "MPI_Wait", "the exchange"},
		{NewestMPIs[1], "skipped_start", "absence", "2", "MPI_Wait", "the restart"},
		{NewestMPIs[2], "sessions 1", "absence", "2", "MPI_Barrier", "the session's barrier"},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			EachOf(t, []MPI{c.on}, func(j *Job, m MPI) {
				untilItHangs(m, j, append([]string{m.Compile(j, source)}, strings.Fields(c.scenario)...)...)
				findsFirst(j, finding{c.kind, c.ranks, c.call, "mpi_newer.c", "", LineOf(t, source, c.line+" */")})
			})
		})
	}
}

func TestSpawnedProcessesAreNoRanksOfTheJob(t *testing.T) {
	EachOf(t, NewestMPIs[1:2], func(j *Job, m MPI) {
		m.Run(j, Traced(m.Compile(j, Data("mpi_newer.c")), "spawn")...).Quiet()
		j.Once(j.Read("logs/run.1.log"), `MPI_Comm_spawn comm=world size=4 seq=1 root=0`, `members=0-3`, `MPI_Barrier comm=c\w+ size=5 seq=1`)
		j.FindsNothing("logs")
	})
}

func TestFinishedRequestIsForgotten(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		m.Launch(j, "1", Traced(m.Compile(j, Data("mpi_newer.c")), "reused_request")...).Wait().Quiet()
		j.Once(j.Read("logs/run.0.log"), `MPI_Waitall requests=1 peers="0"`, `MPI_Wait of=unknown .*peer=-3`)
	})
}

func TestCallThatIsLeftByAJumpSilencesNoLaterOne(t *testing.T) {
	EveryMPI(t, func(j *Job, m MPI) {
		jumps := m.Compile(j, Data("mpi_newer.c"))
		for _, command := range [][]string{{m.Compile(j, Data("mpi_throws.cpp"))}, {jumps, "handler_jumps", "1"}, {jumps, "callback_jumps"}} {
			j.Must(os.RemoveAll(j.Path("logs")))
			m.Launch(j.With("HPCLOG_HANG=400ms"), "1", Traced(command...)...).Wait()
			callCounts(j, j.ReadLog("logs"), 0, map[string]int{"Barrier": 20})
			j.Never(j.Read("logs/run.0.log"), `call=MPI_(Send|Bcast|Comm_dup) .*state=blocked`)
		}
	})
}
