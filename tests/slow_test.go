//go:build linux && slow

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestSlowCrossBuilds(t *testing.T) {
	develop(t, "GOARCH=arm64 CGO_ENABLED=0", "go", "vet", "./...")
	for _, system := range []string{"GOOS=darwin GOARCH=arm64", "GOOS=windows", "GOARCH=ppc64le"} {
		develop(t, system+" CGO_ENABLED=0", "go", "vet", "./log", "./sinks/...")
	}
}

func TestSlowLibraryBuildsWithOtherCompilers(t *testing.T) {
	for _, tools := range [][]string{{"clang", "objcopy"}, {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objcopy"}} {
		t.Run(tools[0], func(t *testing.T) {
			need(t, tools...)
			develop(t, "", "make", "libraries", "WERROR=1", "CPPFLAGS=", "BUILD="+newJob(t).dir, "CC="+tools[0], "OBJCOPY="+tools[1])
		})
	}
}

func TestSlowFuzzing(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(repository, "internal", "*", "*_test.go"))
	targets := 0
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, match := range regexp.MustCompile(`(?m)^func (Fuzz\w+)`).FindAllStringSubmatch(string(source), -1) {
			develop(t, "", "go", "test", "-run", "^$", "-fuzz", "^"+match[1]+"$", "-fuzztime", "15s", filepath.Dir(file))
			targets++
		}
	}
	if targets == 0 {
		t.Error("found no fuzz target")
	}
}

// Clang can refuse inline assembly, and deny that it is a GNU compiler.
func TestSlowStrictBuild(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=test")
	need(t, "clang")
	develop(t, "", "make", "libraries", "STRICT=1", "CC=clang", "CFLAGS=-O2 -pedantic-errors", "BUILD="+j.dir)
	j.once(j.run(compile(t, "clang", data("header.c"), append(shared(), "-std=c99", "-fgnuc-version=0", "-fno-gnu-inline-asm")...)).quiet().stdout, "info text")
	develop(t, "STRICT=1 CC=clang CPPFLAGS=-fno-gnu-inline-asm", "go", "test", "-count=1", "-timeout=20m", "./tests")
}
