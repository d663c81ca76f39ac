//go:build linux

package tests

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap/zapcore"

	"github.com/hpclog/hpclog/sinks"
	"github.com/hpclog/hpclog/sinks/reader"
)

func clip(text string) string {
	if len(text) > 3000 {
		return text[:1500] + "\n...\n" + text[len(text)-1500:]
	}
	return text
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

func (j *job) times(want int, text string, patterns ...string) {
	j.Helper()
	for _, pattern := range patterns {
		if got := len(regexp.MustCompile(pattern).FindAllString(text, -1)); got != want {
			j.Errorf("%q matches %d times, want %d, in:\n%s", pattern, got, want, clip(text))
		}
	}
}

func (j *job) once(text string, patterns ...string)  { j.Helper(); j.times(1, text, patterns...) }
func (j *job) never(text string, patterns ...string) { j.Helper(); j.times(0, text, patterns...) }

type records []sinks.Record

// log reads files that must be flawless.
func (j *job) log(names ...string) records {
	j.Helper()
	for i := range names {
		names[i] = j.path(names[i])
	}
	return j.collect(reader.Read(names...), nil)
}

// parse reads the records among a program's output.
func (j *job) parse(output string) records {
	j.Helper()
	return j.collect(reader.Decode(strings.NewReader(output)), reader.ErrPassedOver)
}

func (j *job) collect(from iter.Seq2[sinks.Record, error], tolerated error) (all records) {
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

func (all records) where(holds func(sinks.Record) bool) records {
	return slices.DeleteFunc(slices.Clone(all), func(r sinks.Record) bool { return !holds(r) })
}

func (all records) on(channel string) records {
	return all.where(func(r sinks.Record) bool { return r.Channel == channel })
}

func (all records) ofRank(rank int) records {
	return all.where(func(r sinks.Record) bool { return r.Rank == rank })
}

func (all records) messages() []string {
	messages := make([]string, len(all))
	for i, r := range all {
		messages[i] = r.Message
	}
	return messages
}

// numbered returns N of each message "word N".
func (all records) numbered(word string) (numbers []int) {
	for _, r := range all {
		if text, ok := strings.CutPrefix(r.Message, word+" "); ok {
			if n, err := strconv.Atoi(text); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

// lost adds up the losses that hpclog has reported.
func (all records) lost() (total int) {
	for _, r := range all.on("hpclog") {
		total += number(field(r, "lost"))
	}
	return total
}

func field(r sinks.Record, key string) string {
	fields := zapcore.NewMapObjectEncoder()
	for _, f := range r.Fields {
		f.AddTo(fields)
	}
	if v, ok := fields.Fields[key]; ok {
		return fmt.Sprint(v)
	}
	return ""
}

// counts wants exactly the messages "word 0" to "word n-1", in order.
func (j *job) counts(all records, word string, n int) {
	j.Helper()
	numbers := all.numbered(word)
	for i, got := range numbers {
		if got != i {
			j.Fatalf("%q: number %d stands where %d belongs", word, got, i)
		}
	}
	if len(numbers) != n {
		j.Fatalf("%q: %d records, want %d", word, len(numbers), n)
	}
}

// accounts wants each of n records either written, in order, or reported as lost.
func (j *job) accounts(all records, lost, n int) {
	j.Helper()
	numbers := all.numbered("record")
	if !slices.IsSorted(numbers) || len(slices.Compact(slices.Clone(numbers))) != len(numbers) {
		j.Error("records are out of order or repeated")
	}
	if lost == 0 || len(numbers)+lost != n {
		j.Errorf("%d records written and %d reported as lost, want %d in all with some lost", len(numbers), lost, n)
	}
}

func (j *job) equal(what string, got, want []string) {
	j.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			j.Fatalf("%s differ at %d of %d and %d:\n got %q\nwant %q", what, i, len(got), len(want),
				clip(strings.Join(got[i:min(i+2, len(got))], "|")), clip(strings.Join(want[i:min(i+2, len(want))], "|")))
		}
	}
}
