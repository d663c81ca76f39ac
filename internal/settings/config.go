// Package settings is the one parser of hpclog's settings.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hpclog/hpclog/internal/record"
)

// Config is the settings in force.
type Config struct {
	Trace, Record Rules
	// Named lists the channels that the user asked for, to look for typos.
	Named []string
	// Muted is set on a rank that HPCLOG_RANKS leaves out.
	Muted       bool
	Outputs     []Output
	SyncLevel   record.Level
	RingBytes   int
	RecordBytes int
	Block       bool
	// Wait is how long the host waits for a drain that makes no progress.
	Wait time.Duration
	// Hang is how long a call may block, or a program show no progress, before that is reported. 0 turns these reports off.
	Hang time.Duration
	// StopAfter is how long a job may be certainly stalled before it is ended, or 0. Hang is no longer.
	StopAfter time.Duration
	// Capture says what becomes of the lines of stdout and stderr, under their numbers.
	Capture [3]Capture
}

// Defaults and limits.
const (
	DefaultRingBytes = 1 << 20
	maxRingBytes     = 1 << 30
	DefaultWait      = 10 * time.Second
)

// Compile applies the program's own settings and then the environment's. It returns one error
// for each item that it had to leave out, and for each that is valid but probably a mistake.
func Compile(origin *Origin) (*Config, []error) {
	c, problems := compileSettings(origin)
	return c, slices.Concat(problems, c.checkStopAfter(), doubts(origin))
}

func (c *Config) checkStopAfter() []error {
	if c.StopAfter == 0 || c.LogFolder() != "" {
		return nil
	}
	return []error{fmt.Errorf("%s: the job will not be ended, since that is decided from its logs: name a file in %s", StopAfterVar, OutputVar)}
}

func compileSettings(origin *Origin) (*Config, []error) {
	c := &Config{SyncLevel: record.Error, RingBytes: DefaultRingBytes, RecordBytes: DefaultRingBytes, Block: true, Wait: DefaultWait}
	if origin.Unguarded {
		c.SyncLevel = record.Trace
	}
	var problems []error
	apply := func(name, text string, parse func(string) error) {
		if len(text) > MaxSettingBytes {
			problems = append(problems, fmt.Errorf("%s: longer than %d bytes", name, MaxSettingBytes))
		} else if text = Clean(text); text != "" {
			for _, err := range flatten(parse(text)) {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	fromEnv := func(name string, parse func(string) error) { apply(name, origin.Env[name], parse) }
	fromProgram := func(name string, parse func(string) error) {
		if text := Clean(origin.Configured[name]); text != "" {
			_ = parse(text) // Origin.Configure has returned the errors
		}
	}
	fromEither := func(name string, parse func(string) error) {
		if Clean(origin.Env[name]) == "" {
			fromProgram(name, parse)
		}
		fromEnv(name, parse)
	}

	apply("trace option", origin.Trace, c.Trace.Add)
	apply("record option", origin.Record, c.Record.Add)
	fromProgram(TraceVar, func(text string) error { return c.naming(&c.Trace)(notCovered(text, origin.Env[TraceVar])) })
	fromProgram(RecordVar, func(text string) error { return c.naming(&c.Record)(notCovered(text, origin.Env[RecordVar])) })
	if Clean(origin.Env[TraceVar]) == "" {
		_ = c.Trace.Add(Clean(origin.Env[ArrayFireVar])) // ignore errors: AF_TRACE may hold items that only ArrayFire understands
	}
	fromEnv(TraceVar, c.naming(&c.Trace))
	fromEither(HangVar, func(text string) error { return parseLimit(text, &c.Hang) })
	fromEither(StopAfterVar, func(text string) error { return parseLimit(text, &c.StopAfter) })
	if c.Hang == 0 || c.StopAfter > 0 && c.StopAfter < c.Hang {
		c.Hang = c.StopAfter
	}
	if c.Hang > 0 {
		_ = c.Record.Add(record.MPIChannel + "," + record.TorchChannel) // these names are valid
	}
	fromEnv(RecordVar, c.naming(&c.Record))
	fromEither(RanksVar, func(text string) error { return c.parseRanks(text, origin.Job) })
	c.implyCapture()
	fromEnv(CaptureVar, c.parseCapture)
	fromEither(SyncVar, c.parseSync)
	fromEither(OnFullVar, c.parseOnFull)
	fromEither(BufferVar, func(text string) error { return parseRingBytes(text, &c.RingBytes) })
	fromEither(RecordSizeVar, func(text string) error { return parseRingBytes(text, &c.RecordBytes) })

	parseOutputs := func(text string) (err error) {
		c.Outputs, err = ParseOutputs(text, origin)
		return err
	}
	if Clean(origin.Env[OutputVar]) != "" {
		fromEnv(OutputVar, parseOutputs)
	} else {
		apply("output option", origin.Output, parseOutputs)
		c.Outputs = slices.DeleteFunc(c.Outputs, func(o Output) bool { return origin.Closed && o.URL != nil })
	}
	if Clean(origin.Env[OutputVar]) == "" || origin.HasDefaultOutput() {
		fromProgram(OutputVar, func(text string) error { return c.addOutputs(text, *origin) })
	}
	for _, output := range c.Outputs {
		c.Named = append(c.Named, slices.DeleteFunc(slices.Clone(output.Channels), func(name string) bool { return slices.Contains(c.Named, name) })...)
	}
	if len(c.Outputs) == 0 && !origin.HasSinks {
		c.Outputs = []Output{{Stream: Stderr}}
		if slices.ContainsFunc(c.Trace, func(r Rule) bool { return r.Level < record.Warn }) {
			c.Outputs[0].Stream = Stdout
		}
	}

	if origin.SiteLogs != "" {
		c.Outputs = append(c.Outputs, siteOutput(origin))
	}

	if origin.Wrapper != "" && c.WritesCapture() && !origin.HasSinks && !slices.ContainsFunc(c.Outputs, func(o Output) bool { return o.Stream == "" }) {
		problems = append(problems, fmt.Errorf("%s: captured lines do not go to a stream again: name a file in %s", CaptureVar, OutputVar))
	}

	// The rules of hpclog set come last, so that they do not change the default stream chosen above.
	if origin.LiveTrace != nil {
		c.Trace, c.Muted = nil, false
		apply("hpclog set --trace", *origin.LiveTrace, c.Trace.Add)
	}
	if origin.LiveRecord != nil {
		c.Record = nil
		apply("hpclog set --record", *origin.LiveRecord, c.Record.Add)
	}
	return c, problems
}

// LogFolder returns that of the first output which is a file, or "".
func (c *Config) LogFolder() string {
	if at := slices.IndexFunc(c.Outputs, func(o Output) bool { return o.Path != "" }); at >= 0 {
		return filepath.Dir(c.Outputs[at].Path)
	}
	return ""
}

// Thresholds returns the lowest levels at which channel is written to
// outputs, and kept in the flight recorder.
func (c *Config) Thresholds(channel string) (write, keep record.Level) {
	write = c.Trace.Level(channel, record.Warn)
	if c.Muted {
		write = max(write, record.Warn)
	}
	return write, c.Record.Level(channel, Off)
}

// Traces reports whether more than the warnings of a channel are asked for.
func (c *Config) Traces(channel string) bool {
	return c.Trace.Level(channel, record.Warn) < record.Warn
}

// Kept returns the lowest level that a writer must keep on channel.
func (c *Config) Kept(channel string) record.Level {
	write, keep := c.Thresholds(channel)
	return min(write, keep)
}

// WriterRules merges the trace and record rules into what writers need. The
// first rule is the default.
func (c *Config) WriterRules() Rules {
	merged := Rules{{Level: c.Kept("")}}
	for _, rule := range slices.Concat(c.Trace, c.Record) {
		if rule.Name != "" {
			merged = append(merged, Rule{rule.Name, c.Kept(rule.Name)})
		}
	}
	return merged
}

// Clean strips the spaces and quotes that env files and quoting mistakes leave around a value.
func Clean(text string) string {
	text = strings.TrimSpace(text)
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		text = strings.TrimSpace(text[1 : n-1])
	}
	return text
}

func flatten(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []error
		for _, part := range joined.Unwrap() {
			all = append(all, flatten(part)...)
		}
		return all
	}
	if err != nil {
		return []error{err}
	}
	return nil
}

// naming returns a parser that adds to rules, and also lists the channels in c.Named.
func (c *Config) naming(rules *Rules) func(string) error {
	return func(text string) error {
		var own Rules
		_ = own.Add(text) // rules.Add below returns the same errors
		for _, rule := range own {
			if rule.Name != "" && !slices.Contains(c.Named, rule.Name) {
				c.Named = append(c.Named, rule.Name)
			}
		}
		return rules.Add(text)
	}
}

func (c *Config) parseRanks(text string, job Job) error {
	if strings.EqualFold(text, "all") {
		return nil
	}
	ranks, err := ParseRanks(text)
	c.Muted = ranks.Len() > 0 && !ranks.Has(job.Rank)
	if job.Rank == 0 && c.Muted && job.Size > 0 && ranks.First() >= job.Size {
		err = errors.Join(err, fmt.Errorf("no rank traces: the job has only ranks 0 to %d", job.Size-1))
	}
	return err
}

func parseLimit(text string, limit *time.Duration) (err error) {
	if !isOff(text) {
		*limit, err = ParseDuration(text)
	}
	return err
}

func (c *Config) parseSync(text string) error {
	level, err := parseLevelOrOff(strings.ToLower(text))
	switch {
	case strings.EqualFold(text, "all"):
		c.SyncLevel = record.Trace
	case err == nil:
		c.SyncLevel = level
	default:
		return fmt.Errorf("unknown level %q (choose all, debug, info, warn, error or fatal)", text)
	}
	return nil
}

func (c *Config) parseOnFull(text string) error {
	policy, wait, hasWait := strings.Cut(strings.ToLower(strings.Join(strings.Fields(text), "")), "=")
	switch {
	case policy == "drop" && !hasWait:
		c.Block = false
	case policy == "block" && hasWait:
		d, err := ParseDuration(wait)
		if err != nil {
			return err
		}
		c.Wait = min(d, 30*day) // the journal's table holds the wait as 32 bits of milliseconds
	case policy != "block":
		return fmt.Errorf("unknown policy %q (choose block, block=DURATION or drop)", text)
	}
	return nil
}

func parseRingBytes(text string, size *int) error {
	n, err := parseBytes(text)
	if err != nil {
		return err
	}
	if n <= MinRingBytes/2 || n > maxRingBytes {
		return fmt.Errorf("size %q is outside 4KiB to 1GiB", text)
	}
	*size = 1 << bits.Len64(uint64(n-1))
	return nil
}

func parseBytes(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n >= 1<<62 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size (write 512KB, 100MB or 1GiB)", text)
	}
	return int64(n), nil
}

const day = 24 * time.Hour

// ParseDuration is like time.ParseDuration, but also takes days, spaces and
// capitals. The least it accepts is 1ms.
func ParseDuration(text string) (time.Duration, error) {
	compact, scale := strings.ToLower(strings.Join(strings.Fields(text), "")), time.Duration(1)
	if days, ok := strings.CutSuffix(compact, "d"); ok {
		compact, scale = days+"h", 24
	}
	d, err := time.ParseDuration(compact)
	if err != nil || d < time.Millisecond || d > 10000*day/scale {
		return 0, fmt.Errorf("%q is not a duration (write 30s, 5m, 12h or 7d)", text)
	}
	return d * scale, nil
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly}

// ParseTime takes UTC unless a zone is given, as the logs do.
func ParseTime(text string, now time.Time) (int64, error) {
	clean := strings.Trim(Clean(text), "[]")
	if ago, err := ParseDuration(strings.TrimSuffix(strings.TrimPrefix(clean, "-"), "ago")); err == nil {
		return now.Add(-ago).UnixNano(), nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.ToUpper(strings.Replace(clean, " ", "T", 1))); err == nil && t.Year() > 1677 && t.Year() < 2262 {
			return t.UnixNano(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time (write 2026-12-25T16:32:21, which is UTC, or 10m for that long ago)", text)
}

// CheckOptions returns what is wrong with the program's own settings.
func CheckOptions(origin Origin) error {
	origin.Env = nil
	origin.Dir = cmp.Or(origin.Dir, ".")
	_, problems := compileSettings(&origin)
	return errors.Join(problems...)
}
