//go:build linux

package install

import (
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

const module = "github.com/hpclog/hpclog/"

// Any package may import the base. docs/architecture.md explains the rules.
const base = "internal/record internal/settings internal/sys"

// mayImport gives, for a folder and those below it, the other folders that it
// may import. The longest match counts, and every package must have one.
var mayImport = map[string]string{
	"internal/sys":      "",
	"internal/standby":  "",
	"internal/record":   "internal/record",
	"internal/settings": "internal/record internal/sys",
	"internal/cause":    "internal/record",

	"internal/journal":     base + " internal/journal",
	"internal/drain":       base + " internal/journal internal/route",
	"internal/route":       base + " internal/sink",
	"internal/sink":        base + " internal/sink",
	"internal/sink/custom": base + " internal/sink sinks",
	"internal/sink/otlp":   base + " internal/sink sinks",

	"internal/elf":   base + " internal/elf",
	"internal/watch": base + " internal/drain internal/elf internal/watch",
	"internal/read":  base + " internal/read internal/sink",

	"internal/job":       base + " internal/cause internal/read/logfile internal/sink/format",
	"internal/job/store": base + " internal/job internal/read internal/sink",
	"internal/judge":     base + " internal/cause internal/job internal/sink/format",
	"internal/present":   base + " internal/cause internal/job internal/judge internal/present internal/read internal/sink/format",
	"internal/diff":      base + " internal/diff internal/job internal/judge internal/read/logfile internal/sink/format",

	"internal/site":         base + " internal/job internal/judge internal/present internal/site sinks",
	"internal/site/folders": base,

	"internal/agent":   base + " internal/site/folders internal/agent internal/cause internal/journal internal/drain internal/route internal/watch internal/elf internal/job internal/judge internal/present internal/sink/format",
	"internal/core":    base + " internal/agent internal/elf/sections internal/journal internal/drain internal/route internal/standby internal/watch",
	"internal/command": "internal sinks",

	"sinks":     base + " sinks internal/sink internal/read",
	"log":       base + " sinks internal/core internal/route internal/sink/custom internal/watch",
	"channels":  base + " channels log internal/core internal/elf",
	"gpu":       base + " gpu channels log internal/core internal/elf/dl",
	"mpi":       base + " mpi log sinks internal/sink internal/read",
	"cgoexport": base + " internal/agent/examine",
	"cmd":       "log sinks internal/command",
	"examples":  "log sinks channels gpu mpi cgoexport",
	"tests":     "sinks",
}

// mustNotReach gives what a folder may not depend on, even through other packages.
var mustNotReach = map[string]string{
	"internal/journal internal/drain internal/route internal/sink": `^debug/(elf|dwarf)$|demangle|hpclog/internal/(watch|elf|read|job|judge|present|agent)\b`,
	"internal/standby":     `^os$`,
	"internal/judge":       `hpclog/internal/(job/store|present|read|journal)$`,
	"log cmd/hpclog-drain": `opentelemetry|purego|cobra`,
}

func isWithin(name, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// breaches takes a package, the packages that it imports, and all that it depends on.
func breaches(name string, imports, dependencies []string) (found []string) {
	name = strings.TrimPrefix(name, module)
	folder := name
	allowed, hasRule := mayImport[folder]
	for ; !hasRule; allowed, hasRule = mayImport[folder] {
		if folder = path.Dir(folder); folder == "." {
			return []string{name + " has no rule"}
		}
	}
	for _, imported := range imports {
		if ours, isOurs := strings.CutPrefix(imported, module); isOurs && !isWithin(ours, allowed) {
			found = append(found, fmt.Sprintf("%s imports %s", name, ours))
		}
	}
	for folders, pattern := range mustNotReach {
		if at := slices.IndexFunc(dependencies, regexp.MustCompile(pattern).MatchString); at >= 0 && isWithin(name, folders) {
			found = append(found, fmt.Sprintf("%s depends on %s", name, dependencies[at]))
		}
	}
	return found
}

func TestImportsRunOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-tags", "mpi,opencl", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	list.Dir = Repository
	out, err := list.Output()
	if err != nil || !strings.Contains(string(out), module+"internal/drain|") {
		t.Fatalf("go list: %v\n%s", err, Clip(string(out)))
	}
	for line := range strings.Lines(string(out)) {
		parts := strings.Split(line, "|")
		for _, breach := range breaches(parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])) {
			t.Error(breach)
		}
	}
}

func TestImportRulesNoticeEachKindOfBreach(t *testing.T) {
	for want, got := range map[string][]string{
		"internal/new has no rule":                     breaches("internal/new", nil, nil),
		"internal/drain imports internal/sink":         breaches("internal/drain", []string{module + "internal/sink"}, nil),
		"internal/sink/format imports sinks":           breaches("internal/sink/format", []string{module + "sinks"}, nil),
		"internal/journal/device depends on debug/elf": breaches("internal/journal/device", nil, []string{"debug/elf"}),
	} {
		if !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
