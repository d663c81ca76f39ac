//go:build linux

// Package layers makes the environment of a program under hpclog run: the
// defaults of that command, and what puts hpclog's libraries into the program.
package layers

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sys"
)

// Run describes a program that is about to start.
type Run struct {
	Environ, Command []string
	// Program is the path of the command's first word.
	Program, Dir string
	PID          int
	Stdout       *os.File
	// Installation is the folder of the hpclog that the user ran.
	Installation string
	// Launch is the name of its agent, or empty.
	Launch string
	// SiteLogs, if set, is the site's folder for this launch.
	SiteLogs string
	Loads    *elfdeps.Memory
	// Say tells the user of what will not be logged.
	Say func(text string)

	// Config is the settings that Prepare has arrived at.
	Config *settings.Config
}

// Prepare changes Environ. It returns the program's origin, and the entries that are new.
func (r *Run) Prepare() (origin *settings.Origin, changed []string) {
	before := r.Environ
	r.Environ = slices.Clone(before)
	if r.SiteLogs != "" {
		r.set(settings.SiteLogsVar, r.SiteLogs)
	}
	r.setDefaults()
	origin = settings.NewOrigin(r.Environ, r.Dir, r.PID, r.Command)
	origin.Program = r.Program
	r.Config, _ = settings.Compile(origin)
	r.addLayers(origin.Job)
	r.set(settings.LaunchVar, r.Launch)
	if r.Config.Hang > 0 { // for the layers, which do not know that HPCLOG_STOP_AFTER implies it
		r.set(settings.HangVar, cmp.Or(r.setting(settings.HangVar), r.setting(settings.StopAfterVar)))
	}
	return origin, slices.DeleteFunc(slices.Clone(r.Environ), func(entry string) bool { return slices.Contains(before, entry) })
}

func (r *Run) setDefaults() {
	// A mistake of the site's is for hpclog doctor to tell, and not for each job.
	for variable := range strings.FieldsSeq(r.get(settings.SiteGaveVar)) {
		if strings.HasPrefix(variable, "HPCLOG_") && settings.CheckDefault(variable, r.get(variable)) != nil {
			r.set(variable, map[string]string{settings.HangVar: settings.SiteHang, settings.RecordVar: settings.SiteRecord}[variable])
		}
	}
	// Report bad items here and pass on a clean list, or each process of a script would report them again.
	signals, err := sys.ParseSignals(cmp.Or(r.setting(settings.SignalsVar), "default"))
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			r.say("%s: %s", settings.SignalsVar, strings.TrimSpace(line))
		}
	}
	r.set(settings.SignalsVar, cmp.Or(strings.Join(signals, ","), "none"))
	config, _ := settings.Compile(settings.NewOrigin(r.Environ, r.Dir, r.PID, r.Command))
	needsFile := r.setting(settings.RecordVar)+r.setting(settings.HangVar)+r.setting(settings.StopAfterVar) != "" || config.WritesCapture()
	if needsFile && r.setting(settings.OutputVar) == "" && !r.isOfSite() {
		r.set(settings.OutputVar, settings.DefaultOutput)
	}
}

func (r *Run) isOfSite() bool { return r.get(settings.SiteGaveVar) != "" }

// say is silent if the user has not asked for hpclog.
func (r *Run) say(text string, arguments ...any) {
	if !r.isOfSite() {
		r.Say(fmt.Sprintf(text, arguments...))
	}
}

func (r *Run) get(variable string) string     { return settings.Lookup(r.Environ, variable) }
func (r *Run) setting(variable string) string { return settings.Clean(r.get(variable)) }

func (r *Run) set(variable, value string) {
	r.Environ = slices.DeleteFunc(r.Environ, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	r.Environ = append(r.Environ, variable+"="+value)
}

// prepend puts item at the start of a variable's colon list, unless it is in there.
func (r *Run) prepend(variable, item string) {
	if list := r.get(variable); !slices.Contains(strings.Split(list, ":"), item) {
		r.set(variable, strings.TrimSuffix(item+":"+list, ":"))
	}
}
