//go:build linux

package harness

import (
	"os"
	"slices"
)

// WithTorch puts a release of PyTorch for the CPU first on PATH: the newest that hpclog knows or, with oldest, the other end.
func (j *Job) WithTorch(oldest bool) *Job {
	release, python := "2.14", "3.13"
	if oldest {
		release, python = "2.7", "3.10"
	}
	home := Conda(j.T, "pytorch"+release, "pytorch-cpu="+release, "python="+python, "numpy")
	return j.With("PATH="+Built("bin")+":"+home+"/bin:"+os.Getenv("PATH"), "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1", "TMPDIR="+ShortFolder(j.T))
}

// StartAlone starts a command with a network that has nothing but loopback, so that any port is free.
func (j *Job) StartAlone(words ...string) *Process {
	j.Helper()
	return j.Start(slices.Concat(j.InOwnNetwork(""), words)...)
}

// OneAtATime makes tests that would crowd each other out take turns. Call the result at the end.
func OneAtATime(name string) (done func()) { return lock("turn-" + name) }
