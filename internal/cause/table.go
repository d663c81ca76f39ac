// Package cause finds the lines of a program's output that say what went wrong. What it knows is in patterns.txt.
package cause

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Section says what a match means. Logs hold these names.
type Section string

// The sections whose matches are reported.
const (
	Fatal        Section = "fatal" // the program has failed, whatever its status
	MPIState     Section = "mpi state"
	TimeLimit    Section = "time limit"
	Error        Section = "error" // says why, if the program fails
	Disk         Section = "disk"
	SharedMemory Section = "shared memory"
	OpenFiles    Section = "open files"
	FileSize     Section = "file size"
	LockedMemory Section = "locked memory"
	Processes    Section = "processes"
	Memory       Section = "memory"
	Doubt        Section = "doubt" // the result may be wrong
)

const (
	ignore    Section = "ignore"   // lines that are never reported
	harmless  Section = "harmless" // words in which a NaN or an infinity is no alarm
	setting   Section = "setting"  // the same, but for a NaN where the line was finite before
	computed  Section = "computed" // words in which it is a result
	noise     Section = "noise"
	complaint Section = "complaint"
)

var (
	reported = []Section{Fatal, MPIState, TimeLimit, Error, Disk, SharedMemory, OpenFiles, FileSize, LockedMemory, Processes, Memory, Doubt}
	ofUsers  = slices.Concat(reported, []Section{ignore, harmless, setting, computed})
)

type pattern struct {
	section Section
	*regexp.Regexp
}

// Table is patterns, the most telling first. It is safe for concurrent use.
type Table struct{ patterns []pattern }

//go:embed patterns.txt
var builtInText string

// BuiltIn returns hpclog's own table.
var BuiltIn = sync.OnceValue(func() *Table {
	patterns, problems := parse("patterns.txt", builtInText, append(slices.Clone(ofUsers), noise, complaint))
	if problems != nil {
		panic(errors.Join(problems...))
	}
	return &Table{patterns}
})

// The limits of a user's file.
const (
	mostBytes    = 64 << 10
	mostPatterns = 256
	mostProblems = 5
)

// Load returns the patterns of some files before the built-in ones. It leaves out what is bad, with an error for each.
func Load(paths []string) (*Table, []error) {
	var all []pattern
	var problems []error
	for _, path := range paths {
		text, err := readFile(path)
		if err != nil {
			problems = append(problems, err)
		}
		patterns, more := parse(path, text, ofUsers)
		all, problems = append(all, patterns...), append(problems, more...)
	}
	return &Table{append(all, BuiltIn().patterns...)}, problems[:min(len(problems), mostProblems)]
}

func readFile(path string) (string, error) {
	// To open a FIFO would block.
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > mostBytes) {
		return "", fmt.Errorf("%s is no regular file of at most %d bytes", path, mostBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, mostBytes), unicode.BOMOverride(transform.Nop)))
	return string(text), err
}

var heading = regexp.MustCompile(`^\[([A-Za-z _]+)\]$`)

func parse(name, text string, known []Section) (patterns []pattern, problems []error) {
	section := Error
	for i, line := range strings.Split(text, "\n") {
		refuse := func(layout string, arguments ...any) {
			problems = append(problems, fmt.Errorf("%s:%d: %s", name, i+1, fmt.Sprintf(layout, arguments...)))
		}
		line = strings.TrimSpace(line)
		if match := heading.FindStringSubmatch(line); match != nil {
			section = Section(strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(match[1], "_", " "))), " "))
			if !slices.Contains(known, section) {
				refuse("there is no section %s, so its patterns are left out (choose from %q)", line, known)
			}
			continue
		}
		if line == "" || line[0] == '#' || !slices.Contains(known, section) {
			continue
		}
		if section != noise { // that gets single lines, and is far quicker without this
			line = "(?m)" + line
		}
		switch compiled, err := regexp.Compile(line); {
		case err != nil:
			refuse("%s", strings.Replace(err.Error(), "(?m)", "", 1))
		case section != noise && compiled.MatchString(""):
			refuse("this pattern matches any line")
		case len(patterns) == mostPatterns:
			refuse("only %d patterns are taken from a file", mostPatterns)
			return patterns, problems
		default:
			patterns = append(patterns, pattern{section, compiled})
		}
	}
	return patterns, problems
}

func (t *Table) matches(section Section, line []byte) bool {
	return slices.ContainsFunc(t.patterns, func(p pattern) bool { return p.section == section && p.Match(line) })
}

// IsNoise reports whether a line is one that runtimes add after a program's last words.
func IsNoise(line []byte) bool { return BuiltIn().matches(noise, line) }

// A solver's error is a number.
var measuredError = regexp.MustCompile(`(?i)error\w*\s*(?:[=:]?|:[\w ]+=)\s*[-+]?\d+[.e]\S*`)

// IsComplaint reports whether a line sounds like the reason why a program gave up.
func IsComplaint(line string) bool {
	return BuiltIn().matches(complaint, measuredError.ReplaceAll([]byte(line), nil))
}
