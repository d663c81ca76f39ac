package opencl_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/hpclog/hpclog/gpu/opencl"
	"github.com/hpclog/hpclog/log/logtest"
)

func TestCheckGivesThePlaceOfItsCaller(t *testing.T) {
	t.Setenv("HPCLOG_OUTPUT", t.TempDir()+"/run.log")
	memory := logtest.Capture(t)
	failed, _ := errors.AsType[*opencl.Error](opencl.Check("clFinish", int32(-5)))
	_, file, below, _ := runtime.Caller(0)
	if r := memory.Records()[0]; failed.File != file || failed.Line != below-1 || r.Line != failed.Line || r.Message != "clFinish failed: CL_OUT_OF_RESOURCES" || len(r.Fields) != 3 {
		t.Errorf("for %v the record is %+v", failed, r)
	}
}
