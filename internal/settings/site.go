package settings

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/sys"
)

// Site is the settings file of a computing centre. cmd/hpclog/waiter/site.c reads LeaveAlone and Defaults too.
type Site struct {
	// File is where the settings are, or would be.
	File string
	// Folder has a folder for each user. It may begin with ~/.
	Folder string
	// Keep and KeepBytes limit each user's logs. 0 is no limit.
	Keep       time.Duration
	KeepBytes  int64
	LeaveAlone []string
	// Outcomes are the outputs that get one record for each job.
	Outcomes string
	// Defaults has values for the variables of hpclog run.
	Defaults map[string]string
}

// OptsOut reports whether a value of SiteVar turns the switch off. Any does that is not clearly on, since that is the safe side.
func OptsOut(text string) bool {
	text = Lower(strings.TrimLeft(text, " \t\r\n\"'"))
	return text != "" && !strings.ContainsRune("1yt", rune(text[0])) && !strings.HasPrefix(text, "on")
}

// FindSite reads the file that the environment names, or else the one of the installation whose programs are in bin.
// The result is usable whatever the error says.
func FindSite(getenv func(string) string, bin string) (*Site, error) {
	named := Clean(getenv(SiteFileVar))
	name := named
	if named == "" {
		name = filepath.Join(bin, "..", SiteFile)
	}
	file, err := os.Open(name)
	if err != nil {
		if named == "" && errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		s, _ := ReadSite(name, strings.NewReader(""))
		return s, err
	}
	defer file.Close()
	return ReadSite(name, file)
}

var siteComment = regexp.MustCompile(`(^|[ \t])#.*`)

// ReadSite takes lines of the form key = value. Its error names each bad one, and the rest still applies.
func ReadSite(name string, text io.Reader) (*Site, error) {
	s := &Site{File: name, Folder: "~/.local/state/hpclog", Keep: 30 * day, KeepBytes: 1 << 30, Defaults: map[string]string{}}
	var problems []error
	seen := map[string]bool{}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, SiteLineBytes)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(siteComment.ReplaceAllString(strings.TrimPrefix(lines.Text(), "\ufeff"), ""))
		key, value, hasValue := strings.Cut(line, "=")
		key, value = strings.ReplaceAll(Lower(Clean(key)), "_", "-"), Clean(value)
		var err error
		switch {
		case !hasValue && line != "":
			err = errors.New("write key = value")
		case value == "":
		case seen[key] && key != LeaveAloneKey:
			err = fmt.Errorf("%s is given twice", key)
		default:
			seen[key], err = true, s.set(key, value)
		}
		for _, problem := range flatten(err) {
			problems = append(problems, fmt.Errorf("%s:%d: %w", name, number, problem))
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		problems = append(problems, fmt.Errorf("%s: a line is longer than %d bytes", name, SiteLineBytes))
	} else if err != nil {
		problems = append(problems, err)
	}
	return s, errors.Join(problems...)
}

func (s *Site) set(key, value string) (err error) {
	switch key {
	case "folder":
		if !filepath.IsAbs(value) && !strings.HasPrefix(value, "~/") || strings.ContainsAny(value, "$%") {
			return fmt.Errorf("folder: %q must begin with / or ~/, and have no $ or %%: each user gets a folder in it", value)
		}
		s.Folder = value
	case "keep":
		keep := time.Duration(0)
		err = parseLimit(value, &keep)
		s.Keep = keep // after an error, nothing is removed
	case "keep-size":
		if s.KeepBytes = 0; !isOff(value) {
			if s.KeepBytes, err = parseBytes(value); err == nil && s.KeepBytes < 64<<10 {
				s.KeepBytes, err = 0, fmt.Errorf("%s is less than one job's logs: write a size such as 1GiB", value)
			}
		}
	case LeaveAloneKey:
		for _, pattern := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
			if _, wrong := path.Match(pattern, ""); wrong != nil || strings.ContainsAny(pattern, `"';`) {
				err = fmt.Errorf("%q is no pattern: write names with commas between them, and without quotes", pattern)
			}
			s.LeaveAlone = append(s.LeaveAlone, pattern)
		}
	case "outcomes":
		s.Outcomes = value
		_, err = ParseOutputs(value, &Origin{Dir: "/"})
		for _, item := range SplitOutputs(value) {
			if !scheme.MatchString(item) && !strings.HasPrefix(item, "/") && !strings.HasPrefix(item, "~/") {
				err = fmt.Errorf("%q is neither a sink such as journald:// nor a path that begins with / or ~/", item)
			}
		}
	default:
		return s.setDefault(key, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (s *Site) setDefault(key, value string) error {
	known := []string{"folder", "keep", "keep-size", LeaveAloneKey, "outcomes"}
	for _, v := range Variables {
		if known = append(known, v.Flag()); v.Flag() != key {
			continue
		}
		s.Defaults[v.Name] = value
		return CheckDefault(v.Name, value)
	}
	if meant := Closest(key, known); meant != "" {
		return fmt.Errorf("%q is no setting: did you mean %s?", key, meant)
	}
	return fmt.Errorf("%q is no setting (choose %s)", key, strings.Join(known, ", "))
}

// CheckDefault returns what is wrong with a site's value for a variable.
func CheckDefault(variable, value string) error {
	_, problems := compileSettings(&Origin{Env: map[string]string{variable: value}, Dir: "/"})
	if variable == SignalsVar {
		_, err := sys.ParseSignals(value)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func isOff(text string) bool {
	return slices.Contains([]string{"off", "none", "never", "0"}, strings.ToLower(text))
}

// Root returns Folder for the user of that home.
func (s *Site) Root(home string) string { return (&Origin{Home: home, Dir: "/"}).absolute(s.Folder) }

// siteOutput comes on top of the user's outputs. Its limits matter only where the user traces a lot.
func siteOutput(origin *Origin) Output {
	o := Output{OfSite: true, MaxBytes: defaultMaxBytes, MaxFiles: 2}
	_ = o.setPath(strings.ReplaceAll(origin.SiteLogs, "%", "%%")+"/run.%n.log", origin) // its placeholders are valid
	return o
}
