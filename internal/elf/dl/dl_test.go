//go:build linux

package dl

import (
	"strings"
	"testing"
)

func TestLibraryIsOpenedAndCalled(t *testing.T) {
	h, err := Open("libm.so.6")
	if err != nil {
		t.Fatal(err)
	}
	var root func(float64) float64
	if err := Bind(h, "sqrt", &root); err != nil || root(81) != 9 || !strings.HasSuffix(h.Path(), "/libm.so.6") {
		t.Error(err, h.Path())
	}
	if err := Bind(h, "absent", &root); err == nil || h.Close() != nil {
		t.Error("an absent symbol was bound, or the library did not close")
	}
}

func TestAbsentLibraryIsDiagnosed(t *testing.T) {
	_, err := Open("libabsent.so.1")
	if err == nil {
		t.Fatal("it was opened")
	}
	if d := Diagnose("libabsent.so.1", err.Error()); !d.Absent || len(d.Searched) == 0 {
		t.Errorf("%+v", d)
	}
}
