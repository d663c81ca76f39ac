//go:build linux

package tests

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/sinks"
)

func (j *job) launch(kernel string, dimensions, global, local int, options string) []string {
	options += " -Werror -cl-std=CL1.2 -I " + built("include") + " -I " + data("")
	return []string{linked(j.T, "kernels.c", "-lOpenCL"), "launch", strconv.Itoa(dimensions), kernel, options, strconv.Itoa(global), strconv.Itoa(local)}
}

// calledTimes counts the records and the calls that they say were held back.
func (all records) calledTimes() (shown, held int) {
	for _, r := range all {
		if count := field(r, "held_back"); count != "" {
			held += number(count)
		} else {
			shown++
		}
	}
	return shown, held
}

// withoutPlaces drops the coordinates from the messages.
func (all records) withoutPlaces() records {
	for i := range all {
		_, all[i].Message, _ = strings.Cut(all[i].Message, "): ")
	}
	return all
}

func TestKernelRecordsHaveTheirCoordinates(t *testing.T) {
	j := openCLJob(t, append(toFile, "SLURM_PROCID=0")...)
	for dimensions := 1; dimensions <= 3; dimensions++ {
		j.run(j.launch("locate", dimensions, 256, 32, "")...).quiet()
	}
	log := j.log(".")
	j.equal("messages", log.on("test").messages(), []string{"(3|8)-(17|32): here", "(3|8,0|2)-(17|32,1|4): here", "(3|8,0|2,2|3)-(17|32,1|4,1|2): here"})
	j.allAt(log.on("test"), "kernels.cl", lineOf(t, data("kernels.cl"), "the place"), 3)
	if r := log.on("test")[2]; field(r, "block_z")+field(r, "grid_z")+field(r, "thread_x")+field(r, "block_dim_y") != "23174" {
		t.Errorf("the fields are %v", r.Fields)
	}
}

func TestKernelsFormatValuesAndObeyChannels(t *testing.T) {
	j := openCLJob(t, "HPCLOG_TRACE=test,host,-test.off", "HPCLOG_OUTPUT=run.hlog")
	j.run(j.launch("values", 1, 1, 1, "")...).quiet()
	log := j.log("run.hlog").where(func(r sinks.Record) bool { return r.Channel != "hpclog" })
	if len(log) != 6 || log[4].Function != "helper" || log[4].Level != sinks.Warn || log[5].Message != "finished" {
		t.Fatalf("the log is %v", log)
	}
	j.equal("messages", log[:5].withoutPlaces().messages(), []string{"-5 4000000000 123456789abc 2.50", "3 and 7", "100%% of %s [1]", "evaluated 1", "helper 1"})
}

func TestAMillionCallsGiveAFewRecordsAndACount(t *testing.T) {
	for kernel, most := range map[string]int{"million": 100, "flood": 1e6} {
		t.Run(kernel, func(t *testing.T) {
			j := openCLJob(t, toFile...)
			j.run(j.launch(kernel, 1, 1e6, 250, "")...).quiet()
			if shown, held := j.log("run.log").on("test").calledTimes(); shown < 8 || shown > most || shown+held != 1e6 {
				t.Errorf("%d records and %d held back", shown, held)
			}
			if kernel == "million" {
				j.once(j.run(hpclog(), "why", "run.log").exits(1).stdout, `had 1000000 errors at kernels.cl:\d+: .*\(failed: get_global_id\(0\) > 2000000\)`)
			}
		})
	}
}

func TestKernelRecordsOutliveAFault(t *testing.T) {
	j := openCLJob(t, toFile...)
	j.run(j.launch("fault", 1, 1, 1, "")...).diesOf(syscall.SIGSEGV)
	j.counts(j.log("run.log").on("test").withoutPlaces(), "record", 100)
	j.once(j.read("run.log"), `(?s)record 99.*\[crash\]`)
}

func TestKernelRecordsArriveDuringAHang(t *testing.T) {
	j := openCLJob(t, "HPCLOG_OUTPUT=run.log")
	p := j.start(j.launch("hang", 1, 1, 1, "")...)
	j.eventually("the record is written", func() bool { return strings.Contains(j.read("run.log"), "before the hang") })
	j.must(p.Process.Kill())
	p.wait()
}

func TestKernelAssertionTrapsUnlessSwitchedOff(t *testing.T) {
	j := openCLJob(t)
	j.run(append([]string{hpclog(), "run", "--output", "run.log", "--"}, j.launch("asserts", 1, 256, 32, "")...)...).diesOf(syscall.SIGSEGV)
	j.once(j.run(hpclog(), "why", "run.log").exits(1).stdout,
		fmt.Sprintf(`1\. Rank 0 .* had a fatal error at kernels.cl:%d: \(3\|8\)-\(17\|32\): bad cell 113 \(failed: `, lineOf(t, data("kernels.cl"), "the assertion")))
	j.run(j.launch("asserts", 1, 256, 32, "-DHPCLOG_KERNEL_NO_TRAP")...).exits(0).says(`\[error\].*bad cell 113`)
	j.run(j.launch("asserts", 1, 256, 32, "-DHPCLOG_KERNEL_NO_CHECKS")...).quiet()
}

func TestKernelMacrosAndChecksWorkOnTheHost(t *testing.T) {
	j := openCLJob(t, "HPCLOG_TRACE=test")
	j.once(j.run(linked(t, "kernels.c", "-lOpenCL"), "host").quiet().stdout, `\(host\): n is 0\n`, `\(host\): too small\tfailed="n > 0"`,
		fmt.Sprintf(`kernels.c:%d \] clFinish failed: CL_INVALID_COMMAND_QUEUE`, lineOf(t, data("kernels.c"), "the check")))
}

// PoCL accepts what OpenCL C 1.2 forbids, and Clang by itself does not.
func TestKernelHeaderIsOpenCLC12(t *testing.T) {
	need(t, "clang")
	for _, doubles := range []string{"+cl_khr_fp64", "-cl_khr_fp64,-__opencl_c_fp64"} {
		develop(t, "", "clang", "-fsyntax-only", "-cl-std=CL1.2", "-target", "spir64", "-Xclang", "-cl-ext="+doubles, "-cl-single-precision-constant",
			"-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-I"+built("include"), data("kernels.cl"))
	}
}

func deviceThreads(t *testing.T) string {
	return compile(t, "c++", data("device_threads.cpp"), append(shared(), "-I"+data("mock_cuda"))...)
}

func TestDeviceProtocolKeepsOrderAndAccountsForEveryCall(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "HPCLOG_OUTPUT=run.hlog")
	j.run(deviceThreads(t), "threads", "20000").quiet()
	log := j.log("run.hlog")
	for channel, least := range map[string]int{"test": 10000, "check": 8} {
		if shown, held := log.on(channel).calledTimes(); shown < least || shown+held != 8*20000 {
			t.Errorf("%s: %d records and %d held back", channel, shown, held)
		}
	}
	j.once(log.on("check")[0].Message, `^\(3\|8,0\|2\)-\(\d\|32,1\|4\): 0.5 -1099511627776 0x8$`)
	last := map[string]int{}
	for _, r := range log.on("test").withoutPlaces() {
		if thread, n := field(r, "thread_x"), 1+number(strings.TrimPrefix(r.Message, "record ")); thread != "" && n <= last[thread] {
			t.Fatalf("thread %s has %q after record %d", thread, r.Message, last[thread]-1)
		} else {
			last[thread] = n
		}
	}
}

func TestUnfinishedDeviceRecordCostsNoOther(t *testing.T) {
	j := newJob(t, toFile...)
	j.run(deviceThreads(t), "hole").diesOf(syscall.SIGKILL).says("1 record lost: a kernel ended while writing")
	j.counts(j.log("run.log").on("test").withoutPlaces(), "record", 3)
}

func TestDrainOutlivesAKernelThatScribbles(t *testing.T) {
	j := newJob(t, toFile...)
	for seed := range 4 {
		j.never(j.run(deviceThreads(t), "scribble", strconv.Itoa(seed)).exits(0).stderr, "panic")
	}
	j.times(4, strings.Join(j.log("run.log").messages(), "\n"), "still here")
}

func TestOpenCLExamples(t *testing.T) {
	j := openCLJob(t, "HPCLOG_TRACE=heat")
	j.once(j.run(compile(t, "cc", "examples/opencl-c/heat.c", append(shared(), "-lOpenCL")...), built("include")).quiet().stdout,
		`heat.cl:5 \] \(0\|8\)-\(0\|32\): the first cell has 290 K`, `heat.cl:6 \] \(3\|8\)-\(17\|32\): cell 113 has -6 K`)
	line := lineOf(t, "examples/opencl-go/main.go", "kernel, 7")
	j.once(j.run(goBuild(t, "examples/opencl-go", "-tags", "opencl")).quiet().stdout, `greet.cl:3 \] \(3\|8\)-\(17\|32\): cell 113 is here`,
		fmt.Sprintf(`main.go:%d \] clSetKernelArg failed: CL_INVALID_ARG_INDEX`, line), fmt.Sprintf("clSetKernelArg on line %d has no", line))
}

func TestMPIWithOpenCLExample(t *testing.T) {
	eachMPI(t, func(j *job, m mpi) {
		program := m.compile(j, "examples/mpi-opencl/slabs.c", append(shared(), "-lOpenCL")...)
		m.run(j.with("POCL_CACHE_DIR="+built("pocl")), hpclog(), "run", "--record", "all", "--", program, built("include")).exits(0)
		j.once(j.run(hpclog(), "why", "hpclog-logs").exits(1).stdout, `1\. Rank 2 .* slabs.cl:3: \(1\|4\)-\(5\|16\): no root of -1`, `(?m)^\d\. `)
	})
}

func TestGoStartsCUDALoggingThroughTheDriver(t *testing.T) {
	j := newJob(t, "LD_LIBRARY_PATH=.")
	j.must(os.Symlink(compile(t, "c++", data("mock_driver.cpp"), append(shared(), "-shared", "-fPIC", "-I"+data("mock_cuda"))...), j.path("libcuda.so.1")))
	r := j.run(goBuild(t, "tests/testdata/gocuda")).exits(0).says(`\[r5 .*\(0\|1\)-\(0\|1\): from the module`)
	j.once(r.stdout, "call log.Start first", "cuModuleGetGlobal failed: CUDA_ERROR_NOT_FOUND")
}
