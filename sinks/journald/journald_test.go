//go:build linux

package journald_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/sinks"
	_ "github.com/hpclog/hpclog/sinks/journald"
	. "github.com/hpclog/hpclog/tests/harness"
)

// TestMain lets the test run this program beside a journald of its own.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "send" {
		os.Exit(m.Run())
	}
	sink, err := sinks.Open("journald://")
	if err == nil {
		err = sink.Write([]sinks.Record{{Time: time.Now(), Level: sinks.Warn, Channel: "solver", Rank: 5, Line: 52, Message: "two\nPRIORITY=0", Fields: []zap.Field{
			zap.Int("step", 7), zap.Int("Step", 8), zap.String("_pid", "1"), zap.String("large", strings.Repeat("x", 250_000)), zap.Bool(strings.Repeat("é", 70), true),
		}}})
	}
	fmt.Println(err)
}

func TestJournaldGetsTheFields(t *testing.T) {
	NeedFile(t, "/lib/systemd/systemd-journald")
	Need(t, "jq")
	j := NewJob(t)
	self, err := os.Executable()
	j.Must(err)
	r := j.Isolated("n", `mount -t tmpfs none /run; mount -t tmpfs none /var/log; "$1" send
		mkdir -p /run/systemd/journal /run/systemd/journald.conf.d; printf '[Journal]\nReadKMsg=no\n' >/run/systemd/journald.conf.d/test.conf
		echo 0123456789abcdef0123456789abcdef >id; mount --bind id /etc/machine-id
		/lib/systemd/systemd-journald & trap "kill $!" EXIT
		until [ -S /run/systemd/journal/socket ]; do sleep 0.02; done; "$1" send
		until journalctl -a -o json -t hpclog HPCLOG_RANK=5 | grep . >entry; do sleep 0.02; done; jq '.F_LARGE |= length' entry`, self).Exits(0)
	j.Once(r.Stdout, `^.*journald does not listen.*\n<nil>\n`, `"MESSAGE": "two\\nPRIORITY=0"`, `"PRIORITY": "4"`, `"HPCLOG_CHANNEL": "solver"`, `"CODE_LINE": "52"`,
		`"F_STEP": "7"`, `"F_STEP_": "8"`, `"F__PID": "1"`, `"F_LARGE": 250000`, `"F_{55}": "true"`)
}
