//go:build linux

package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

func wantModes(j *Job, pattern string, want os.FileMode) {
	j.Helper()
	paths, _ := filepath.Glob(j.Path(pattern))
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			j.Errorf("%s has the mode %v (%v), want %v", path, info.Mode(), err, want)
		}
	}
	if len(paths) == 0 {
		j.Errorf("there is no %s", pattern)
	}
}

func TestFilesAreNoMoreOpenThanTheirLog(t *testing.T) {
	j := NewJob(t, "HPCLOG_RECORD=all")
	const script = `umask 022; rm -rf logs; mkdir logs; touch logs/run.log logs/run.flight.log report.html; chmod 644 report.html; chmod $2 logs/run.log
		HPCLOG_OUTPUT=logs/run.log "$1" count_and_kill 10
		until grep -q _kind=end logs/run.log; do sleep 0.01; done
		HPCLOG_TRACE=all HPCLOG_OUTPUT='logs/run.log?max_size=10KB&compress=true' "$1" count 1000
		hpclog report logs -o report.html`
	for mode, derived := range map[os.FileMode]os.FileMode{0o600: 0o600, 0o640: 0o640, 0o664: 0o644} {
		j.Shell(script, Linked(t, "lives.c"), fmt.Sprintf("%o", mode)).Exits(0)
		wantModes(j, "logs/run.log", mode)
		wantModes(j, "logs/run-*.gz", mode)
		wantModes(j, "logs/run.flight.log", derived)
		wantModes(j, "report.html", derived)
	}
}

func TestOutputOfAPrivateFileStaysPrivate(t *testing.T) {
	j := NewJob(t)
	const script = `umask 022; rm -rf hpclog-logs; touch out; chmod $1 out; hpclog run $2 -- sh -c 'echo my "result"; exit 1' >out 2>&1; grep -l 'my result' hpclog-logs/*`
	for _, flag := range []string{"--hang=5m", "--capture"} {
		for _, mode := range []os.FileMode{0o600, 0o644} {
			wantModes(j, strings.TrimSpace(j.Shell(script, fmt.Sprintf("%o", mode), flag).Exits(0).Stdout), mode)
		}
	}
}

func TestSecretsReachNoLogAndNoPage(t *testing.T) {
	j := NewJob(t, "HF_TOKEN=hush-variable", "DATABASE=postgres://me:hush-url@db/x")
	const script = `echo "$@"; env; set -x; API_KEY=hush-inside; "$0" count_and_kill 1 "$3" "$HF_TOKEN"`
	j.Run(Hpclog(), "run", "--record", "all", "--output", "logs/,logs/run.jsonl,nowhere://me:hush-output@bad host", "--",
		"sh", "-c", script, Linked(t, "lives.c"), "--password=hush-flag", "--token", "hush-word", "--max-tokens", "4096")
	j.Run(Hpclog(), "report", "logs").Exits(0)
	text := j.Shell("cat logs/* hpclog-report.html; hpclog why logs").Stdout
	j.Never(text, "hush-")
	for _, kept := range []string{"--password=*** --token *** --max-tokens 4096", "HF_TOKEN=***", "postgres://me:***@db/x"} {
		if !strings.Contains(text, kept) {
			t.Errorf("the logs lack %q", kept)
		}
	}
}

func TestAnotherUsersLinkIsNotFollowed(t *testing.T) {
	NeedRoot(t)
	j := NewJob(t, "HPCLOG_TRACE=test", "HPCLOG_RECORD=all")
	j.Write("home/precious", "precious\n")
	j.Shell(`mkdir -m 777 shared && cd shared && ln -s ../home/precious run.log && ln -s ../home/new run.flight.log && ln -s /dev/null null.log &&
		ln -s ../home folder && ln -s ../home/precious report.html && chown -h 65534 * && ln -s run.log mine.log && ln -s ../own.log own.log`).Quiet()
	for _, name := range []string{"run", "null", "mine", "own"} {
		j.With("HPCLOG_OUTPUT=shared/"+name+".log").Run(Hpclog(), "run", "sh", "-c", `"$0" count 3; echo words; exit 1`, Linked(t, "lives.c"))
		j.Once(j.Shell("cat $(find . -type f -name '"+name+"*log')").Stdout, "record 2\n", `\] words`)
	}
	j.With("HPCLOG_OUTPUT=shared/folder/run.log").Run(Linked(t, "lives.c"), "count", "3").Says("folder is a link that another user", "record 2")
	j.Run(Hpclog(), "report", "own.log", "-o", "shared/report.html").Exits(1)
	j.Once(j.Shell("ls home; cat home/*").Stdout, "^precious\nprecious\n$")
}

// Two mounts of one folder are as two nodes with Lustre's localflock: each has locks of its own.
func TestJobsOnTwoNodesDoNotShareAFile(t *testing.T) {
	NeedRoot(t)
	Need(t, "bindfs")
	NeedFile(t, "/dev/fuse")
	j := NewJob(t, "HPCLOG_TRACE=test")
	const script = `mkdir logs a b && bindfs logs a && bindfs logs b && trap 'umount -l a b' EXIT && mkfifo go && exec 3<>go
		HPCLOG_OUTPUT=a/run.hlog "$1" two_halves 40000 <&3 >first &
		until grep -qs paused first; do sleep 0.01; done
		HPCLOG_OUTPUT=b/run.hlog "$1" count 40000; echo >&3; wait
		until [ -z "$(ls "$HPCLOG_JOURNAL_DIR")" ]; do sleep 0.01; done; ls -A logs`
	names := strings.Fields(j.Run("unshare", "-m", "sh", "-c", script, "sh", Linked(t, "lives.c")).Quiet().Stdout)
	if len(names) != 2 {
		t.Fatalf("the files are %q", names)
	}
	for _, name := range names {
		j.Counts(j.ReadLog("logs/"+name), "record", 40000)
	}
}
