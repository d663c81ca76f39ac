package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// writeTables writes Go's lists as macros, each the inside of an array's braces.
func writeTables(out *bytes.Buffer) {
	var levels, ranks, install, signals, names, replaced, flags []string
	for level := record.Trace; level <= record.Fatal; level++ {
		levels = append(levels, strconv.Quote(level.String()))
	}
	for name, requires := range settings.RankVariables {
		ranks = append(ranks, fmt.Sprintf("{%q, %q}", name, requires))
	}
	for _, prefix := range settings.InstallPrefixes {
		install = append(install, strconv.Quote("HPCLOG_"+prefix))
	}
	for _, v := range settings.Variables {
		flags = append(flags, fmt.Sprintf("{%q, %q, %t}", v.Flag(), v.Name, v.List))
	}
	defaultSignals := 0
	for number, name := range sys.ReportableSignals() {
		names = append(names, strconv.Quote(sys.SignalName(syscall.Signal(number))))
		if signals = append(signals, strconv.Quote(name)); slices.Contains(sys.DefaultSignals, name) {
			defaultSignals |= 1 << number
		}
	}
	for _, r := range record.ReplacedInChannels {
		replaced = append(replaced, fmt.Sprintf("{%#x, %#x}", r[0], r[1]))
	}

	out.WriteString("\n/* The lists of cgoexport/internal/gen/tables.go */\n")
	writeList(out, "LEVEL_NAMES", levels)
	writeList(out, "RANK_VARIABLES", ranks)
	writeList(out, "INSTALL_VARIABLES", install)
	writeList(out, "LAUNCHER_FAMILIES", quoted(settings.LauncherFamilies))
	writeList(out, "OTHER_LAUNCHERS", quoted(settings.OtherLaunchers))
	writeList(out, "FLAGS", flags)
	writeList(out, "SIGNAL_NAMES", names)
	writeList(out, "REPORTABLE_SIGNALS", signals)
	writeList(out, "REPLACED_IN_CHANNELS", replaced)
	fmt.Fprintf(out, "#define J_DEFAULT_SIGNALS %#xu\n", defaultSignals)
}

func quoted(words []string) (all []string) {
	for _, word := range words {
		all = append(all, strconv.Quote(word))
	}
	return all
}

func writeList(out *bytes.Buffer, name string, items []string) {
	const perLine = 6
	var lines []string
	for line := range slices.Chunk(items, perLine) {
		lines = append(lines, strings.Join(line, ", "))
	}
	fmt.Fprintf(out, "#define J_%s \\\n    %s\n", name, strings.Join(lines, ", \\\n    "))
}
