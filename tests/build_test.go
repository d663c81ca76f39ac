//go:build linux

package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// repository is the checkout, and build what make has filled from it.
var repository, build string

func TestMain(m *testing.M) {
	os.Exit(func() int {
		repository, _ = filepath.Abs("..")
		var err error
		if build, err = os.MkdirTemp("", "hpclog-test-build"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(build)
		if out, err := exec.Command("make", "-C", repository, "-j4", "BUILD="+build, "WERROR=1").CombinedOutput(); err != nil {
			fmt.Printf("make: %v\n%s", err, out)
			return 1
		}
		return m.Run()
	}())
}

func built(path ...string) string { return filepath.Join(build, filepath.Join(path...)) }

func hpclog() string { return built("bin", "hpclog") }

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program)
		}
	}
}

var products sync.Map

// product runs a build command once, in the repository. OUT in it stands for the result.
func product(t *testing.T, name string, command ...string) string {
	t.Helper()
	need(t, command[0])
	result, _ := products.LoadOrStore(name+strings.Join(command, "\x00"), sync.OnceValues(func() (string, error) {
		folder, err := os.MkdirTemp(build, "product")
		if err != nil {
			return "", err
		}
		path, words := filepath.Join(folder, name), slices.Clone(command)
		for i := range words {
			words[i] = strings.ReplaceAll(strings.ReplaceAll(words[i], "OUTDIR", folder), "OUT", path)
		}
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = repository
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", words, err, out)
		}
		return path, nil
	}))
	path, err := result.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// addLayer builds a layer in a folder of its own, and then links it into the shared build.
// Jobs of other tests load every layer there, so they must never find one half written.
func addLayer(t *testing.T, name string, variables ...string) {
	t.Helper()
	command := slices.Concat([]string{"env"}, variables, []string{"make", "WERROR=1", "BUILD=OUTDIR", "OUT"})
	if err := os.Link(product(t, "lib/"+name, command...), built("lib", name)); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
}

func data(name string) string { return filepath.Join(repository, "tests", "testdata", name) }

// compile builds a program that knows nothing of hpclog.
func compile(t *testing.T, compiler, source string, flags ...string) string {
	t.Helper()
	name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	common := []string{compiler, "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-rdynamic", "-o", "OUT", source}
	return product(t, name, slices.Concat(common, flags, []string{"-lm", "-ldl"})...)
}

func shared() []string {
	return []string{"-I" + built("include"), "-L" + built("lib"), "-Wl,-rpath," + built("lib"), "-lhpclog"}
}

func static() []string { return []string{"-I" + built("include"), built("lib", "libhpclog.a")} }

// linked builds a C program of testdata with libhpclog.so.
func linked(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return compile(t, "cc", data(name), append(flags, shared()...)...)
}

func goBuild(t *testing.T, pkg string, flags ...string) string {
	t.Helper()
	return product(t, filepath.Base(pkg), slices.Concat([]string{"go", "build", "-o", "OUT"}, flags, []string{"./" + pkg})...)
}

func goProgram(t *testing.T, flags ...string) string {
	t.Helper()
	return goBuild(t, "tests/testdata/goprogram", flags...)
}

// lineOf returns the number of the one line of a source file that holds text.
func lineOf(t *testing.T, path, text string) int {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(repository, path)
	}
	source, err := os.ReadFile(path)
	before, _, _ := strings.Cut(string(source), text)
	if err != nil || strings.Count(string(source), text) != 1 {
		t.Fatalf("%q is not once in %s (%v)", text, path, err)
	}
	return 1 + strings.Count(before, "\n")
}

func shortFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp(build, "")
	if err != nil {
		t.Fatal(err)
	}
	return folder
}
