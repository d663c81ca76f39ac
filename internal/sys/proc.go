package sys

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// Stat is the line of /proc/PID/stat from its third field on.
type Stat []string

// Fields of Stat, numbered as proc(5) does.
const (
	StatState      = 3
	StatParent     = 4
	StatUserTime   = 14
	StatSystemTime = 15
	StatThreads    = 20
	StatStart      = 22
	StatResident   = 24
	StatExitCode   = 52
)

// ReadStat returns nil if the process is gone.
func ReadStat(procPath string) Stat {
	_, stat := ReadNameAndStat(procPath)
	return stat
}

// ReadNameAndStat also returns the first 15 bytes of the program's name.
func ReadNameAndStat(procPath string) (string, Stat) {
	line, _ := os.ReadFile(procPath + "/stat")
	end := bytes.LastIndexByte(line, ')')
	_, name, _ := bytes.Cut(line[:max(end, 0)], []byte("("))
	return string(name), strings.Fields(string(line[end+1:]))
}

// Number returns a field, or 0.
func (s Stat) Number(field int) uint64 {
	n, _ := strconv.ParseUint(s.Field(field), 10, 64)
	return n
}

// HasEnded reports whether at most the status of the process is left. A main thread that has ended alone shows as a zombie too.
func (s Stat) HasEnded() bool {
	return len(s) == 0 || strings.ContainsAny(s.Field(StatState), "ZX") && s.Field(StatThreads) == "1"
}

var innermostPID = regexp.MustCompile(`(?m)^(?:NSpid|Pid):.*?(\d+)$`)

// OwnPID returns the id of a process or a thread in its own PID namespace, given its folder in /proc. It is 0 for one that is gone.
func OwnPID(procPath string) (pid int) {
	status, _ := os.ReadFile(procPath + "/status")
	for _, match := range innermostPID.FindAllSubmatch(status, -1) {
		pid, _ = strconv.Atoi(string(match[1]))
	}
	return pid
}

// NameProcess returns words such as "process 4711 (python3)".
func NameProcess(procPath string) string {
	name, _ := ReadNameAndStat(procPath)
	return fmt.Sprintf("process %d (%s)", OwnPID(procPath), name)
}

// Field returns a field, or "".
func (s Stat) Field(number int) string {
	if number-StatState >= len(s) {
		return ""
	}
	return s[number-StatState]
}

// ReadList returns the words of a file such as /proc/PID/environ, or nil.
func ReadList(path string) []string {
	data, _ := os.ReadFile(path)
	return SplitList(data)
}

// SplitList returns the words in data, each of which ends with a zero.
func SplitList(data []byte) []string {
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
