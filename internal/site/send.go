package site

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/sinks"
)

// send gives the site's outputs one record of how a job has ended.
func (c *Clerk) send(j *Job) (err error) {
	host, _ := os.Hostname()
	r := sinks.Record{
		Time: time.Now(), Level: sinks.Info, Channel: record.OwnChannel, Kind: record.KindOutcome.Name(), Host: host, PID: os.Getpid(), Thread: os.Getpid(),
		File: record.OwnFile, Message: strings.TrimSuffix(fmt.Sprintf("job %s: %s: %s", j.Name(), j.Outcome, j.Summary), ": "),
		Fields: []zap.Field{
			zap.String("job", j.Name()), zap.Int("user", j.User), zap.String("command", j.Command), zap.String("outcome", string(j.Outcome)), zap.String("cause", j.Cause),
			zap.String("suspect_nodes", strings.Join(j.Suspects, ",")), zap.Int("nodes", len(j.Nodes)), zap.Int("ranks", j.Ranks),
			zap.String("began", j.Began.Format(time.RFC3339)), zap.Float64("node_hours", j.NodeHours()),
		},
	}
	if share, known := j.Efficiency(); known {
		r.Fields = append(r.Fields, zap.Float64("efficiency", share))
	}
	if j.Outcome != judge.Succeeded {
		r.Level = sinks.Warn
	}
	for _, output := range settings.SplitOutputs(c.Site.Outcomes) {
		sink, openErr := sinks.Open(output)
		if err = errors.Join(err, openErr); openErr == nil {
			err = errors.Join(err, sink.Write([]sinks.Record{r}), sink.Close())
		}
	}
	return err
}
