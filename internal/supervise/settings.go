//go:build linux

package supervise

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/hpclog/hpclog/internal/config"
	"github.com/hpclog/hpclog/internal/crash"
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

	dir, _ := os.Getwd()
	_ = os.Setenv(config.WrapperVar, fmt.Sprint(os.Getpid(), " ", dir))

	if ownFolder = setting(config.RecordVar)+setting(config.HangVar) != "" && setting(config.OutputVar) == ""; ownFolder {
		_ = os.Setenv(config.OutputVar, config.DefaultFolder+"/run.%r.log,stderr?level=warn")
	}
	return ownFolder
}
