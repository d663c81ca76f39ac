//go:build linux

// Package harness lets the tests in the folders beside it run hpclog as its users
// do: built by make, linked into the programs in tests/testdata and examples, and
// started by real launchers.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Repository is the checkout. BuildFolder is the test program's own copy of what make has built.
var Repository, BuildFolder string

// Main is the TestMain of each folder of tests. They all share one build, which the first of them makes.
func Main(m *testing.M) {
	Repository, _ = filepath.Abs("../..")
	var err error
	if BuildFolder, err = os.MkdirTemp("", "hpclog-test-build"); err != nil {
		panic(err)
	}
	unlock := lock("make")
	build := exec.Command("sh", "-ec", `make -j4 WERROR=1; cp -a build/bin build/lib build/include build/share "$0"`, BuildFolder)
	build.Dir = Repository
	out, err := build.CombinedOutput()
	unlock()
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Printf("make: %v\n%s", err, out)
	}
	_ = os.RemoveAll(BuildFolder)
	os.Exit(status)
}

// lock keeps other goroutines and test programs out of a part of build/.
func lock(name string) (unlock func()) {
	path := filepath.Join(Repository, "build", name+".lock")
	_ = os.Mkdir(filepath.Dir(path), 0o777)
	file, err := os.Create(path)
	if err == nil {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		panic(err)
	}
	return func() { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN); _ = file.Close() }
}

func Built(path ...string) string { return filepath.Join(BuildFolder, filepath.Join(path...)) }

func Hpclog() string { return Built("bin", "hpclog") }

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

func Need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program)
		}
	}
}

func NeedFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		missing(t, path)
	}
}

// NeedRoot is for tests that become another user.
func NeedRoot(t *testing.T) {
	t.Helper()
	if os.Getuid() != 0 {
		missing(t, "root")
	}
}

var products sync.Map

// Product runs a build command once, in the repository. OUT in it stands for the result.
func Product(t *testing.T, name string, command ...string) string {
	t.Helper()
	Need(t, command[0])
	result, _ := products.LoadOrStore(name+strings.Join(command, "\x00"), sync.OnceValues(func() (string, error) {
		folder, err := os.MkdirTemp(BuildFolder, "product")
		if err != nil {
			return "", err
		}
		path, words := filepath.Join(folder, name), slices.Clone(command)
		for i := range words {
			words[i] = strings.ReplaceAll(strings.ReplaceAll(words[i], "OUTDIR", folder), "OUT", path)
		}
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = Repository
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

// AddLayer builds a layer that make does not find by itself, in a folder that stays for
// the next run. Jobs of other tests load every layer in BuildFolder, so it arrives there whole.
func AddLayer(t *testing.T, name string, variables ...string) {
	t.Helper()
	const script = `make WERROR=1 BUILD=build/layers OBJ=build/obj "build/layers/lib/$0" && cp "build/layers/lib/$0" "$1"`
	command := slices.Concat([]string{"env"}, variables, []string{"sh", "-c", script, name, "OUT"})
	if err := os.Link(Product(t, name, command...), Built("lib", name)); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
}

// Scaled returns how much a test does: short for make test, and full for make test-all.
func Scaled(short, full int) int {
	if testing.Short() {
		return short
	}
	return full
}

func Data(name string) string { return filepath.Join(Repository, "tests", "testdata", name) }

// Compile builds a program that knows nothing of hpclog.
func Compile(t *testing.T, compiler, source string, flags ...string) string {
	t.Helper()
	name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
	common := []string{compiler, "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-rdynamic", "-o", "OUT", source}
	return Product(t, name, slices.Concat(common, flags, []string{"-lm", "-ldl"})...)
}

func Shared() []string {
	return []string{"-I" + Built("include"), "-L" + Built("lib"), "-Wl,-rpath," + Built("lib"), "-lhpclog"}
}

func Static() []string { return []string{"-I" + Built("include"), Built("lib", "libhpclog.a")} }

// Linked builds a C program of testdata with libhpclog.so.
func Linked(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return Compile(t, "cc", Data(name), append(flags, Shared()...)...)
}

// GoBuild uses -trimpath as make does, and so finds most packages in Go's cache.
func GoBuild(t *testing.T, pkg string, flags ...string) string {
	t.Helper()
	return Product(t, filepath.Base(pkg), slices.Concat([]string{"go", "build", "-trimpath", "-o", "OUT"}, flags, []string{"./" + pkg})...)
}

func GoProgram(t *testing.T, flags ...string) string {
	t.Helper()
	return GoBuild(t, "tests/testdata/goprogram", flags...)
}

// LineOf returns the number of the one line of a source file that holds text.
func LineOf(t *testing.T, path, text string) int {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(Repository, path)
	}
	source, err := os.ReadFile(path)
	before, _, _ := strings.Cut(string(source), text)
	if err != nil || strings.Count(string(source), text) != 1 {
		t.Fatalf("%q is not once in %s (%v)", text, path, err)
	}
	return 1 + strings.Count(before, "\n")
}

func ShortFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp(BuildFolder, "")
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// Develop runs a command in the repository, with the developer's environment.
func Develop(t *testing.T, env string, words ...string) {
	t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = Repository, append(os.Environ(), strings.Fields(env)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", env, words, err, Clip(string(out)))
	}
}

func EachLanguage(t *testing.T, cSource string, test func(t *testing.T, program string)) {
	t.Parallel()
	t.Run("c", func(t *testing.T) { test(t, Linked(t, cSource)) })
	t.Run("go", func(t *testing.T) { test(t, GoProgram(t)) })
}
