//go:build linux

package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// These runs are scored on their cause too, which must be in the verdict's first two findings.

const limits, misuse = "limits.c", "mpi_misuse.c"

var failedUnblamed, failedAlone = label{Outcomes: "failed"}, label{Outcomes: "failed", Blamed: "0"}

func (r trial) scoreCause(want label, cause string) {
	r.Helper()
	r.score(want)
	text := r.RunBeside(Hpclog(), "why").Stdout
	lines := strings.Split(text, "\n")
	if r.Once(strings.Join(lines[:min(len(lines), 6)], "\n"), cause); len(lines) > 26 {
		r.Errorf("the verdict is too long:\n%s", text)
	}
}

// scoreFlawless wants no finding, no note and no advice.
func (r trial) scoreFlawless() verdict {
	r.Helper()
	v := r.score(well)
	if len(v.Findings)+len(v.Notes) > 0 {
		r.Errorf("a good run gets:\n%s", r.RunBeside(Hpclog(), "why").Stdout)
	}
	return v
}

func (r trial) scoreWaste(kind, advice string) {
	r.Helper()
	if v := r.score(well); v.Use.Waste != kind || len(v.Notes) != 1 {
		r.Errorf("want only advice on %s:\n%s", kind, r.RunBeside(Hpclog(), "why").Stdout)
	} else {
		r.Once(v.Notes[0], advice)
	}
}

// limited runs a script in which "$@" is hpclog run around limits.c.
func (r trial) limited(script string) Result {
	r.Helper()
	return r.Isolated("", script, Hpclog(), "run", "--record", "all", "--hang", "5m", "--", Linked(r.T, limits))
}

func outputRuns() (runs []corpusRun) {
	const diverged = `first infinity: step 500000 growth inf\n.*first NaN: step 500001 growth -?nan`
	prints := func(text string, status int) func(trial) {
		return func(r trial) { r.wrapped("sh", "-c", fmt.Sprint(`printf "$0" >&2; exit `, status), text) }
	}
	return []corpusRun{
		{"nan_in_a_flood", true, func(r trial) {
			r.limited(`"$@" diverges 1000000 | cat >/dev/null`)
			r.scoreCause(failedUnblamed, diverged)
		}},
		{"nan_in_a_private_file", true, func(r trial) {
			r.limited(`touch out && chmod 600 out && "$@" diverges 1000000 >out`)
			r.scoreCause(failedUnblamed, diverged)
			r.Never(r.Read(r.logPath()), "growth")
		}},
		{"nan_in_the_recorder", true, func(r trial) {
			r.limited(`"$@" logs_nan 1000000`)
			r.scoreCause(r.at(failedUnblamed, limits, "the record"), `first infinity at limits.c:\d+: step 500000 residual inf\n.*first NaN.*step 500001`)
		}},
		{"nan_passes", true, func(r trial) {
			r.limited(`"$@" skips_a_step 100 | cat >/dev/null`)
			if v := r.score(well); len(v.Findings) > 0 || len(v.Notes) != 1 {
				r.Errorf("%+v", v)
			}
		}},
		{"talk_of_nan", true, func(r trial) {
			r.limited(`"$@" talks_of_numbers 20000 | cat >/dev/null`)
			if use := r.scoreFlawless().Use; use.WrittenBytes < 20000*90 || use.WrittenBytes > 20000*110 || use.PeakBytes < 1<<20 {
				r.Errorf("%+v", use)
			}
		}},
		{"closes_its_output", true, func(r trial) {
			r.Shell(`"$1" run --hang 5m sh -c 'head -c 1000000 /dev/zero; exec >&-; sleep 0.2' | cat >/dev/null`, Hpclog())
			if use := r.scoreFlawless().Use; use.WrittenBytes < 1e6 || use.WrittenBytes > 1.1e6 {
				r.Errorf("%+v", use)
			}
		}},
		{"search_is_off", false, func(r trial) {
			r.limited(`HPCLOG_CAUSES=' None' "$@" diverges 100 | cat >/dev/null`).Quiet()
			r.scoreFlawless()
		}},
		{"own_pattern", true, func(r trial) {
			r.Write("site.txt", "\uFEFF# ours\r\n\r\n[ Fatal ]\r\n  mesh is (tangled)  \r\nunclosed (group\r\n")
			r.Run(Hpclog(), "run", "--hang", "5m", "--causes", "site.txt", "sh", "-c", "echo the mesh is tangled; seq 100").Exits(0).Says(`HPCLOG_CAUSES: .*site.txt:5: .*missing closing \)`)
			r.scoreCause(failedUnblamed, "printed: tangled")
		}},
		{"cause_holds_a_secret", true, func(r trial) {
			r.With("API_TOKEN=hunter2  hunter2", "OMPI_MCA_btl_key=hunter2", "I_MPI_ARGS=--password hunter2x", "NCCL_IB_PKEY=77", "OMP_PLACES=hunter2  hunter2", "OMP_NUM_THREADS=3", "LOADEDMODULES=gcc/13:fftw/3", "PRIVATE=x").
				Run(Hpclog(), "run", "--hang", "5m", "sh", "-c", `echo "Fatal error: $API_TOKEN is refused"; exit 1`)
			r.scoreCause(failedAlone, `printed: Fatal error: \*\*\* is refused`)
			text := r.RunBeside(Hpclog(), "why", "--verbose").Stdout
			r.Once(text, `Folder: +`+r.Dir, `Modules: +gcc/13 fftw/3`, `OMP_NUM_THREADS=3`, `Limits: .*open_files=\d`, `Hosts: +\S`)
			r.Never(text+r.Read(r.logPath()), "hunter2", "PKEY=77", "PRIVATE")
		}},
		{"sanitizer", false, func(r trial) {
			r.wrapped(Compile(r.T, "cc", Data(limits), append(Shared(), "-fsanitize=address")...), "overruns", "3")
			r.scoreCause(failedAlone, `SUMMARY: AddressSanitizer: heap-buffer-overflow \S*limits.c`)
			r.Never(r.RunBeside(Hpclog(), "why").Stdout, "redzone")
		}},
		{"python_error_then_chatter", false, func(r trial) {
			r.wrapped("sh", "-c", `python3 -c 'open("grid.nc")'; seq 50 >&2; exit 1`)
			r.scoreCause(failedAlone, `FileNotFoundError: .*grid.nc`)
		}},
		// There is no GPU and no fabric here, so these two only print such lines.
		{"cuda_memory_line", false, func(r trial) {
			prints(`CUDA out of memory. Tried to allocate 2.00 GiB\ncleaning up\n`, 1)(r)
			r.scoreCause(failedAlone, `printed: CUDA out of memory. Tried to allocate 2.00 GiB`)
		}},
		{"fabric_line", false, func(r trial) {
			prints(`libfabric:7:1::verbs:ep_ctrl:open():3<warn> cannot open the endpoint\nbye\n`, 1)(r)
			r.scoreCause(failedAlone, `printed: libfabric:.*cannot open the endpoint`)
		}},
		{"time_limit_in_the_environment", false, func(r trial) {
			p := r.With("SLURM_JOB_ID=7", fmt.Sprint("SLURM_JOB_END_TIME=", time.Now().Unix())).Start(Hpclog(), "run", "--hang", "5m", "sh", "-c", "echo paused; exec sleep 60").Paused(1)
			r.Must(p.Process.Signal(syscall.SIGTERM))
			p.Wait()
			r.scoreCause(label{Outcomes: "stopped"}, `by SIGTERM from \S+ \(process \d+\), at the job's time limit`)
		}},
	}
}

func limitRuns() (runs []corpusRun) {
	const smallDisk = `mkdir small && mount -t tmpfs -o size=256k none small && `
	for _, c := range []struct {
		quick                     bool
		name, script, line, cause string
	}{
		{true, "overflows_stack", `ulimit -Ss 8192;`, "the large array", `limit on the stack, 8.0 MiB, and needed at least 256 MiB\n +to raise it: ulimit -s`},
		{false, "overflows_thread_stack", `ulimit -Ss 8192;`, "", `end of a thread's stack\n.*OMP_STACKSIZE`},
		{true, "opens_files", ``, "the unchecked open", `limit on open files, 64\n +to raise it: ulimit -n hard`},
		{false, "writes_large_file", ``, "", `limit on the size of a file, 1.0 MiB\n.*ulimit -f unlimited`},
		{false, "locks", ``, "giving up", `limit on locked memory, 64 KiB\n.*ulimit -l`},
		{true, "allocates", ``, "the unchecked allocation", `limit on address space, 256 MiB\n.*ulimit -v unlimited`},
		{false, "shares", `mount -t tmpfs -o size=8m none /dev/shm &&`, "the shared grid", `limit on /dev/shm, 8.0 MiB\n.*--shm-size`},
	} {
		runs = append(runs, corpusRun{c.name, c.quick, func(r trial) {
			r.limited(c.script + ` "$@" ` + c.name)
			r.scoreCause(r.at(failedAlone, limits, c.line), c.cause)
		}})
	}
	return append(runs, []corpusRun{
		{"fills_disk", true, func(r trial) {
			r.limited(smallDisk + `"$@" fills_disk`).Exits(0)
			r.scoreCause(failedUnblamed, `disk under \S+/small/result.dat was full \(256 KiB\)`)
		}},
		{"signs_of_no_limit", false, func(r trial) {
			for _, script := range []string{
				`ulimit -a; python3 -c 1/0`, `echo mlock: Cannot allocate memory >&2; python3 -c 1/0`, `echo a: Too many open files in system; exit 1`,
				`echo torch.OutOfMemoryError: CUDA out of memory.; exit 1`, `exec "$0" reads_past_an_array`,
			} {
				r.Run("bash", "-c", `ulimit -Sv 2000000 -Sl 64; exec "$@"`, "bash", Hpclog(), "run", "--hang", "5m", "bash", "-c", script, Linked(r.T, limits))
				if v, _ := r.ask(); v.Outcome != "failed" || v.Findings[0].Kind == "limit" {
					r.Errorf("%s: %+v", script, v)
				}
			}
		}},
		{"python_hits_limits", false, func(r trial) {
			r.Shell(`ulimit -Sn 100; exec "$@"`, Hpclog(), "run", "--hang", "5m", "python3", "-c", `[open("/dev/null") for _ in range(999)]`)
			r.scoreCause(failedAlone, `limit on open files, 100`)
			r.Shell(`ulimit -Sv 3000000; ulimit -Sd 500000; exec "$@"`, Hpclog(), "run", "--hang", "5m", "python3", "-c", `bytearray(2**30)`)
			r.scoreCause(failedAlone, `probably hit the limit on data, 488 MiB`)
		}},
		{"reads_full_disk", false, func(r trial) {
			r.limited(smallDisk + `yes >small/result.dat; "$@" reads_full_disk`).Exits(0)
			r.scoreFlawless()
		}},
		{"limit_below_a_script", false, func(r trial) {
			r.wrapped("sh", "-c", `ulimit -n 40; "$0" opens_files; exit $?`, Linked(r.T, limits))
			r.scoreCause(failedAlone, `limit on open files, 40\n.*that is the hard limit too`)
		}},
		{"starts_threads", false, func(r trial) {
			NeedRoot(r.T)
			program := Linked(r.T, limits)
			r.openToAll(program)
			r.Shell(`setpriv --reuid=65533 --regid=65533 --clear-groups "$@" 2>&1 | cat`, Hpclog(), "run", "--hang", "5m", program, "starts_threads")
			r.scoreCause(failedAlone, `limit on the user's processes and threads, 60\n.*ulimit -u`)
		}},
		{"many_threads", false, func(r trial) {
			r.limited(`taskset -c 0 "$@" computes 6`)
			r.scoreWaste("threads", `more threads than cores: about [56] were ready to run on 1 core.*OMP_NUM_THREADS`)
		}},
		{"one_thread", false, func(r trial) {
			r.limited(`taskset -c 0 "$@" computes 1`)
			if use := r.scoreFlawless().Use; use.CPU < int64(100*time.Millisecond) || use.CPU > int64(3200*time.Millisecond) {
				r.Errorf("%+v", use)
			}
		}},
	}...)
}

// openToAll lets another user run a program, and hpclog, in the job's folder.
func (r trial) openToAll(program string) {
	for _, folder := range []string{BuildFolder, program + "/..", r.Dir + "/..", r.Dir, r.Journals} {
		r.Must(os.Chmod(filepath.Clean(folder), 0o777|os.ModeSticky))
	}
}

func (r trial) launchTwo(words ...string) *Process {
	return r.m.Launch(r.Job, "2", slices.Concat([]string{Hpclog(), "run", "--hang", "5m", "--"}, words)...)
}

func misuseRuns() (runs []corpusRun) {
	for _, c := range []struct {
		quick                     bool
		name, blamed, line, cause string
	}{
		{false, "goes_on_late", "1", "too late", `called MPI_Barrier at \S+ after MPI_Finalize`},
		{true, "leaks_communicators", "0-1", "the lost communicator", `ran out of communicators: .* from MPI_Comm_split`},
		{false, "negative_count", "0", "the gather", `receive count 1 is negative`},
		{true, "overflowed_displacement", "0", "the gather", `receive displacement 1 is negative, as after an overflow: -2147483548`},
		{false, "leaks_requests", "1", "the lost request", `ran out of requests: .* from MPI_Recv_init`},
		{false, "leaks_types", "1", "the lost type", `ran out of datatypes: .* from MPI_Type_contiguous`},
		{false, "keeps_communicators", "", "", ""},
		{false, "meant_displacement", "", "", ""},
	} {
		runs = append(runs, corpusRun{c.name, c.quick, func(r trial) {
			if r.m.IsOpenMPI() && (c.name == "leaks_requests" || c.name == "leaks_types") {
				return // it has as many as memory holds
			}
			program := r.program(misuse, c.name)
			r.launchTwo(slices.Concat([]string{"sh", "-c", `ulimit -v 1500000; exec "$@"`, "sh"}, program)...).Wait()
			if c.cause != "" {
				r.scoreCause(r.at(label{Outcomes: "failed", Blamed: c.blamed}, misuse, c.line), c.cause)
			} else if v := r.score(well); len(v.Findings) > 0 {
				r.Errorf("%+v", v)
			}
		}})
	}
	return append(runs, []corpusRun{
		{"starts_early", true, func(r trial) { // alone, since MPICH's launcher would leave the others waiting
			r.m.Launch(r.Job, "1", append([]string{Hpclog(), "run", "--hang", "5m", "--"}, r.program(misuse, "starts_early")...)...).Wait()
			r.scoreCause(r.at(failedAlone, misuse, "too early"), `called MPI_Comm_rank at \S+ before MPI_Init`)
		}},
		{"stops_in_order", false, func(r trial) {
			p := r.launchTwo(r.program(misuse, "stops_in_order")...)
			r.awaitFile("ready")
			cancel(r.Job, p)
			r.scoreCause(label{Outcomes: "stopped"}, `by SIGTERM from (mpirun|hydra)\S* \(process \d+\)`)
			r.Once(r.RunBeside(Hpclog(), "why", "--verbose").Stdout, `MPI: +(Open MPI v|MPICH Version: )\d.*libmpi`, `\| rank \d is at step 7`)
		}},
		{"bound_to_one_core", false, func(r trial) {
			r.launchTwo("taskset", "-c", "0", Linked(r.T, limits), "computes", "1").Wait().Exits(0)
			r.scoreWaste("binding", `^ranks 0-1 were all bound to 1 core \(CPU 0\)`)
		}},
	}...)
}
