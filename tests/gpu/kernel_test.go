//go:build linux

package gpu

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"

	. "github.com/hpclog/hpclog/tests/harness"
)

func launch(j *Job, kernel string, dimensions, global, local int, options string) []string {
	options += " -Werror -cl-std=CL1.2 -I " + Built("include") + " -I " + Data("")
	return []string{Linked(j.T, "kernels.c", "-lOpenCL"), "launch", strconv.Itoa(dimensions), kernel, options, strconv.Itoa(global), strconv.Itoa(local)}
}

// calledTimes counts the records and the calls that they say were held back.
func calledTimes(all Records) (shown, held int) {
	for _, r := range all {
		if count := Field(r, "held_back"); count != "" {
			held += Number(count)
		} else {
			shown++
		}
	}
	return shown, held
}

// withoutPlaces drops the coordinates from the messages.
func withoutPlaces(all Records) Records {
	for i := range all {
		_, all[i].Message, _ = strings.Cut(all[i].Message, "): ")
	}
	return all
}

func TestKernelRecordsHaveTheirCoordinates(t *testing.T) {
	j := OpenCLJob(t, append(ToFile, "SLURM_PROCID=0")...)
	for dimensions := 1; dimensions <= 3; dimensions++ {
		j.Run(launch(j, "locate", dimensions, 256, 32, "")...).Quiet()
	}
	log := j.ReadLog(".")
	j.Equal("messages", log.On("test").Messages(), []string{"(3|8)-(17|32): here", "(3|8,0|2)-(17|32,1|4): here", "(3|8,0|2,2|3)-(17|32,1|4,1|2): here"})
	j.AllAt(log.On("test"), "kernels.cl", LineOf(t, Data("kernels.cl"), "the place"), 3)
	if r := log.On("test")[2]; Field(r, "block_z")+Field(r, "grid_z")+Field(r, "thread_x")+Field(r, "block_dim_y") != "23174" {
		t.Errorf("the fields are %v", r.Fields)
	}
}

func TestKernelsFormatValuesAndObeyChannels(t *testing.T) {
	j := OpenCLJob(t, "HPCLOG_TRACE=test,host,-test.off", "HPCLOG_OUTPUT=run.hlog")
	j.Run(launch(j, "values", 1, 1, 1, "")...).Quiet()
	log := j.ReadLog("run.hlog").Where(func(r sinks.Record) bool { return r.Channel != "hpclog" })
	if len(log) != 6 || log[4].Function != "helper" || log[4].Level != sinks.Warn || log[5].Message != "finished" {
		t.Fatalf("the log is %v", log)
	}
	j.Equal("messages", withoutPlaces(log[:5]).Messages(), []string{"-5 4000000000 123456789abc 2.50", "3 and 7", "100%% of %s [1]", "evaluated 1", "helper 1"})
}

func TestAMillionCallsGiveAFewRecordsAndACount(t *testing.T) {
	for kernel, most := range map[string]int{"million": 100, "flood": 1e6} {
		t.Run(kernel, func(t *testing.T) {
			j := OpenCLJob(t, ToFile...)
			j.Run(launch(j, kernel, 1, 1e6, 250, "")...).Quiet()
			if shown, held := calledTimes(j.ReadLog("run.log").On("test")); shown < 8 || shown > most || shown+held != 1e6 {
				t.Errorf("%d records and %d held back", shown, held)
			}
			if kernel == "million" {
				j.Once(j.Run(Hpclog(), "why", "run.log").Exits(1).Stdout, `had 1000000 errors at kernels.cl:\d+: .*\(failed: get_global_id\(0\) > 2000000\)`)
			}
		})
	}
}

func TestKernelRecordsOutliveAFault(t *testing.T) {
	j := OpenCLJob(t, ToFile...)
	j.Run(launch(j, "fault", 1, 1, 1, "")...).DiesOf(syscall.SIGSEGV)
	j.Counts(withoutPlaces(j.ReadLog("run.log").On("test")), "record", 100)
	j.Once(j.Read("run.log"), `(?s)record 99.*\[crash\]`)
}

func TestKernelRecordsArriveDuringAHang(t *testing.T) {
	j := OpenCLJob(t, "HPCLOG_OUTPUT=run.log")
	p := j.Start(launch(j, "hang", 1, 1, 1, "")...)
	j.Eventually("the record is written", func() bool { return strings.Contains(j.Peek("run.log"), "before the hang") })
	j.Must(p.Process.Kill())
	p.Wait()
}

func TestKernelAssertionTrapsUnlessSwitchedOff(t *testing.T) {
	j := OpenCLJob(t)
	j.Run(append([]string{Hpclog(), "run", "--output", "run.log", "--"}, launch(j, "asserts", 1, 256, 32, "")...)...).DiesOf(syscall.SIGSEGV)
	j.Once(j.Run(Hpclog(), "why", "run.log").Exits(1).Stdout,
		fmt.Sprintf(`1\. Rank 0 .* had a fatal error at kernels.cl:%d: \(3\|8\)-\(17\|32\): bad cell 113 \(failed: `, LineOf(t, Data("kernels.cl"), "the assertion")))
	j.Run(launch(j, "asserts", 1, 256, 32, "-DHPCLOG_KERNEL_NO_TRAP")...).Exits(0).Says(`\[error\].*bad cell 113`)
	j.Run(launch(j, "asserts", 1, 256, 32, "-DHPCLOG_KERNEL_NO_CHECKS")...).Quiet()
}

func TestKernelMacrosAndChecksWorkOnTheHost(t *testing.T) {
	j := OpenCLJob(t, "HPCLOG_TRACE=test")
	j.Once(j.Run(Linked(t, "kernels.c", "-lOpenCL"), "host").Quiet().Stdout, `\(host\): n is 0\n`, `\(host\): too small\tfailed="n > 0"`,
		fmt.Sprintf(`kernels.c:%d \] clFinish failed: CL_INVALID_COMMAND_QUEUE`, LineOf(t, Data("kernels.c"), "the check")))
}

// PoCL accepts what OpenCL C 1.2 forbids, and Clang by itself does not.
func TestKernelHeaderIsOpenCLC12(t *testing.T) {
	Need(t, "clang")
	for _, doubles := range []string{"+cl_khr_fp64", "-cl_khr_fp64,-__opencl_c_fp64"} {
		Develop(t, "", "clang", "-fsyntax-only", "-cl-std=CL1.2", "-target", "spir64", "-Xclang", "-cl-ext="+doubles, "-cl-single-precision-constant",
			"-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-I"+Built("include"), Data("kernels.cl"))
	}
}

func deviceThreads(t *testing.T) string {
	return Compile(t, "c++", Data("device_threads.cpp"), append(Shared(), "-I"+Data("mock_cuda"))...)
}

func TestDeviceProtocolKeepsOrderAndAccountsForEveryCall(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
	j.Run(deviceThreads(t), "threads", "20000").Quiet()
	log := j.ReadLog("run.hlog")
	for channel, least := range map[string]int{"test": 10000, "check": 8} {
		if shown, held := calledTimes(log.On(channel)); shown < least || shown+held != 8*20000 {
			t.Errorf("%s: %d records and %d held back", channel, shown, held)
		}
	}
	j.Once(log.On("check")[0].Message, `^\(3\|8,0\|2\)-\(\d\|32,1\|4\): 0.5 -1099511627776 0x8$`)
	last := map[string]int{}
	for _, r := range withoutPlaces(log.On("test")) {
		if thread, n := Field(r, "thread_x"), 1+Number(strings.TrimPrefix(r.Message, "record ")); thread != "" && n <= last[thread] {
			t.Fatalf("thread %s has %q after record %d", thread, r.Message, last[thread]-1)
		} else {
			last[thread] = n
		}
	}
}

func TestUnfinishedDeviceRecordCostsNoOther(t *testing.T) {
	j := NewJob(t, ToFile...)
	j.Run(deviceThreads(t), "hole").DiesOf(syscall.SIGKILL).Says("1 record lost: a kernel ended while writing")
	j.Counts(withoutPlaces(j.ReadLog("run.log").On("test")), "record", 3)
}

func TestDrainOutlivesAKernelThatScribbles(t *testing.T) {
	j := NewJob(t, ToFile...)
	for seed := range 4 {
		// The drain catches its own panics, and then calls the journal damaged.
		j.Never(j.Run(deviceThreads(t), "scribble", strconv.Itoa(seed)).Exits(0).Stderr, `the journal \S+ is (too )?damaged|goroutine \d+`)
	}
	j.Times(4, strings.Join(j.ReadLog("run.log").Messages(), "\n"), "still here")
}

func TestOpenCLExamples(t *testing.T) {
	j := OpenCLJob(t, "HPCLOG_TRACE=heat")
	j.Once(j.Run(Compile(t, "cc", "examples/opencl-c/heat.c", append(Shared(), "-lOpenCL")...), Built("include")).Quiet().Stdout,
		`heat.cl:5 \] \(0\|8\)-\(0\|32\): the first cell has 290 K`, `heat.cl:6 \] \(3\|8\)-\(17\|32\): cell 113 has -6 K`)
	line := LineOf(t, "examples/opencl-go/main.go", "kernel, 7")
	j.Once(j.Run(GoBuild(t, "examples/opencl-go", "-tags", "opencl")).Quiet().Stdout, `greet.cl:3 \] \(3\|8\)-\(17\|32\): cell 113 is here`,
		fmt.Sprintf(`main.go:%d \] clSetKernelArg failed: CL_INVALID_ARG_INDEX`, line), fmt.Sprintf("clSetKernelArg on line %d has no", line))
}

func TestMPIWithOpenCLExample(t *testing.T) {
	EachMPI(t, func(j *Job, m MPI) {
		program := m.Compile(j, "examples/mpi-opencl/slabs.c", append(Shared(), "-lOpenCL")...)
		m.Run(j.With("POCL_CACHE_DIR="+Built("pocl")), Hpclog(), "run", "--record", "all", "--", program, Built("include")).Exits(0)
		j.Once(j.Run(Hpclog(), "why", "hpclog-logs").Exits(1).Stdout, `1\. Rank 2 .* slabs.cl:3: \(1\|4\)-\(5\|16\): no root of -1`, `2\. Rank 0 printed the first NaN: sum`)
	})
}

func TestGoStartsCUDALoggingThroughTheDriver(t *testing.T) {
	j := NewJob(t, "LD_LIBRARY_PATH=.")
	j.Must(os.Symlink(Compile(t, "c++", Data("mock_driver.cpp"), append(Shared(), "-shared", "-fPIC", "-I"+Data("mock_cuda"))...), j.Path("libcuda.so.1")))
	r := j.Run(GoBuild(t, "tests/testdata/gocuda")).Exits(0).Says(`\[r5 .*\(0\|1\)-\(0\|1\): from the module`)
	j.Once(r.Stdout, "call log.Start first", "cuModuleGetGlobal failed: CUDA_ERROR_NOT_FOUND")
}
