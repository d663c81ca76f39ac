package judge

import (
	"strings"

	"github.com/hpclog/hpclog/internal/job"
	"github.com/hpclog/hpclog/internal/record"
)

// findErrors finds the error records that ranks outlived, and the helpers that crashed.
//
// A program that asks MPI for its errors means to handle them, so those are notes unless the rank then fails.
func (in *inquiry) findErrors() {
	var handled, others []*failure
	for _, k := range in.ranks {
		for _, f := range k.errors {
			switch {
			case f.Code == record.PeerFailed && k.failedWait() != nil: // its death tells of that
			case f.Code == record.PeerFailed, strings.HasPrefix(f.Code, "MPI_ERR_") && (k.death == nil || k.death.origin == outside || probes[f.Code]):
				handled = append(handled, f)
			default:
				others = append(others, f)
			}
		}
	}
	notes, _ := in.findingsOf(handled)
	for _, f := range notes {
		in.note("%s, and went on", f.Summary)
	}
	findings, first := in.findingsOf(others)
	for i, f := range first {
		// What the program's own error record means, only the program knows. It says so with its status.
		if f.Kind != job.Erred || f.Call != "" || f.Checked || f.Channel == record.OwnChannel {
			findings[i].weight = flaw
		}
		findings[i].Details = append(in.compareMemory(f), findings[i].Details...)
	}
	in.Findings = append(in.Findings, findings...)
}

// probes are the errors with which programs test whether a file or a service exists.
var probes = map[string]bool{"MPI_ERR_NO_SUCH_FILE": true, "MPI_ERR_FILE_EXISTS": true, "MPI_ERR_NAME": true}
