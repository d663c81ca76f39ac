// Command benchmarks measures hpclog beside its peers. Run it with make bench.
//
// Contenders take turns, round after round, since a machine's speed drifts.
// Each figure is the median of the rounds, and each target a ratio of two figures.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var (
	build  = flag.String("build", "../build", "the `folder` that make has filled")
	rounds = flag.Int("rounds", 5, "how often to measure each figure")
	only   = flag.String("only", "", "run only the groups that match this `pattern`")
)

// group is a table of figures and the targets that are judged by them.
type group struct {
	name, title string
	prepare     func() []trial
	targets     []target
}

var groups = []group{nativeGroup, callsGroup, compileGroup, pythonGroup, goGroup, mpiGroup, ranksGroup, helpersGroup, watchingGroup, torchGroup, floodGroup, captureGroup, scanGroup, storingGroup, readingGroup, catGroup, drainGroup, threadsGroup, shapesGroup, whyGroup, verdictGroup, siteGroup, reportGroup}

// roundsOf gives fewer rounds to the groups whose trials take many seconds each, and so vary little.
func roundsOf(g group) int {
	if slices.Contains([]string{storingGroup.name, catGroup.name, whyGroup.name, verdictGroup.name, reportGroup.name, drainGroup.name, ranksGroup.name, watchingGroup.name}, g.name) {
		return min(*rounds, longRounds)
	}
	return *rounds
}

const longRounds = 3

func must[T any](result T, err error) T {
	check(err)
	return result
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

// work returns a path for programs and logs, on the same disk as the build.
func work(name ...string) string { return filepath.Join(*build, "bench", filepath.Join(name...)) }

func built(name ...string) string { return filepath.Join(*build, filepath.Join(name...)) }

// attempt runs a preparation, and returns its output with any failure.
func attempt(words ...string) error {
	if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%.600s", words[0], err, out)
	}
	return nil
}

func main() {
	flag.Parse()
	*build = must(filepath.Abs(*build))
	check(os.MkdirAll(work(), 0o777))
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HPCLOG_") {
			check(os.Unsetenv(name))
		}
	}
	check(os.Setenv("PATH", built("bin")+":"+os.Getenv("PATH")))

	processor := regexp.MustCompile(`model name\s*: (.*)|$`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo")))[1]
	fmt.Printf("%d cores of %s; %s; medians, with the least and the most.\n", runtime.NumCPU(), processor, runtime.Version())
	measured := map[string]*results{}
	for _, g := range groups {
		if must(regexp.MatchString(*only, g.name)) {
			fmt.Printf("\n### %s (%d rounds)\n\n", g.title, roundsOf(g))
			results := measure(g.prepare(), roundsOf(g))
			results.print()
			results.judge(g.targets)
			measured[g.name] = results
		}
	}
	drawChart(work("performance.svg"), measured)
	check(os.RemoveAll(work("logs")))
	check(os.RemoveAll(work("reading")))
}
