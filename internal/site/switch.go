package site

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
)

// SwitchPath returns the entry for LD_PRELOAD. The loader replaces $LIB, and so gives a 32-bit program an empty library of its own kind.
func SwitchPath(bin string) string {
	return filepath.Join(bin, "..", settings.SwitchFolder, "$LIB", settings.SwitchLibrary)
}

// TrySwitch starts a program with the switch. One that does not load would make every program of the site complain.
func TrySwitch(bin string) error {
	if strings.ContainsAny(bin, " \t\n:$") {
		return fmt.Errorf("LD_PRELOAD cannot hold the path %q: install hpclog where there is no space, colon or $", bin)
	}
	trial := exec.Command("/bin/sh", "-c", ":")
	trial.Env = []string{"LD_PRELOAD=" + SwitchPath(bin)}
	if out, err := trial.CombinedOutput(); err != nil || len(out) > 0 {
		return fmt.Errorf("the switch does not load; it needs the hpclog that make installs: %s", strings.TrimSpace(string(out)))
	}
	return nil
}

// Exports returns lines for a shell, which add to what it has. Literal ones add to the caller's environment.
func Exports(s *settings.Site, bin string, literal bool) string {
	var lines strings.Builder
	for _, list := range [][2]string{{"LD_PRELOAD", SwitchPath(bin)}, {"PATH", bin}} {
		name, item, before := list[0], list[1], os.Getenv(list[0])
		switch {
		case !literal:
			fmt.Fprintf(&lines, "export %s=\"${%[1]s:+$%[1]s:}\"%s\n", name, settings.ShellWords([]string{item}))
		case strings.Contains(before, "\n") || slices.Contains(filepath.SplitList(before), item) || name == "PATH" && before == "":
		default:
			fmt.Fprintf(&lines, "export %s=%s\n", name, strings.TrimPrefix(before+":"+item, ":"))
		}
	}
	if file, err := filepath.Abs(s.File); err == nil && settings.Clean(os.Getenv(settings.SiteFileVar)) != "" {
		if !literal {
			file = settings.ShellWords([]string{file})
		}
		fmt.Fprintf(&lines, "export %s=%s\n", settings.SiteFileVar, file)
	}
	return lines.String()
}
