//go:build linux && (amd64 || arm64)

package stacks

import "testing"

func TestOneTickIsNoSignOfAThreadsOwnCode(t *testing.T) {
	first := usage{userTicks: 7, systemTicks: 1}
	if inKernel := (usage{userTicks: 8, systemTicks: 100}); inKernel.ranOwnCode(first) || !inKernel.staysInKernel(first) {
		t.Error("a thread in a long call would be stopped")
	}
	if polls := (usage{userTicks: 9, systemTicks: 8}); !polls.ranOwnCode(first) {
		t.Error("a thread that polls would get no stack")
	}
}
