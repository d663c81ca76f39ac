//go:build linux

package syslog_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/sinks"
	_ "github.com/hpclog/hpclog/sinks/syslog"
	. "github.com/hpclog/hpclog/tests/harness"
)

func TestRsyslogGetsTheFields(t *testing.T) {
	NeedFile(t, "/usr/sbin/rsyslogd")
	j := &Job{T: t, Dir: ShortFolder(t)}
	j.Write("conf", fmt.Sprintf(`module(load="imuxsock" SysSock.Name="%[1]s/socket")
module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="0" ListenPortFileName="%[1]s/port")
module(load="mmjsonparse")
action(type="mmjsonparse")
template(name="fields" type="string" string="%%pri-text%% %%programname%% %%$!rank%% %%$!fields!step%% %%$!msg:::json%%\n")
if $parsesuccess == "OK" then action(type="omfile" file="%[1]s/out" template="fields")`, j.Dir))
	daemon := j.Start("/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", j.Path("conf"))
	defer func() { _ = daemon.Process.Kill(); daemon.Exited() }()
	j.Eventually("rsyslog listens", func() bool { _, err := os.Stat(j.Path("socket")); return err == nil && j.Peek("port") != "" })
	for _, output := range []string{"syslog://" + j.Path("socket"), "syslog://127.0.0.1:" + j.Read("port") + "?Protocol=TCP&facility=local3"} {
		sink, err := sinks.Open(output)
		j.Must(err)
		j.Must(sink.Write([]sinks.Record{{Time: time.Now(), Level: sinks.Warn, Rank: 5, Message: "two\n<0>lines", Fields: []zap.Field{zap.Int("step", 7)}}}))
		j.Must(sink.Close())
	}
	j.Eventually("both have arrived", func() bool { return strings.Count(j.Peek("out"), "\n") >= 2 })
	j.Once(j.Read("out"), `user.warning hpclog 5 7 two\\n<0>lines\n`, `local3.warning hpclog 5 7 two\\n<0>lines\n`)
}

func TestWrongOptionIsRefused(t *testing.T) {
	for _, output := range []string{"syslog://?facility=kern", "syslog://?protocol=tcp", "syslog://127.0.0.1?protocol=tls", "syslog://?tag=a"} {
		if _, err := sinks.Open(output); !strings.Contains(fmt.Sprint(err), "choose facility=") {
			t.Errorf("%s: %v", output, err)
		}
	}
}
