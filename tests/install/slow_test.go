//go:build linux && slow

package install

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func TestSlowCrossBuilds(t *testing.T) {
	Develop(t, "GOARCH=arm64 CGO_ENABLED=0", "go", "vet", "./...")
	for _, system := range []string{"GOOS=darwin GOARCH=arm64", "GOOS=windows", "GOARCH=ppc64le"} {
		Develop(t, system+" CGO_ENABLED=0", "go", "vet", "./log", "./sinks/...")
	}
}

func TestSlowLibraryBuildsWithOtherCompilers(t *testing.T) {
	for _, tools := range [][]string{{"clang", "objcopy"}, {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objcopy"}} {
		t.Run(tools[0], func(t *testing.T) {
			Need(t, tools...)
			Develop(t, "", "make", "libraries", "WERROR=1", "CPPFLAGS=", "BUILD="+NewJob(t).Dir, "CC="+tools[0], "OBJCOPY="+tools[1])
		})
	}
}

func TestSlowFuzzing(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(Repository, "internal", "*", "*_test.go"))
	deeper, _ := filepath.Glob(filepath.Join(Repository, "internal", "*", "*", "*_test.go"))
	files = append(files, deeper...)
	targets := 0
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, match := range regexp.MustCompile(`(?m)^func (Fuzz\w+)`).FindAllStringSubmatch(string(source), -1) {
			// With a duration, Go's fuzzer at times reports its own deadline as a failure.
			Develop(t, "", "go", "test", "-run", "^$", "-fuzz", "^"+match[1]+"$", "-fuzztime", "100000x", "-fuzzminimizetime", "100x", filepath.Dir(file))
			targets++
		}
	}
	if targets == 0 {
		t.Error("found no fuzz target")
	}
}

// Clang can refuse inline assembly, and deny that it is a GNU compiler.
func TestSlowStrictBuild(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=test")
	Need(t, "clang")
	Develop(t, "", "make", "libraries", "STRICT=1", "CC=clang", "CFLAGS=-O2 -pedantic-errors", "BUILD="+j.Dir)
	j.Once(j.Run(Compile(t, "clang", Data("header.c"), append(Shared(), "-std=c99", "-fgnuc-version=0", "-fno-gnu-inline-asm")...)).Quiet().Stdout, "info text")
	Develop(t, "", "make", "STRICT=1", "WERROR=1", "CC=clang", "CPPFLAGS=-fno-gnu-inline-asm", "BUILD="+j.Path("all"))
	j.Once(j.Run(Compile(t, "clang", Data("header.c"), "-I"+j.Path("all/include"), j.Path("all/lib/libhpclog.a"))).Quiet().Stdout, "info text")
}
