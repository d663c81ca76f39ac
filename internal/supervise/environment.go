//go:build linux

package supervise

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/crash"
	"github.com/hpclog/hpclog/internal/event"
)

const (
	defaultFolder = "hpclog-logs"
	// wrappedVariable tells the auditor of the wrapped process and its stdout.
	wrappedVariable = "_HPCLOG_RUN="
)

func setting(name string) string { return config.Clean(os.Getenv(name)) }

// prepareSettings fills in the defaults of hpclog run, and reports whether it chose the output.
func prepareSettings() (ownFolder bool) {
	// Each process of a script would report a bad item again.
	signals, err := crash.ParseSignals(cmp.Or(setting(config.SignalsVar), "default"))
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			say("%s: %s", config.SignalsVar, strings.TrimSpace(line))
		}
	}
	_ = os.Setenv(config.SignalsVar, cmp.Or(strings.Join(signals, ","), "none"))

	if ownFolder = setting(config.RecordVar) != "" && setting(config.OutputVar) == ""; ownFolder {
		_ = os.Setenv(config.OutputVar, defaultFolder+"/run.%r.log,stderr?level=warn")
	}
	return ownFolder
}

// withLayers makes the dynamic loader put hpclog into the program.
func withLayers(environ []string, source *config.Source) []string {
	if settings, _ := config.Compile(source); settings.Kept("unified") <= event.Debug {
		environ = load(environ, "LD_AUDIT", "libhpclog-audit.so", "library loads")
		// With an auditor, the loader sizes thread-local storage before it has seen the libraries.
		environ = prepend(environ, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192")
		var stdout unix.Stat_t
		_ = unix.Fstat(unix.Stdout, &stdout)
		environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, wrappedVariable) })
		environ = append(environ, fmt.Sprint(wrappedVariable, source.PID, " ", stdout.Ino))
	}
	if setting(config.SignalsVar) != "none" {
		environ = load(environ, "LD_PRELOAD", "libhpclog-preload.so", "crash reports")
		// AddressSanitizer otherwise refuses to start unless it is the first library.
		environ = prepend(environ, "ASAN_OPTIONS", "verify_asan_link_order=0")
	}
	return environ
}

func load(environ []string, variable, library, purpose string) []string {
	self, _ := os.Executable()
	folder := filepath.Join(filepath.Dir(self), "..", "lib")
	path := filepath.Join(folder, library)
	if _, err := os.Stat(path); err != nil {
		say("no %s for a program that is not linked to hpclog: %s is missing (make install provides it)", purpose, path)
		return environ
	}
	if strings.Contains(path, " ") { // the loader splits its list there too
		return prepend(prepend(environ, "LD_LIBRARY_PATH", folder), variable, library)
	}
	return prepend(environ, variable, path)
}

// prepend puts item at the start of a variable's colon list, unless it is in there.
func prepend(environ []string, variable, item string) []string {
	at := slices.IndexFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	if at < 0 {
		return append(environ, variable+"="+item)
	}
	if list := environ[at][len(variable)+1:]; !slices.Contains(strings.Split(list, ":"), item) {
		environ[at] = strings.TrimSuffix(variable+"="+item+":"+list, ":")
	}
	return environ
}
