//go:build linux

package watch

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

func init() {
	if os.Args[len(os.Args)-1] == ExamineFlag {
		_ = Answer(os.Stdin, os.Stdout)
		os.Exit(0)
	}
}

func ownQuestions(t *testing.T) []question {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	self, _ := os.Executable()
	address := uint64(reflect.ValueOf(ownQuestions).Pointer())
	return []question{
		{Call: &callQuestion{record.Caller{Module: self, Addresses: []uint64{address}}, time.Now()}},
		{Stack: &stackQuestion{Addresses: []uint64{address, 1}, Maps: string(maps), Mapped: time.Now()}},
		{Load: &loadQuestion{Name: "libnothing.so", Executable: self, Refusal: "libnothing.so: no such file"}},
		{Mangled: "_Z5solvei"},
	}
}

func TestAnotherProcessGivesTheSameAnswers(t *testing.T) {
	var r remote
	defer r.dismiss()
	older := filepath.Join(t.TempDir(), "older")
	commands := func() []*exec.Cmd {
		return []*exec.Cmd{exec.Command(older), exec.Command("false"), exec.Command("echo", "no answer"), exec.Command("/proc/self/exe", ExamineFlag)}
	}
	var here Files
	for i, q := range ownQuestions(t) {
		if got, want := r.ask(q, commands), here.examine(q); !reflect.DeepEqual(got, want) || reflect.DeepEqual(got, withoutFiles(q)) && q.Load != nil {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if i == 1 {
			r.running.end() // as if it were killed: the next question starts another
		}
	}
}

func TestWithoutAnotherProcessFramesHaveTheirModules(t *testing.T) {
	program, questions := &InProgram{Examiners: func() []*exec.Cmd { return nil }}, ownQuestions(t)
	site := &record.Site{Statement: record.Statement{Caller: &questions[0].Call.Caller}}
	if place := program.Locate(site, time.Now()); !strings.HasPrefix(place.File, "watch.test+0x") {
		t.Errorf("the call is at %+v", place)
	}
	if frames := program.examine(questions[1]).Stack; len(frames) != 2 || frames[0].Module != questions[0].Call.Module || frames[1].Address != "0x1" {
		t.Errorf("the frames are %+v", frames)
	}
}
