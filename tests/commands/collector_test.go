//go:build linux && slow

package commands

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/hpclog/hpclog/tests/harness"
)

// collector starts a real one on loopback, which writes what it gets to received.json.
func collector(j *Job) (p *Process, address string) {
	program := Product(j.T, "collector", "go", "build", "-C", "tests/collector", "-trimpath", "-o", "OUT")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	j.Must(err)
	address = listener.Addr().String()
	j.Must(listener.Close())
	j.Write("collector.yaml", fmt.Sprintf(`{receivers: {otlp: {protocols: {http: {endpoint: %q}}}}, exporters: {file: {path: received.json}},
service: {telemetry: {metrics: {level: none}}, pipelines: {logs: {receivers: [otlp], exporters: [file]}}}}`, address))
	p = j.Start(program, "--config", "collector.yaml")
	j.Eventually("the collector is ready", func() bool { return strings.Contains(Contents(p.Err), "Everything is ready") })
	return p, address
}

func TestSlowRecordsReachTheCollector(t *testing.T) {
	j := NewJob(t, "HPCLOG_TRACE=all", "SLURM_PROCID=3", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=4", "OTEL_SERVICE_NAME=melt")
	program, drain := Linked(t, "lives.c"), "HPCLOG_DRAIN="+GoBuild(t, "examples/otlp-drain")
	collector, address := collector(j)
	j.With(drain, "HPCLOG_OUTPUT=otlp://"+address).Run(program, "count", "100000").Quiet()
	j.With("HPCLOG_OUTPUT=logs/").Run(GoBuild(t, "examples/go-solver"), "-steps", "5").Quiet()
	j.With("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+address, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip").Run(Hpclog(), "cat", "logs", "--format", "otlp", "-g", "step done").Quiet()

	follower := j.Start(Hpclog(), "cat", "-f", "live.log", "--format", "otlp", "--endpoint", "http://"+address)
	j.Write("live.log", LogLine("live", 0, 0, "warn", "followed"))
	j.Eventually("the followed record arrives", func() bool { return strings.Contains(j.Peek("received.json"), "followed") })
	for _, p := range []*Process{follower, collector} {
		j.Must(p.Process.Signal(syscall.SIGTERM))
		p.Wait().Exits(0)
	}

	const flatten = `.resourceLogs[] | .resource.attributes[0].value.stringValue as $service | .scopeLogs[] | .scope.name as $channel | .logRecords[]
		| [$service, $channel, .severityNumber, .body.stringValue, (.attributes[] | "\(.key)=\(.value[])")] | join(" ")`
	received := j.Run("jq", "-r", flatten, "received.json").Quiet().Stdout
	j.Times(100000, received, `melt test 9 record \d+ hpclog.rank=3 host.name=\S+ process.pid=\d+ thread.id=\d+ code.file.path=lives.c`)
	j.Once(received, " record 0 ", " record 99999 ", `step done hpclog.rank=3 .* step=4 residual=\d`, "live 13 followed")

	stopped := j.With(drain, "HPCLOG_OUTPUT=otlp://"+address).Run(program, "count", "100000").Exits(0)
	if lost := j.Parse(stopped.Stderr).Lost(); lost != 100000 || stopped.Took > 5*time.Second {
		t.Errorf("with the collector stopped, the job took %v and lost %d records:\n%s", stopped.Took, lost, Clip(stopped.Stderr))
	}
	j.Run(Hpclog(), "cat", "live.log", "--format", "otlp", "--endpoint", "http://"+address).Exits(1).Says("1 record lost: .*connection refused")
}
