//go:build linux && slow

package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// cudaJob has nvcc, and the CUDA layer is built.
func cudaJob(t *testing.T) (j *Job, target string) {
	j = NewJob(t)
	home := Conda(t, "cuda", "cuda-nvcc=13.2", "cuda-cupti-dev=13.2")
	AddLayer(t, "libhpclog-cuda.so", "CUDA_HOME="+home)
	targets, _ := filepath.Glob(home + "/targets/*-linux")
	return j.With("PATH="+os.Getenv("PATH")+":"+home+"/bin", "CUDA_HOME="+home), targets[0]
}

func TestSlowCUDAOnAGPU(t *testing.T) {
	j, _ := cudaJob(t)
	// The script links the libraries anew, so it must not have those that other tests are using.
	j.Shell(`cp -a "$1/bin" "$1/lib" "$1/include" .`, BuildFolder).Quiet()
	r := j.Run(filepath.Join(Repository, "scripts", "gpu-check"), j.Dir)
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
	for _, compiler := range []string{"gcc -std=c99", "clang -std=c17", "g++ -std=c++11 -x c++", "clang++ -std=c++20 -x c++"} {
		j.Shell(compiler+` -fsyntax-only -pedantic-errors -Wall -Wextra -Werror -I"$1" -isystem "$2" "$3"`, Built("include"), target+"/include", Data("gpu_headers.c")).Quiet()
	}
}

func TestSlowCUDALayerWithAStandInForCUPTI(t *testing.T) {
	j, target := cudaJob(t)
	names, _ := filepath.Glob(target + "/lib/libcupti.so.[0-9][0-9]")
	name, source := filepath.Base(names[0]), Data("mock_cupti.c")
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
