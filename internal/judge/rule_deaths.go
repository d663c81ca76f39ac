package judge

import (
	"slices"

	"github.com/hpclog/hpclog/internal/record"
)

// findDeaths finds the ranks that failed by themselves. If there are none, it finds those that MPI has ended.
// It needs crash reports or end records, which hpclog run gives.
func (in *inquiry) findDeaths() {
	if in.diedOfMismatch() {
		return
	}
	deaths, weight := in.deathsFrom(ownFault), cause
	if len(deaths) == 0 {
		deaths = in.deathsFrom(insideMPI)
		if !in.isOnlySuspect(deaths) {
			weight = symptom
		}
	}
	findings, first := in.findingsOf(deaths)
	for i, f := range first {
		finding := &findings[i]
		finding.weight, finding.witness = weight, f.rank
		if f.process.Role == record.RoleLauncher { // it has started no rank that has a log
			finding.weight = symptom
		}
		finding.Details = slices.Concat(in.compareMemory(f), f.rank.killedJustBefore(f.Time), finding.Details)
		if text, place := f.rank.doing(); text != noCall && f.Call == "" {
			finding.Details = append(finding.Details, Detail{ranksOf(f.rank.Number), text, place})
			if finding.File == "" || finding.File == record.OwnFile {
				finding.Place = place
			}
		}
	}
	in.Findings = append(in.Findings, findings...)
}

// isOnlySuspect reports whether nothing but the rank itself can be why MPI has ended it: it died first and alone, and
// all other ends were seen. In MPI_Init, that is just the first rank to notice a fault of the network.
func (in *inquiry) isOnlySuspect(deaths []*failure) bool {
	if len(deaths) != 1 || deaths[0] != in.deaths[0] || deaths[0].followsRequest() || len(in.launch.Differing) > 0 || deaths[0].isTorchsDoing() && in.launch.Size > 1 || !in.sawEveryEnd() {
		return false
	}
	k, asked := deaths[0].rank, in.firstRequest()
	if asked != nil && asked.Time < deaths[0].Time || slices.ContainsFunc(in.deaths, (*failure).followsLauncher) {
		return false
	}
	starting := slices.ContainsFunc(deaths[0].frames, func(f record.Frame) bool { return isInit(mpiName(f.Function)) }) || isInit(deaths[0].Call)
	return in.launch.Size == 1 || !starting && k.whereabouts() != nil && !k.whereabouts().Initializes()
}

func isInit(call string) bool { return call == "MPI_Init" || call == "MPI_Init_thread" }

// causesOfDeath returns the deaths that findDeaths has reported.
func (in *inquiry) causesOfDeath() []*failure {
	if own := in.deathsFrom(ownFault); len(own) > 0 {
		return own
	}
	return in.deathsFrom(insideMPI)
}
