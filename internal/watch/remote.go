package watch

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"sync"
	"time"
)

// ExamineFlag makes a drain program call Answer.
const ExamineFlag = "--examine"

// Answer is the far end of a remote. It returns when the questions end.
func Answer(questions io.Reader, answers io.Writer) error {
	var files Files
	for decoder, encoder := json.NewDecoder(questions), json.NewEncoder(answers); ; {
		var q question
		if err := decoder.Decode(&q); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := encoder.Encode(files.examine(q)); err != nil {
			return err
		}
	}
}

const (
	// remotePatience is longer than the loading of debug information may take, and shorter than a crashed thread waits.
	remotePatience = 2 * symbolTime
	// remoteIdleTime is how long the process stays after its last answer. Most questions come in the first seconds of a run.
	remoteIdleTime = 5 * time.Second
)

// remote has another process examine files. A program without native code has no questions, and never starts one.
type remote struct {
	mutex sync.Mutex
	// failed has the programs that gave no answer, such as those of an older release. They are not tried again.
	failed  map[string]bool
	running *answerer // or nil
	idle    *time.Timer
}

// ask tries the commands in their order.
func (r *remote) ask(q question, commands func() []*exec.Cmd) answer {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if a, answered := r.askRunning(q); answered {
		return a
	}
	for _, cmd := range commands() {
		if r.failed[cmd.Path] {
			continue
		}
		if r.running = startAnswerer(cmd); r.running == nil {
			continue // the lack of a descriptor or a process may pass
		}
		if a, answered := r.askRunning(q); answered {
			return a
		}
		if r.failed == nil {
			r.failed = map[string]bool{}
		}
		r.failed[cmd.Path] = true
	}
	return withoutFiles(q)
}

func (r *remote) askRunning(q question) (a answer, answered bool) {
	running := r.running
	if running == nil {
		return a, false
	}
	defer time.AfterFunc(remotePatience, running.end).Stop()
	if running.questions.Encode(q) != nil || running.answers.Decode(&a) != nil {
		running.end()
		r.running = nil
		return a, false
	}
	if r.idle == nil {
		r.idle = time.AfterFunc(remoteIdleTime, r.dismiss)
	}
	r.idle.Reset(remoteIdleTime)
	return a, true
}

func (r *remote) dismiss() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running != nil {
		r.running.end()
		r.running = nil
	}
}

// answerer is a process that runs Answer.
type answerer struct {
	questions *json.Encoder
	answers   *json.Decoder
	// end also breaks off a question, and does not wait for a process that a file system holds.
	end func()
}

// startAnswerer returns nil if the command does not start.
func startAnswerer(cmd *exec.Cmd) *answerer {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil
	}
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		_ = in.Close()
		return nil
	}
	return &answerer{json.NewEncoder(in), json.NewDecoder(out), sync.OnceFunc(func() {
		_, _, _ = in.Close(), out.Close(), cmd.Process.Kill()
		go func() { _ = cmd.Wait() }()
	})}
}
