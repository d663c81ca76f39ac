package settings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/sys"
)

var (
	ownDescriptor = regexp.MustCompile(`^/(?:dev|proc/self)/fd/(\d+)$`)
	placeholder   = regexp.MustCompile(`%.?`)
)

// setPath always sets a usable path, even with an error.
func (o *Output) setPath(pattern string, origin *Origin) error {
	path, err := expand(pattern, origin)
	used := placeholder.FindAllString(pattern, -1)
	perProcess := slices.Contains(used, "%r") || slices.Contains(used, "%p")
	isFolder := strings.HasSuffix(path, "/")
	path = origin.absolute(path)
	if match := ownDescriptor.FindStringSubmatch(path); match != nil {
		// /dev/fd/N means a descriptor of the logging process, but the drain is what opens the path.
		path, perProcess = fmt.Sprintf("/proc/%d/fd/%s", origin.PID, match[1]), true
	}
	if info, err := os.Stat(path); isFolder || err == nil && info.IsDir() && sys.PlantedLink(path+"/") == "" {
		path = filepath.Join(path, "hpclog.log")
	}
	planted := sys.PlantedLink(path) != "" // the output then takes another name
	// Follow a symbolic link, or rotation would rename the link and start a new file in its place.
	if info, linkErr := os.Lstat(path); linkErr == nil && info.Mode()&os.ModeSymlink != 0 && !planted {
		if target, linkErr := filepath.EvalSymlinks(path); linkErr == nil {
			path = target
		}
	}
	if info, statErr := os.Stat(path); statErr == nil && !planted && !info.Mode().IsRegular() {
		o.Path = path // a device or a pipe, which ranks can share
		return err
	}
	o.ForNode = slices.Contains(used, "%n") && !perProcess
	if o.Shared = o.ForNode && !origin.Alone; origin.Job.Launcher != "" && !perProcess && !o.Shared {
		path = WithSuffix(path, ".r"+strconv.Itoa(origin.Job.Rank))
	}
	o.Path = path
	return err
}

func (s *Origin) absolute(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && s.Home != "" {
		path = filepath.Join(s.Home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	return filepath.Clean(path)
}

// FlightSuffix sets the name of a flight log apart from that of its log.
const FlightSuffix = ".flight"

// LogOfFlight returns the log beside which a flight log stands, or else the path itself.
func LogOfFlight(path string) (log string, isFlight bool) {
	extension := filepath.Ext(path)
	if extension == FlightSuffix {
		extension = ""
	}
	if stem, isFlight := strings.CutSuffix(path, FlightSuffix+extension); isFlight {
		return stem + extension, true
	}
	return path, false
}

// WithSuffix puts suffix before the extension of path.
func WithSuffix(path, suffix string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + suffix + extension
}

func expand(pattern string, origin *Origin) (expanded string, err error) {
	// A job id or host name must not be able to lead the path into another folder.
	asName := func(text string) string { return strings.ReplaceAll(strings.ReplaceAll(text, "/", "_"), "..", "__") }
	expanded = placeholder.ReplaceAllStringFunc(pattern, func(found string) string {
		switch found {
		case "%r":
			return strconv.Itoa(origin.Job.Rank)
		case "%p":
			return strconv.Itoa(origin.PID)
		case "%h", "%n":
			return asName(origin.Host)
		case "%j":
			return asName(cmp.Or(origin.Job.ID, "nojob"))
		case "%%":
			return "%"
		}
		err = fmt.Errorf("unknown placeholder %q, left as it is (choose %%n, %%r, %%h, %%p, %%j or %%%%)", found)
		return found
	})
	return expanded, err
}

// SharesAFile reports whether an output is a file for the whole node.
func (c *Config) SharesAFile() bool {
	return slices.ContainsFunc(c.Outputs, func(o Output) bool { return o.Shared })
}
