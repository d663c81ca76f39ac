package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpclog/hpclog/internal/agent"
	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/standby"
)

// In a copy that package standby has woken, this takes the place of the program.
func init() {
	if standby.Journal == "" {
		return
	}
	_ = unix.Dup3(standby.Stdout, unix.Stdout, 0)
	_ = unix.Dup3(standby.Stderr, unix.Stderr, 0)
	if err := agent.StandIn(standby.Journal); err != nil {
		fmt.Fprintln(os.Stderr, "hpclog:", err)
	}
	syscall.Exit(0)
}

// startStandby sees to it that another process finishes the journal if the program dies: hpclog-drain,
// or else a copy of the program. It reports false if there is none.
func (s *session) startStandby(origin *settings.Origin) bool {
	setting := origin.Env[settings.DrainVar]
	err := serve.StandBy(setting, s.journal)
	// One that has run and refused the journal has said why itself.
	if _, refused := errors.AsType[*exec.ExitError](err); err != nil && !refused && settings.Clean(setting) != "" {
		complain(origin, fmt.Errorf("hpclog-drain does not stand by: %w", err))
	}
	return err == nil || s.startCopy() == nil
}

func (s *session) startCopy() error {
	inits, err := foreignInits()
	if err != nil {
		return err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	// The whole list is there before the copy is, whenever the program dies. A pipe holds thousands of packages.
	_ = held.SetWriteDeadline(time.Now().Add(time.Second))
	if err := binary.Write(held, binary.NativeEndian, inits); err != nil {
		return errors.Join(err, held.Close())
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"hpclog-standby", s.journal.Path}, Env: append(serve.Environ(), standby.Variable+"="+s.journal.Path),
		ExtraFiles: []*os.File{lifeline, os.Stdout, os.Stderr}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// Only a pidfd that is older than the program's end can tell its status.
	if fd, err := unix.PidfdOpen(os.Getpid(), 0); err == nil {
		pidfd := os.NewFile(uintptr(fd), "pidfd")
		defer pidfd.Close()
		cmd.ExtraFiles, cmd.Env = append(cmd.ExtraFiles, pidfd), append(cmd.Env, settings.PidfdVar+"="+strconv.Itoa(standby.Pidfd))
	}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, held.Close())
	}
	s.lifeline = held
	go func() { _ = cmd.Wait() }()
	return nil
}

// dismissCopy is for a journal that is finished, or left to the agent. Otherwise the copy stays until the program ends.
func (s *session) dismissCopy() {
	if s.lifeline != nil {
		_, _ = s.lifeline.Write(make([]byte, 4))
		_ = s.lifeline.Close()
	}
}
