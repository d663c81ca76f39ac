package command

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site"
	"github.com/hpclog/hpclog/internal/site/folders"
)

// installation returns the folder that this program is in.
func installation() string {
	self, _ := os.Executable()
	return filepath.Dir(self)
}

func findSite() (*settings.Site, error) { return settings.FindSite(os.Getenv, installation()) }

// findLogs says in the input which logs are meant. It returns the job if that is one under a site's switch, which may have no logs left.
// Without paths, the newer wins of the user's last job there and of the default folder.
func findLogs(command *cobra.Command, paths []string, in *store.Input) (found *site.Found) {
	in.Paths, in.Run = paths, strings.TrimSpace(in.Run)
	switch len(paths) {
	case 0:
		in.Paths = []string{settings.DefaultFolder}
		s, _ := findSite() // hpclog doctor tells of mistakes
		if user := folders.OfUser(s.Root(os.Getenv("HOME"))); folders.CheckPrivate(user) == nil {
			found = site.Find(command.Context(), user, in.Run)
			if last := site.Find(command.Context(), user, ""); found != nil && !found.ByID && last.Changed.Before(lastChange(settings.DefaultFolder)) {
				found = nil
			}
		}
	case 1:
		if found = site.At(paths[0]); found != nil {
			found.Part = in.Run
		}
	}
	if found != nil {
		in.Paths, in.Run, in.Apart = found.Logs(), found.Part, true
		if found.IsOver() {
			in.State = store.Over
		}
	}
	return found
}

// lastChange returns the zero time for a folder that is not there.
func lastChange(folder string) (last time.Time) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
