//go:build linux && slow

package gpu

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// cudaJob has the machine's own nvcc, or else that of conda-forge, and the CUDA layer is built.
func cudaJob(t *testing.T) (j *Job, target string) {
	j = NewJob(t)
	var home string
	if nvcc, err := exec.LookPath("nvcc"); err == nil {
		home = cmp.Or(os.Getenv("CUDA_HOME"), filepath.Dir(filepath.Dir(nvcc)))
	} else {
		home = Conda(t, "cuda", "cuda-nvcc=13.2", "cuda-cupti-dev=13.2")
	}
	AddLayer(t, "libhpclog-cuda.so", "CUDA_HOME="+home)
	for _, name := range []string{"LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"} {
		if value, set := os.LookupEnv(name); set {
			j = j.With(name + "=" + value)
		}
	}
	targets, _ := filepath.Glob(home + "/targets/*-linux")
	return j.With("PATH="+os.Getenv("PATH")+":"+home+"/bin", "CUDA_HOME="+home), append(targets, home)[0]
}

func TestSlowCUDAOnAGPU(t *testing.T) {
	j, _ := cudaJob(t)
	r := j.Run(filepath.Join(Repository, "scripts", "gpu-check"), BuildFolder)
	if r.Status.ExitStatus() == 77 {
		t.Skip("a GPU is missing; the CUDA programs compile")
	}
	t.Log(r.Stdout, r.Stderr)
	r.Exits(0)
}

func TestSlowHeadersCompileUnderNvcc(t *testing.T) {
	j, target := cudaJob(t)
	strict := []string{"nvcc", "-ccbin", "g++", "-x", "cu", "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror", "-I" + Built("include"), "-c"}
	for _, flags := range []string{"-std=c++11", "-std=c++20 -rdc=true", "-DHPCLOG_KERNEL_NO_CHECKS -DHPCLOG_KERNEL_NO_TRAP"} {
		for _, source := range []string{"header.c", "gpu_headers.c", "cuda_gpu.cu"} {
			j.Shell(`exec "$@"`, slices.Concat(strict, strings.Fields(flags), []string{Data(source)})...).Quiet()
		}
	}
	Need(t, "clang")
	for _, compiler := range []string{"gcc -std=c99", "clang -std=c17", "g++ -std=c++11 -x c++", "clang++ -std=c++20 -x c++"} {
		j.Shell(compiler+` -fsyntax-only -pedantic-errors -Wall -Wextra -Werror -I"$1" -isystem "$2" "$3"`, Built("include"), target+"/include", Data("gpu_headers.c")).Quiet()
	}
}

func TestSlowCUDALayerWithAStandInForCUPTI(t *testing.T) {
	j, target := cudaJob(t)
	NeedFile(t, target+"/include/cupti.h")
	// The stand-in takes the name under which the layer looks for CUPTI.
	layer, err := os.ReadFile(Built("lib", "libhpclog-cuda.so"))
	j.Must(err)
	name, source := string(regexp.MustCompile(`libcupti\.so\.[\d.]+`).Find(layer)), Data("mock_cupti.c")
	library := Compile(t, "cc", source, "-shared", "-fPIC", "-isystem", target+"/include", "-Wl,-soname,"+name)
	j.Must(os.Symlink(library, j.Path(name)))
	program := Compile(t, "cc", source, "-DPROGRAM", `-DCUPTI_NAME="`+name+`"`, "-isystem", target+"/include", library, "-Wl,-rpath,"+j.Dir)
	j.Write("ucx.c", "int mock_call(const char *, const void *, int);\nint probe(const char *call, int code) { return mock_call(call, 0, code); }")
	j.Shell("cc -shared -fPIC ucx.c -o libuct_cuda.so").Quiet()
	run := func(j *Job, channels string, scenario ...string) Result {
		return j.Run(append([]string{Hpclog(), "run", "--trace", channels, "--", program}, scenario...)...)
	}
	out := run(j, "cuda,mem", "calls").Quiet().Stdout
	j.Once(out, `kernel=_Z4coolPf grid=8x2x1 block=32x4x1`, `cuModuleLoad failed: CUDA_ERROR_FILE_NOT_FOUND`,
		fmt.Sprintf(`mock_cupti.c:%d \] cudaDeviceSynchronize failed: cudaErrorIllegalAddress`, LineOf(t, source, "the error")),
		fmt.Sprintf(`mock_cupti.c:%d \] leak: 4 KB .*device 2`, LineOf(t, source, "the leak")))
	j.Once(out, "cuMemCreate failed: CUDA_ERROR_OUT_OF_MEMORY", "cuEventQuery failed: CUDA_ERROR_LAUNCH_FAILED")
	j.Never(out, "cuInner", "NotReady", "cuMemRetainAllocationHandle", "NOT_PERMITTED", "cuIpcOpenMemHandle")
	j.Once(run(j.With("TAKEN=1"), "cuda,mem", "calls").Quiet().Stdout, "\n", "another tool.* holds CUPTI")

	j.Run(Hpclog(), "run", "--stop-after", "500ms", program, "waits").Exits(0).Says(
		fmt.Sprintf(`mock_cupti.c:%d \] cudaEventSynchronize has not returned .* kernels=relax,cool `, LineOf(t, source, "the long wait")))

	leaks := func(scenario string) (found []string) {
		for _, r := range j.Parse(run(j, "mem", scenario).Quiet().Stdout) {
			if strings.HasPrefix(r.Message, "leak: ") {
				found = append(found, Field(r, "space")+": "+Field(r, "bytes"))
			}
		}
		return found
	}
	j.Equal("shapes", leaks("shapes"), []string{
		"device 1: 3072", "device 5: 777", "device 1: 504", "device 1: 288", "device 1: 256", "device 1: 240", "device 1: 56",
	})
	j.Equal("what outlives a reset", leaks("resets"), []string{"device 3: 40", "device 3: 30"})

	out = run(j, "mem", "profiler").Quiet().Stdout
	j.Once(out, "a profiler has asked for CUPTI", `at exit: .*partial: a profiler took CUPTI`)
	j.Never(out, "leak: ")
	j.Times(2, out+run(j, "-cuda", "profiler", "by itself").Quiet().Stdout, "profiled cuMemFree_v2\nprofiled cuMemFree_v2\n")
	run(j, "cuda", "profiler", "by itself").Exits(39)
}
