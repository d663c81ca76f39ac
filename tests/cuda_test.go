//go:build linux && slow

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// cudaJob has nvcc, and the CUDA layer is built.
func cudaJob(t *testing.T) (j *job, target string) {
	j = newJob(t)
	home := conda(t, "cuda", "cuda-nvcc=13.2", "cuda-cupti-dev=13.2")
	addLayer(t, "libhpclog-cuda.so", "CUDA_HOME="+home)
	targets, _ := filepath.Glob(home + "/targets/*-linux")
	return j.with("PATH="+os.Getenv("PATH")+":"+home+"/bin", "CUDA_HOME="+home), targets[0]
}

func TestSlowCUDAOnAGPU(t *testing.T) {
	j, _ := cudaJob(t)
	r := j.run(filepath.Join(repository, "scripts", "gpu-check"), build)
	if r.status.ExitStatus() == 77 {
		t.Skip("a GPU is missing; the CUDA programs compile")
	}
	t.Log(r.stdout, r.stderr)
	r.exits(0)
}

func TestSlowHeadersCompileUnderNvcc(t *testing.T) {
	j, target := cudaJob(t)
	strict := []string{"nvcc", "-ccbin", "g++", "-x", "cu", "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror", "-I" + built("include"), "-c"}
	for _, flags := range []string{"-std=c++11", "-std=c++20 -rdc=true", "-DHPCLOG_KERNEL_NO_CHECKS -DHPCLOG_KERNEL_NO_TRAP"} {
		for _, source := range []string{"header.c", "gpu_headers.c", "cuda_gpu.cu"} {
			j.shell(`exec "$@"`, slices.Concat(strict, strings.Fields(flags), []string{data(source)})...).quiet()
		}
	}
	for _, compiler := range []string{"gcc -std=c99", "clang -std=c17", "g++ -std=c++11 -x c++", "clang++ -std=c++20 -x c++"} {
		j.shell(compiler+` -fsyntax-only -pedantic-errors -Wall -Wextra -Werror -I"$1" -isystem "$2" "$3"`, built("include"), target+"/include", data("gpu_headers.c")).quiet()
	}
}

func TestSlowCUDALayerWithAStandInForCUPTI(t *testing.T) {
	j, target := cudaJob(t)
	names, _ := filepath.Glob(target + "/lib/libcupti.so.[0-9][0-9]")
	name, source := filepath.Base(names[0]), data("mock_cupti.c")
	library := compile(t, "cc", source, "-shared", "-fPIC", "-isystem", target+"/include", "-Wl,-soname,"+name)
	j.must(os.Symlink(library, j.path(name)))
	program := compile(t, "cc", source, "-DPROGRAM", `-DCUPTI_NAME="`+name+`"`, "-isystem", target+"/include", library, "-Wl,-rpath,"+j.dir)
	run := func(j *job, channels string, scenario ...string) result {
		return j.run(append([]string{hpclog(), "run", "--trace", channels, "--", program}, scenario...)...)
	}
	out := run(j, "cuda,mem", "calls").quiet().stdout
	j.once(out, `kernel=_Z4coolPf grid=8x2x1 block=32x4x1`, `cuModuleLoad failed: CUDA_ERROR_FILE_NOT_FOUND`,
		fmt.Sprintf(`mock_cupti.c:%d \] cudaDeviceSynchronize failed: cudaErrorIllegalAddress`, lineOf(t, source, "the error")),
		fmt.Sprintf(`mock_cupti.c:%d \] leak: 4 KB .*device 2`, lineOf(t, source, "the leak")))
	j.never(out, "cuInner", "NotReady")
	j.once(run(j.with("TAKEN=1"), "cuda,mem", "calls").quiet().stdout, "\n", "another tool.* holds CUPTI")

	leaks := func(scenario string) (found []string) {
		for _, r := range j.parse(run(j, "mem", scenario).quiet().stdout) {
			if strings.HasPrefix(r.Message, "leak: ") {
				found = append(found, field(r, "space")+": "+field(r, "bytes"))
			}
		}
		return found
	}
	j.equal("shapes", leaks("shapes"), []string{
		"device 1: 3072", "device 5: 777", "device 1: 504", "device 1: 288", "device 1: 256", "device 1: 240", "device 1: 56",
	})
	j.equal("what outlives a reset", leaks("resets"), []string{"device 3: 40", "device 3: 30"})

	out = run(j, "mem", "profiler").quiet().stdout
	j.once(out, "a profiler has asked for CUPTI", `at exit: .*partial: a profiler took CUPTI`)
	j.never(out, "leak: ")
	j.times(2, out+run(j, "-cuda", "profiler", "by itself").quiet().stdout, "profiled cuMemFree_v2\nprofiled cuMemFree_v2\n")
	run(j, "cuda", "profiler", "by itself").exits(39)
}
