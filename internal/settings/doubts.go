package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
)

// doubts returns a message for each setting that is valid, but is unlikely to do what was meant.
func doubts(origin *Origin) (found []error) {
	for _, name := range []string{TraceVar, RecordVar} {
		var rules Rules
		_ = rules.Add(Clean(origin.Env[name])) // compileSettings reports the errors
		for _, rule := range rules {
			if advice := adviceOnChannel(rule.Name); advice != "" {
				found = append(found, fmt.Errorf("%s: %q is taken for a channel's name: %s", name, rule.Name, advice))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(origin.Env)) {
		if advice, unknown := adviceOnVariable(name); unknown && Clean(origin.Env[name]) != "" {
			found = append(found, fmt.Errorf("%s is no setting: %s", name, advice))
		}
	}
	found = append(found, doubtSizes(OutputVar, origin.Env[OutputVar])...)
	return append(found, doubtSizes("output option", origin.Output)...)
}

func adviceOnChannel(name string) string {
	switch name {
	case "true", "on", "yes", "enable", "enabled":
		return "to turn every channel on, write all"
	case "false", "no", "disable", "disabled":
		return "to leave channels off, leave the setting empty"
	}
	if at := strings.LastIndexByte(name, ':'); at > 0 && name[at-1] != ':' {
		if _, err := record.ParseLevel(name[at+1:]); err == nil || name[at+1:] == "off" {
			return fmt.Sprintf("did you mean %s=%s?", name[:at], name[at+1:])
		}
	}
	return ""
}

// InstallPrefixes marks variables such as HPCLOG_ROOT, which environment modules, sites and build scripts set,
// as not being misspelt settings. Each is matched after HPCLOG_. The C library gets the same list.
var InstallPrefixes = []string{"ROOT", "HOME", "DIR", "PREFIX", "PATH", "BASE", "INSTALL", "VERSION", "BIN", "LIB", "INC", "MAN", "CFLAGS", "LDFLAGS", "SITE"}

// habits gives advice for variable names that users carry over from other loggers.
var habits = []struct {
	name   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`LEVEL|VERBOS|DEBUG|CHANNEL|ENABLE|FILTER`), "channels and levels go in " + TraceVar + ", as in solver=info or debug"},
	{regexp.MustCompile(`FILE|FORMAT|_OUT$|SINK`), "files and formats go in " + OutputVar + ", as in run.%n.log?format=json"},
}

func adviceOnVariable(name string) (advice string, unknown bool) {
	var known []string // without HPCLOG_, which would make all names look similar
	for _, v := range Variables {
		known = append(known, strings.TrimPrefix(v.Name, "HPCLOG_"))
	}
	rest, isOurs := strings.CutPrefix(name, "HPCLOG_")
	if !isOurs || slices.Contains(known, rest) || slices.ContainsFunc(InstallPrefixes, func(prefix string) bool { return strings.HasPrefix(rest, prefix) }) {
		return "", false
	}
	if meant := Closest(strings.ToUpper(rest), known); meant != "" {
		return "did you mean HPCLOG_" + meant + "?", true
	}
	for _, habit := range habits {
		if habit.name.MatchString(strings.ToUpper(name)) {
			return habit.advice, true
		}
	}
	return "hpclog run --help lists them", true
}

var maxSizeOption = regexp.MustCompile(`(?i)[?&]\s*max_size\s*=([^&,\n]*)`)

// doubtSizes warns of a max_size that hardly holds one record, or that is small and probably lacks its unit.
func doubtSizes(name, text string) (found []error) {
	const oneRecord, fewRecords = 512, 64 << 10
	for _, match := range maxSizeOption.FindAllStringSubmatch(Clean(text), -1) {
		size := strings.TrimSpace(match[1])
		if n, err := parseBytes(size); err == nil && (n < oneRecord || n < fewRecords && strings.Trim(size, "0123456789") == "") {
			found = append(found, fmt.Errorf("%s: max_size=%s is %d bytes, which makes a file for every few records (write a unit, as in 100MB)", name, size, n))
		}
	}
	return found
}
