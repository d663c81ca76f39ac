//go:build linux && slow

package tests

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

// collector starts a real one on loopback, which writes what it gets to received.json.
func (j *job) collector() (p *process, address string) {
	program := product(j.T, "collector", "go", "build", "-C", "tests/collector", "-o", "OUT")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	j.must(err)
	address = listener.Addr().String()
	j.must(listener.Close())
	j.write("collector.yaml", fmt.Sprintf(`{receivers: {otlp: {protocols: {http: {endpoint: %q}}}}, exporters: {file: {path: received.json}},
service: {telemetry: {metrics: {level: none}}, pipelines: {logs: {receivers: [otlp], exporters: [file]}}}}`, address))
	p = j.start(program, "--config", "collector.yaml")
	j.eventually("the collector is ready", func() bool { return strings.Contains(contents(p.err), "Everything is ready") })
	return p, address
}

func TestSlowRecordsReachTheCollector(t *testing.T) {
	j := newJob(t, "HPCLOG_TRACE=all", "SLURM_PROCID=3", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=4", "OTEL_SERVICE_NAME=melt")
	program, drain := linked(t, "lives.c"), "HPCLOG_DRAIN="+goBuild(t, "examples/otlp-drain")
	collector, address := j.collector()
	j.with(drain, "HPCLOG_OUTPUT=otlp://"+address).run(program, "count", "100000").quiet()
	j.with("HPCLOG_OUTPUT=logs/").run(goBuild(t, "examples/go-solver"), "-steps", "5").quiet()
	j.with("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+address, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip").run(hpclog(), "cat", "logs", "--format", "otlp", "-g", "step done").quiet()

	follower := j.start(hpclog(), "cat", "-f", "live.log", "--format", "otlp", "--endpoint", "http://"+address)
	j.write("live.log", logLine("live", 0, 0, "warn", "followed"))
	j.eventually("the followed record arrives", func() bool { return strings.Contains(j.read("received.json"), "followed") })
	for _, p := range []*process{follower, collector} {
		j.must(p.Process.Signal(syscall.SIGTERM))
		p.wait().exits(0)
	}

	const flatten = `.resourceLogs[] | .resource.attributes[0].value.stringValue as $service | .scopeLogs[] | .scope.name as $channel | .logRecords[]
		| [$service, $channel, .severityNumber, .body.stringValue, (.attributes[] | "\(.key)=\(.value[])")] | join(" ")`
	received := j.run("jq", "-r", flatten, "received.json").quiet().stdout
	j.times(100000, received, `melt test 9 record \d+ hpclog.rank=3 host.name=\S+ process.pid=\d+ thread.id=\d+ code.file.path=lives.c`)
	j.once(received, " record 0 ", " record 99999 ", `step done hpclog.rank=3 .* step=4 residual=\d`, "live 13 followed")

	stopped := j.with(drain, "HPCLOG_OUTPUT=otlp://"+address).run(program, "count", "100000").exits(0)
	if lost := j.parse(stopped.stderr).lost(); lost != 100000 || stopped.took > 5*time.Second {
		t.Errorf("with the collector stopped, the job took %v and lost %d records:\n%s", stopped.took, lost, clip(stopped.stderr))
	}
	j.run(hpclog(), "cat", "live.log", "--format", "otlp", "--endpoint", "http://"+address).exits(1).says("1 record lost: .*connection refused")
}
