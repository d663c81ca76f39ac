//go:build linux

package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/sink"
	"github.com/hpclog/hpclog/internal/site"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/sinks"
)

// Check is one thing that a site's switch depends on.
type Check struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Change is what the administrator should do, or empty. Without Fault, hpclog works all the same.
	Change string `json:"change,omitempty"`
	Fault  bool   `json:"fault"`
}

// siteChecks reads the machine's settings below root, which is / but for tests.
type siteChecks struct {
	root, bin string
	site      *settings.Site
	all       []Check
}

func (c *siteChecks) well(name, state string) { c.all = append(c.all, Check{Name: name, State: state}) }

func (c *siteChecks) advise(name, state, change string) {
	c.all = append(c.all, Check{name, state, change, false})
}

func (c *siteChecks) fault(name, state, change string) {
	c.all = append(c.all, Check{name, state, change, true})
}

func isSwitchedOn() bool {
	return strings.Contains(os.Getenv("LD_PRELOAD"), "/"+settings.SwitchLibrary)
}

// checkSite does nothing unless it is asked to, or there is a sign of a site.
func (s *Setup) checkSite(bin string, asked bool) {
	found, err := settings.FindSite(os.Getenv, bin)
	_, absent := os.Stat(found.File)
	if !asked && absent != nil && err == nil && !isSwitchedOn() {
		return
	}
	s.note("", err)
	c := &siteChecks{root: "/", bin: bin, site: found}
	if absent == nil {
		c.well("settings", found.File)
	} else {
		c.well("settings", "the defaults, since there is no "+found.File)
	}
	c.checkSwitch()
	c.checkFolder()
	c.checkOutcomes()
	c.checkMachine()
	s.Site = c.all
	for _, check := range c.all {
		if check.Fault {
			s.Problems = append(s.Problems, fmt.Sprintf("%s: %s: %s", check.Name, check.State, check.Change))
		}
	}
}

func (c *siteChecks) checkMachine() {
	c.checkRemoveIPC()
	c.checkSlurm()
	c.checkYama()
}

func (c *siteChecks) checkSwitch() {
	switch err := site.TrySwitch(c.bin); {
	case err != nil:
		c.fault("switch", err.Error(), "run make install for a path that all nodes have")
	case !isSwitchedOn():
		c.well("switch", "loads, and is off in this shell")
	case settings.OptsOut(os.Getenv(settings.SiteVar)):
		c.well("switch", "off in this shell, by "+settings.SiteVar)
	default:
		c.well("switch", "on in this shell")
	}
}

func (c *siteChecks) checkFolder() {
	root := c.site.Root(os.Getenv("HOME"))
	info, err := os.Stat(root)
	inHomes := strings.HasPrefix(c.site.Folder, "~/")
	switch user := folders.OfUser(root); {
	case !inHomes && (err != nil || info.Mode()&0o003 != 0o003 && !exists(user) || info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0):
		c.fault("folder", root+" is missing, or users cannot safely make their folders in it", "install -d -m 1777 "+settings.ShellWords([]string{root}))
		return
	case exists(user) && folders.CheckPrivate(user) != nil:
		c.fault("folder", folders.CheckPrivate(user).Error()+", so that user's jobs get no logs", "remove it, or give it to that user with mode 700")
		return
	case checkWritable(user) != nil:
		c.fault("folder", checkWritable(user).Error(), "make room, or name another folder")
		return
	}
	for !exists(root) {
		root = filepath.Dir(root)
	}
	if sink.IsOnSharedFileSystem(root) {
		c.well("folder", c.site.Folder)
	} else {
		c.advise("folder", c.site.Folder+", which is on this node's own disk", "unless the other nodes mount it, name a shared one: a verdict needs the logs of all")
	}
	c.checkLocks(root)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// checkLocks tries what a writer of logs does: flock, and a link in its place.
func (c *siteChecks) checkLocks(folder string) {
	trial, err := os.CreateTemp(folder, ".hpclog-doctor")
	if err != nil {
		return
	}
	defer os.Remove(trial.Name())
	defer trial.Close()
	lockErr, linkErr := unix.Flock(int(trial.Fd()), unix.LOCK_EX|unix.LOCK_NB), os.Symlink("trial", trial.Name()+".link")
	_ = os.Remove(trial.Name() + ".link")
	c.judgeLocks(lockErr, linkErr)
}

func (c *siteChecks) judgeLocks(lockErr, linkErr error) {
	const change = "mount it with locks (Lustre: flock or localflock; NFS: without nolock)"
	switch {
	case lockErr != nil && linkErr != nil:
		c.fault("locks", fmt.Sprintf("the folder has neither flock (%v) nor links, so two writers may mix their logs", lockErr), change)
	case lockErr != nil:
		c.advise("locks", fmt.Sprintf("the folder has no flock (%v), so a killed job may count as running for 150 s", lockErr), change)
	default:
		c.well("locks", "flock works")
	}
}

// checkOutcomes opens only sinks, since to open a file would make it.
func (c *siteChecks) checkOutcomes() {
	for _, output := range settings.SplitOutputs(c.site.Outcomes) {
		if !strings.Contains(output, "://") {
			c.advise("outcomes", output, "the job's user writes it, so prefer journald:// or syslog://")
		} else if opened, err := sinks.Open(output); err != nil {
			c.fault("outcomes", err.Error(), "start its service, or correct outcomes in "+c.site.File)
		} else {
			_ = opened.Close()
			c.well("outcomes", output)
		}
	}
}

func (c *siteChecks) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(c.root, path))
	return string(text)
}

// journalsAreIn reports whether the site leaves its journals below one of these folders.
func (c *siteChecks) journalsAreIn(places ...string) bool {
	folder := cmp.Or(c.site.Defaults[settings.JournalDirVar], settings.FirstJournalFolder)
	return slices.ContainsFunc(places, func(place string) bool { return strings.HasPrefix(folder+"/", place+"/") })
}

const otherJournalFolder = "give journal-dir a tmpfs of mode 1777 elsewhere, such as /run/hpclog"

// The file that comes with systemd shows its built-in default behind a #.
var removeIPC = regexp.MustCompile(`(?im)^\s*(#?)RemoveIPC\s*=\s*(\w+)`)

func (c *siteChecks) checkRemoveIPC() {
	if !exists(filepath.Join(c.root, "/run/systemd/system")) {
		c.well("RemoveIPC", "systemd does not run")
		return
	}
	// Parts apply in the order of their names, and one in a later folder replaces its namesake.
	parts := map[string]string{}
	for _, folder := range []string{"/usr/lib", "/usr/local/lib", "/run", "/etc"} {
		parts[""] = cmp.Or(c.read(folder+"/systemd/logind.conf"), parts[""])
		paths, _ := filepath.Glob(filepath.Join(c.root, folder, "systemd/logind.conf.d/*.conf"))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			parts[filepath.Base(path)] = string(text)
		}
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		for _, match := range removeIPC.FindAllStringSubmatch(parts[name], -1) {
			if match[1] == "" || name == "" {
				values[match[1]] = strings.ToLower(match[2])
			}
		}
	}
	if isOff := slices.Contains([]string{"no", "false", "off", "0"}, cmp.Or(values[""], values["#"])); isOff || !c.journalsAreIn("/dev/shm") {
		c.well("RemoveIPC", "leaves the journals alone")
	} else {
		c.fault("RemoveIPC", "when a user logs out of a node, logind removes the journals of that user's jobs there", "set RemoveIPC=no in /etc/systemd/logind.conf, or "+otherJournalFolder)
	}
}

var slurmSetting = regexp.MustCompile(`(?im)^\s*(\w+)\s*[= ]\s*([^#\s]*)`)

// readSlurm adds the values of a file and of those that it includes, by their keys in lower case.
func (c *siteChecks) readSlurm(path string, values map[string][]string, depth int) {
	for _, match := range slurmSetting.FindAllStringSubmatch(c.read(path), -1) {
		key, value := strings.ToLower(match[1]), match[2]
		if values[key] = append(values[key], value); key == "include" && depth < 4 {
			if !filepath.IsAbs(value) {
				value = filepath.Join(filepath.Dir(path), value)
			}
			c.readSlurm(value, values, depth+1)
		}
	}
}

func (c *siteChecks) checkSlurm() {
	paths, values := []string{os.Getenv("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"}, map[string][]string{}
	at := slices.IndexFunc(paths, func(path string) bool { return c.read(path) != "" })
	if at < 0 {
		c.well("Slurm", "no slurm.conf is here")
		return
	}
	c.readSlurm(paths[at], values, 0)
	isOurs := func(pattern string) bool {
		scripts, _ := filepath.Glob(filepath.Join(c.root, pattern))
		return slices.ContainsFunc(scripts, func(script string) bool {
			text, _ := os.ReadFile(script)
			return strings.Contains(string(text), "slurm-epilog") || strings.Contains(string(text), "site epilog")
		})
	}
	if slices.ContainsFunc(values["epilog"], isOurs) {
		c.well("Slurm", "the epilog is set")
	} else {
		c.advise("Slurm", "no epilog of "+paths[at]+" runs hpclog's, so a killed step leaves its journals and may get no verdict",
			"add Epilog="+filepath.Join(c.bin, "../share/hpclog/slurm-epilog"))
	}
	private := strings.ToLower(strings.Join(slices.Concat(values["jobcontainertype"], values["namespacetype"]), " "))
	if (strings.Contains(private, "tmpfs") || strings.Contains(private, "linux")) && c.journalsAreIn("/dev/shm", "/tmp") {
		c.fault("Slurm", "with "+private+", the epilog cannot see a job's /dev/shm and /tmp, and a killed step loses its last records", otherJournalFolder)
	}
}

func (c *siteChecks) checkYama() {
	if scope := strings.TrimSpace(c.read("/proc/sys/kernel/yama/ptrace_scope")); scope == "2" || scope == "3" {
		c.advise("Yama", "ptrace_scope is "+scope+", so a hang gets no stacks", "set kernel.yama.ptrace_scope=1 on the compute nodes")
	} else {
		c.well("Yama", "allows stacks")
	}
}
