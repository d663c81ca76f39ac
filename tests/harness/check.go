//go:build linux

package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/sinks"
	"github.com/hpclog/hpclog/sinks/reader"
)

func Clip(text string) string {
	if len(text) > 3000 {
		return text[:1500] + "\n...\n" + text[len(text)-1500:]
	}
	return text
}

func Number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

func (j *Job) Times(want int, text string, patterns ...string) {
	j.Helper()
	for _, pattern := range patterns {
		if got := len(regexp.MustCompile(pattern).FindAllString(text, -1)); got != want {
			j.Errorf("%q matches %d times, want %d, in:\n%s", pattern, got, want, Clip(text))
		}
	}
}

func (j *Job) Once(text string, patterns ...string)  { j.Helper(); j.Times(1, text, patterns...) }
func (j *Job) Never(text string, patterns ...string) { j.Helper(); j.Times(0, text, patterns...) }

type Records []sinks.Record

// ReadLog reads files that must be flawless.
func (j *Job) ReadLog(names ...string) Records {
	j.Helper()
	for i := range names {
		names[i] = j.Path(names[i])
	}
	return j.collect(reader.Read(names...), nil)
}

// Parse reads the records among a program's output.
func (j *Job) Parse(output string) Records {
	j.Helper()
	return j.collect(reader.Decode(strings.NewReader(output)), reader.ErrPassedOver)
}

func (j *Job) collect(from iter.Seq2[sinks.Record, error], tolerated error) (all Records) {
	j.Helper()
	for r, err := range from {
		if err == nil {
			all = append(all, r)
		} else if !errors.Is(err, tolerated) {
			j.Fatal(err)
		}
	}
	return all
}

func (all Records) Where(holds func(sinks.Record) bool) Records {
	return slices.DeleteFunc(slices.Clone(all), func(r sinks.Record) bool { return !holds(r) })
}

func (all Records) On(channel string) Records {
	return all.Where(func(r sinks.Record) bool { return r.Channel == channel })
}

func (all Records) OfRank(rank int) Records {
	return all.Where(func(r sinks.Record) bool { return r.Rank == rank })
}

func (all Records) Messages() []string {
	messages := make([]string, len(all))
	for i, r := range all {
		messages[i] = r.Message
	}
	return messages
}

// Numbered returns N of each message "word N".
func (all Records) Numbered(word string) (numbers []int) {
	for _, r := range all {
		if text, ok := strings.CutPrefix(r.Message, word+" "); ok {
			if n, err := strconv.Atoi(text); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

// Lost adds up the losses that hpclog has reported.
func (all Records) Lost() (total int) {
	for _, r := range all.On("hpclog") {
		total += Number(Field(r, "lost"))
	}
	return total
}

func Field(r sinks.Record, key string) string {
	fields := zapcore.NewMapObjectEncoder()
	for _, f := range r.Fields {
		f.AddTo(fields)
	}
	if raw, isJSON := fields.Fields[key].(json.RawMessage); isJSON {
		return string(raw)
	}
	if v, ok := fields.Fields[key]; ok {
		return fmt.Sprint(v)
	}
	return ""
}

// Counts wants exactly the messages "word 0" to "word n-1", in order.
func (j *Job) Counts(all Records, word string, n int) {
	j.Helper()
	numbers := all.Numbered(word)
	for i, got := range numbers {
		if got != i {
			j.Fatalf("%q: number %d stands where %d belongs", word, got, i)
		}
	}
	if len(numbers) != n {
		j.Fatalf("%q: %d records, want %d", word, len(numbers), n)
	}
}

// Accounts wants each of n records either written, in order, or reported as lost.
func (j *Job) Accounts(all Records, lost, n int) {
	j.Helper()
	numbers := all.Numbered("record")
	if !slices.IsSorted(numbers) || len(slices.Compact(slices.Clone(numbers))) != len(numbers) {
		j.Error("records are out of order or repeated")
	}
	if lost == 0 || len(numbers)+lost != n {
		j.Errorf("%d records written and %d reported as lost, want %d in all with some lost", len(numbers), lost, n)
	}
}

func (j *Job) Equal(what string, got, want []string) {
	j.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			j.Fatalf("%s differ at %d of %d and %d:\n got %q\nwant %q", what, i, len(got), len(want),
				Clip(strings.Join(got[i:min(i+2, len(got))], "|")), Clip(strings.Join(want[i:min(i+2, len(want))], "|")))
		}
	}
}

// Captures returns the first group of each match in a file of the repository.
func Captures(t *testing.T, page, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Repository, page))
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s (%v)", page, pattern, err)
	}
	return found
}

func (j *Job) AllAt(log Records, file string, line, want int) {
	j.Helper()
	if got := len(log.Where(func(r sinks.Record) bool { return r.File == file && r.Line == line })); got != want || len(log) != want {
		j.Errorf("%d of %d records are from %s:%d, want %d", got, len(log), file, line, want)
	}
}

// LogLine returns a line of a text log, at a time since 2027-01-15T08:00:00Z.
func LogLine(channel string, at time.Duration, rank int, level, rest string) string {
	return fmt.Sprintf("[%s][%s][r%d t7][%s] [ app.c:9 ] %s\n", channel, time.Unix(1.8e9, 0).Add(at).UTC().Format("2006-01-02T15:04:05.000000Z"), rank, level, rest)
}
