//go:build linux && cgo

package cgoexport_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/hpclog/hpclog/cgoexport/testdata/native"
	"github.com/hpclog/hpclog/log"
)

func TestGoAndCRecordsFormOneStream(t *testing.T) {
	path := t.TempDir() + "/run.log"
	t.Setenv("HPCLOG_OUTPUT", path)
	if err := log.Start(); err != nil {
		t.Fatal(err)
	}
	mesh := log.Channel("mesh")
	mesh.Warn("before")
	native.Warn()
	mesh.Warn("after")
	log.Close()
	if text, _ := os.ReadFile(path); !regexp.MustCompile(`before\n.*from C\n.*after\n`).Match(text) {
		t.Errorf("%s", text)
	}
}
