//go:build linux

package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpclog/hpclog/internal/settings"
)

// changes gives what must change with an exclamation mark.
func changes(c *siteChecks) (text string) {
	for _, check := range c.all {
		if check.Change != "" {
			text += check.Name + map[bool]string{true: "!"}[check.Fault] + ": " + strings.Join(strings.Fields(check.Change)[:2], " ") + ";"
		}
	}
	return text
}

func TestSitesMachine(t *testing.T) {
	t.Setenv("SLURM_CONF", "")
	const systemd, logind, slurm, epilog = "run/systemd/system/a", "etc/systemd/logind.conf", "etc/slurm/slurm.conf", "Epilog=/etc/slurm/epilog.d/*\n"
	const removesIPC = "RemoveIPC!: set RemoveIPC=no;"
	for name, c := range map[string]struct {
		files          map[string]string
		settings, want string
	}{
		"nothing":                    {},
		"systemd's own default":      {files: map[string]string{systemd: ""}, want: removesIPC},
		"a build with another":       {files: map[string]string{systemd: "", logind: "#RemoveIPC=no"}},
		"RemoveIPC is off":           {files: map[string]string{systemd: "", logind: "#RemoveIPC=yes\r\n RemoveIPC = No\r\n"}},
		"a part turns it on again":   {files: map[string]string{systemd: "", logind: "RemoveIPC=no", "usr/lib/systemd/logind.conf.d/a.conf": "RemoveIPC=yes"}, want: removesIPC},
		"the journals are not there": {files: map[string]string{systemd: "", slurm: epilog + "JobContainerType=job_container/tmpfs"}, settings: "journal-dir = /run/hpclog"},
		"no epilog":                  {files: map[string]string{slurm: "#" + epilog}, want: "Slurm: add Epilog=/opt/share/hpclog/slurm-epilog;"},
		"a private /dev/shm":         {files: map[string]string{slurm: epilog + "Include more", "etc/slurm/more": "jobcontainertype = job_container/tmpfs"}, want: "Slurm!: give journal-dir;"},
		"Yama lets parents trace":    {files: map[string]string{"proc/sys/kernel/yama/ptrace_scope": "1\n"}},
		"Yama lets only root trace":  {files: map[string]string{"proc/sys/kernel/yama/ptrace_scope": "2\n"}, want: "Yama: set kernel.yama.ptrace_scope=1;"},
	} {
		checks := &siteChecks{root: t.TempDir(), bin: "/opt/bin"}
		checks.site, _ = settings.ReadSite("", strings.NewReader(c.settings))
		write := func(path, text string) {
			path = filepath.Join(checks.root, path)
			if _ = os.MkdirAll(filepath.Dir(path), 0o777); os.WriteFile(path, []byte(text), 0o666) != nil {
				t.Fatal(path)
			}
		}
		write("etc/slurm/epilog.d/50-verdict", "/opt/share/hpclog/slurm-epilog")
		for path, text := range c.files {
			write(path, text)
		}
		if checks.checkMachine(); changes(checks) != c.want {
			t.Errorf("%s: %+v", name, checks.all)
		}
	}
}

func TestFolderWithoutLocks(t *testing.T) {
	c := new(siteChecks)
	c.checkLocks(t.TempDir())
	c.judgeLocks(syscall.ENOSYS, nil)
	c.judgeLocks(syscall.ENOLCK, syscall.EPERM)
	if len(c.all) != 3 || changes(c) != "locks: mount it;locks!: mount it;" {
		t.Errorf("%+v", c.all)
	}
}
