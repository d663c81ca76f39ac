//go:build linux

package commands

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// tellsParent prints the name of a rank's parent, which is hpclog if the rank is wrapped.
const tellsParent = `cat /proc/$PPID/comm`

func wantParent(j *Job, name string, words ...string) {
	j.Helper()
	j.Equal(fmt.Sprint("the parent of ", words), strings.Fields(j.Run(j.AsRank(words...)...).Quiet().Stdout), []string{name})
}

// program32 is dynamic, and needs no 32-bit compiler libraries.
func program32(j *Job) string {
	NeedFile(j.T, "/lib/ld-linux.so.2")
	j.Write("p32.c", `void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(32)); }`)
	j.Shell("cc -m32 -nostdlib -pie -o p32 p32.c").Quiet()
	return j.Path("p32")
}

func TestOtherProgramsNoticeNothingOfTheSwitch(t *testing.T) {
	Need(t, "clang", "python3", "ssh")
	j := NewJob(t, "SLURM_PROCID=0", "SLURM_JOB_ID=7", "PMI_RANK=0", "ASAN_OPTIONS=detect_leaks=0")
	site := j.UnderSwitch()
	j.Write("p.c", "#include <stdio.h>\nint main(int n, char **w) { printf(\"%s %d\\n\", w[0], n); return 3; }")
	j.Write("own_options.c", `const char *__asan_default_options(void) { return "abort_on_error=1"; }`)
	site.Shell(`cc p.c -o plain && cc -static p.c -o static && cc -fsanitize=address p.c own_options.c -rdynamic -o asan && cc -fsanitize=undefined p.c -o ubsan &&
		clang -fsanitize=address p.c -o clang_asan && cp plain setuid && chmod u+s setuid && { chown 1 setuid && chmod u+s setuid || true; } 2>/dev/null`).Quiet()
	for _, command := range [][]string{
		{"./plain", "a"}, {"./static"}, {"./asan"}, {"./ubsan"}, {"./clang_asan"}, {"./setuid"}, {program32(j)}, {"python3", "-c", "print(7)"},
		{"sh", "-c", "ls /proc/self/fd /proc/self/task | wc -l; exit 4"}, {"/lib64/ld-linux-x86-64.so.2", "./plain"}, {"ssh", "-GT", "localhost"},
	} {
		bare, switched := j.Run(command...), site.Run(command...)
		if bare.Status != switched.Status || bare.Stdout != switched.Stdout || switched.Stderr != "" {
			t.Errorf("%v: %#x %q %q, and bare %#x %q", command, switched.Status, switched.Stdout, switched.Stderr, bare.Status, bare.Stdout)
		}
	}
	// These cannot be wrapped as ranks either, and nor may their children be.
	site.Run(site.AsRank("./static")...).Exits(3)
	j.Never(site.Run(site.AsRank(program32(j))...).Exits(32).Stderr, ".")
	j.Equal("files", site.SiteFiles(), nil)

	j.Never(site.Run(site.AsRank("sh", "-c", "./p32; ./asan; true")...).Exits(0).Stderr, ".")
	site.Run(site.AsRank("./asan")...).Exits(3).Says("hpclog: The job failed")
}

func TestRankStartsAsItWouldBare(t *testing.T) {
	j := NewJob(t).UnderSwitch()
	j.Write("early.c", "#include <unistd.h>\n__attribute__((constructor)) static void early(void) { if (write(1, \"early\\n\", 6)) return; }")
	j.Write("p.c", "#include <stdio.h>\nint main(int n, char **w) { while (n--) printf(\"<%s>\", *w++); }")
	j.Shell(`cc -shared -fPIC early.c -o early.so && cc p.c -Wl,--no-as-needed ./early.so -o p`).Quiet()
	j.Write("script", "#!/usr/bin/env sh\necho \"$0\" \"$@\"; cat /proc/$PPID/comm")
	j.Write("bare_script", "echo $0; "+tellsParent)
	for want, command := range map[string][]string{
		"early\n<-login><a b><><--trace>": {"-a", "-login", "./p", "a b", "", "--trace"},
		"./script ./script x\nhpclog\n":   {"./script", "./script", "x"},
		"./bare_script\nhpclog\n":         {"./bare_script"},
	} {
		j.Equal("the output", []string{j.Run(j.AsRank(command...)...).Quiet().Stdout}, []string{want})
	}
	j.Once(j.Run(Hpclog(), "jobs").Quiet().Stdout, `succeeded .* \./script \./script x\n`)
}

func TestOnlyTheTasksOfSlurmAreRanks(t *testing.T) {
	j := NewJob(t, "SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURM_TASK_PID=1").UnderSwitch()
	j.Shell(`cp "$1" slurmstepd`, j.AsRank()...).Quiet()
	j.Write("task", "#!/bin/sh\n"+tellsParent)
	j.Write("slurm_script", j.Read("task"))
	const start = `export SLURM_TASK_PID=$$; exec `
	for script, parent := range map[string]string{
		start + "./task": "hpclog", "exec ./task": "slurmstepd", start + "./slurm_script": "slurmstepd", start + "./task #[8.batch]": "slurmstepd",
		"export SLURM_PTY_PORT=9; " + start + "./task": "hpclog", "export SLURM_PTY_PORT=9; " + start + "./task 2>/dev/null": "slurmstepd",
	} {
		j.Equal(script, strings.Fields(j.Run("./slurmstepd", "sh", "-c", script).Quiet().Stdout), []string{parent})
	}
}

func TestUserAndSiteCanKeepARankBare(t *testing.T) {
	j := NewJob(t).UnderSwitch("\ufeff Leave_Alone = gaussian, *.exe # licensed\r", "", "leave-alone="+"/*/deep/*")
	for _, name := range []string{"a.exe", "deep/b", "licensed", "exe"} {
		j.Write(name, "#!/bin/sh\nexec sh -c '"+tellsParent+"; echo $HPCLOG_HANG >hang'")
	}
	for program, parent := range map[string]string{"./a.exe": "mpiexec", j.Path("deep/b"): "mpiexec", "./licensed": "hpclog", "./exe": "hpclog"} {
		wantParent(j, parent, program)
		j.Equal("its setting", strings.Fields(j.Read("hang")), map[string][]string{"hpclog": {"5m"}}[parent])
	}
	// The C and the Go must agree on each value.
	for value, parent := range map[string]string{"off": "mpiexec", " 'OFF' ": "mpiexec", "0": "mpiexec", "no": "mpiexec", "": "hpclog", " On": "hpclog", "1": "hpclog", "Yes": "hpclog", "true": "hpclog", "false": "mpiexec"} {
		user := j.With("HPCLOG_SITE=" + value)
		wantParent(user, parent, "./exe")
		j.Once(user.Run(Hpclog(), "doctor").Stdout, map[string]string{"hpclog": "switch +on", "mpiexec": "switch +off"}[parent])
	}
}

func TestUsersOwnRunAndSettingsWin(t *testing.T) {
	j := NewJob(t).UnderSwitch("hang = 7m", "record-size = 64KiB")
	const settings = `echo $HPCLOG_HANG $HPCLOG_RECORD $HPCLOG_RECORD_SIZE`
	const waiters = `p=$PPID; while [ $p -gt 1 ]; do grep -x hpclog /proc/$p/comm; p=$(ps -o ppid= $p | tr -d ' '); done; ` + settings
	j.Write("rank.sh", "#!/bin/sh\nexec hpclog run --hang 1m sh -c '"+strings.ReplaceAll(waiters, "'", `"`)+"'")
	for _, command := range [][]string{{"./rank.sh"}, {"sh", "rank.sh"}, {"nice", "hpclog", "run", "--hang", "1m", "sh", "-c", waiters}, {"hpclog", "run", "--hang", "1m", "sh", "-c", waiters}} {
		j.Equal(fmt.Sprint(command), strings.Fields(j.Run(j.AsRank(command...)...).Quiet().Stdout), []string{"hpclog", "1m"})
	}
	j.Equal("around the launcher", strings.Fields(j.Run(append([]string{Hpclog(), "run"}, j.AsRank("sh", "-c", waiters)...)...).Quiet().Stdout), []string{"hpclog"})
	j.Equal("the site's files", j.SiteFiles(), nil)
	j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, "Run 4 of 4")

	j.Write("outer.sh", "#!/bin/sh\n./rank.sh")
	j.Equal("behind a further script", strings.Fields(j.Run(j.AsRank("./outer.sh")...).Quiet().Stdout), []string{"hpclog", "hpclog", "1m"})
	j.Equal("the defaults", strings.Fields(j.With("HPCLOG_HANG=2m").Run(j.AsRank("sh", "-c", settings)...).Quiet().Stdout), []string{"2m", "all", "64KiB"})
	j.Once(j.Run(Hpclog(), "why").Quiet().Stdout, `Run 2 of 2: sh -c .*HPCLOG_HANG`)
}

func TestProgramThatLogsWritesWhereItWouldBare(t *testing.T) {
	EachLanguage(t, "lives.c", func(t *testing.T, program string) {
		j := NewJob(t)
		site := j.UnderSwitch()
		for _, env := range [][]string{nil, {"HPCLOG_TRACE=test"}, {"HPCLOG_TRACE=test", "HPCLOG_OUTPUT=stderr,own.%p.log"}} {
			for _, words := range [][]string{{program, "count", "3"}, {program, "count", "0"}} {
				bare, switched := j.With(env...).Run(j.AsRank(words...)...), site.With(env...).Run(j.AsRank(words...)...).Exits(0)
				lines := func(r Result) []string {
					return []string{fmt.Sprint(strings.Count(r.Stdout, "\n"), strings.Count(r.Stderr, "\n"))}
				}
				j.Equal(fmt.Sprint("lines with ", env, words, switched.Stdout, switched.Stderr), lines(switched), lines(bare))
			}
		}
		j.Times(6, site.Run(Hpclog(), "jobs").Quiet().Stdout, " count ")
	})
}

func TestLogsArePrivateAndNotWrittenIntoAnothersFolder(t *testing.T) {
	j := NewJob(t).UnderSwitch()
	own := j.Path(fmt.Sprint("site/", os.Getuid()))
	for _, plant := range []string{`mkdir elsewhere; chmod 700 elsewhere; ln -s ../elsewhere "$1"`, `rm "$1"; mkdir -m 755 "$1"`} {
		j.Shell(plant, own).Quiet()
		j.Never(j.Run(j.AsRank("false")...).Exits(1).Stderr, ".")
		j.Equal("files", strings.Fields(j.Shell(`find elsewhere site -type f`).Stdout), nil)
		j.Once(j.Run(Hpclog(), "doctor").Exits(1).Stdout, `(?m)^  folder: .* is not a folder that only user \d+ may use`)
	}
	j.Must(os.Remove(own))
	j.Shell(`umask 0; "$@"`, j.AsRank("false")...).Says("hpclog: The job failed")
	j.Once(j.Shell(`stat -c %a "$1"`, own).Stdout, "^700\n")
}

func TestSiteEnvRefusesWrongSettings(t *testing.T) {
	j := NewJob(t).UnderSwitch()
	j.Once(j.With("SLURM_SCRIPT_CONTEXT=prolog_task", "LD_PRELOAD=libm.so.6").Run(Hpclog(), "site", "env").Quiet().Stdout,
		`(?m)^export LD_PRELOAD=libm.so.6:/\S+/lib/hpclog/\$LIB/hpclog-site.so$`)
	j.Write("site.conf", "kep = 3d\nhang = soon\n")
	r := j.Run(Hpclog(), "site", "env").Exits(1).Says(`site.conf:1: "kep" is no setting: did you mean keep\?`, `site.conf:2: .*"soon" is not a duration`)
	j.Never(r.Stdout, ".")
	j.Write("site.conf", "hang = 10\nstop-after = 1\nbuffer = big\n")
	j.Once(j.Run(j.AsRank("sh", "-c", "echo $HPCLOG_HANG")...).Quiet().Stdout, "^5m\n$")
}

func TestRecordsAndOutcomesReachSyslog(t *testing.T) {
	j, socket := NewJob(t), ShortFolder(t)+"/log"
	daemon, err := net.ListenPacket("unixgram", socket)
	j.Must(err)
	defer daemon.Close()
	j = j.UnderSwitch("outcomes = syslog://"+socket, "output = syslog://"+socket+"?level=error")
	j.Run(j.AsRank("false")...).Exits(1)
	j.Must(daemon.SetDeadline(time.Now().Add(HangsAfter)))
	for _, want := range []string{`^<11>.*"kind":"crash"`, `^<12>.*"kind":"outcome".*"command":"false","outcome":"failed","cause":"exit"`} {
		message := make([]byte, 4096)
		length, _, err := daemon.ReadFrom(message)
		j.Must(err)
		j.Once(string(message[:length]), want)
	}
}

func TestChrootThatCannotSeeTheSwitchIsSpared(t *testing.T) {
	j := NewJob(t).UnderSwitch()
	const root = `mkdir -p root/usr; mount --rbind /usr root/usr; for d in bin lib lib64; do ln -sfn usr/$d root/$d; done; `
	j.Once(j.Isolated("", root+`LD_PRELOAD=libm.so.6:$LD_PRELOAD:libdl.so.2 chroot root sh -c 'echo $LD_PRELOAD'`).Quiet().Stdout, "^libm.so.6:libdl.so.2\n")
	j.Once(j.Isolated("", root+`"$@" chroot root sh -c 'echo "<$LD_PRELOAD>"'`, j.AsRank()...).Quiet().Stdout, "^<>\n")
}
