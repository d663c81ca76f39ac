//go:build linux

package supervise

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

func setting(name string) string { return settings.Clean(os.Getenv(name)) }

// prepareSettings fills in the defaults of hpclog run, and reports whether it chose the output.
func prepareSettings() (ownFolder bool) {
	// Report bad items here and pass on a clean list, or each process of a script would report them again.
	signals, err := sys.ParseSignals(cmp.Or(setting(settings.SignalsVar), "default"))
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			say("%s: %s", settings.SignalsVar, strings.TrimSpace(line))
		}
	}
	_ = os.Setenv(settings.SignalsVar, cmp.Or(strings.Join(signals, ","), "none"))

	dir, _ := os.Getwd()
	_ = os.Setenv(settings.WrapperVar, fmt.Sprint(os.Getpid(), " ", dir))

	if ownFolder = setting(settings.RecordVar)+setting(settings.HangVar) != "" && setting(settings.OutputVar) == ""; ownFolder {
		_ = os.Setenv(settings.OutputVar, settings.DefaultFolder+"/run.%r.log,stderr?level=warn")
	}
	return ownFolder
}
