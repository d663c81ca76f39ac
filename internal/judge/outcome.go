package judge

import "slices"

// decide gives the outcome, and says who is to blame for it.
func (in *inquiry) decide() {
	var blaming weight
	in.Outcome, blaming = in.outcome()
	for i := range in.Findings {
		if f := &in.Findings[i]; f.weight == blaming && !f.blameless {
			suspects, _ := f.Suspects()
			f.Blames = true
			in.Blamed.AddAll(suspects)
		}
	}
	allHaveStacks := !slices.ContainsFunc(in.ranks, func(k *rank) bool { return k.withStacks == nil })
	if (len(in.causesOfDeath()) == 0 || in.gaveUp) && (in.found(Finding.isHang) || in.QuietFor > 0 || len(in.waits.nodes) > 0 && allHaveStacks) {
		in.Stacks = in.mergeStacks()
	}
}

// outcome also returns the weight of the findings that are to blame.
func (in *inquiry) outcome() (Outcome, weight) {
	weighs := func(w weight) bool { return in.found(func(f Finding) bool { return f.weight == w }) }
	died, wrong := len(in.causesOfDeath()) > 0, weighs(cause) || weighs(symptom)
	switch {
	case in.hasLostNodes():
		return Failed, cause
	case in.found(Finding.isHang), wrong && !died && len(in.waits.nodes) > 0:
		return Hung, cause
	case died:
		return Failed, cause
	case in.deadLauncher() != nil:
		return Stopped, cause
	case len(in.deaths) == 0 && slices.ContainsFunc(in.ranks, (*rank).isLive):
		return Running, cause
	case wrong:
		return Failed, cause
	case in.isProvenWell() && weighs(flaw):
		return Failed, flaw
	case in.isProvenWell():
		return Succeeded, cause
	// A launcher signals the others when a rank fails, so a signal proves nothing while some rank's end is missing.
	case in.sawEveryEnd() && (in.stoppingSignal() != nil || in.lostItsReader()):
		return Stopped, cause
	}
	return Unknown, cause
}

// isProvenWell reports whether every rank was seen to end with status 0, and no record that could say otherwise is missing.
func (in *inquiry) isProvenWell() bool {
	return in.launch.Size > 0 && in.hasEveryLog() && !in.job.MayHideMore && !slices.ContainsFunc(in.ranks, func(k *rank) bool {
		return !k.endedWell() || k.mayLackErrors() || k.lost() > 0
	})
}

func (k *rank) mayLackErrors() bool { return k.Main.MayLackErrors || k.Caller.MayLackErrors }

// lost counts the records that the rank's processes could not write.
func (k *rank) lost() (count int) {
	for _, p := range k.Processes {
		count += p.Lost
	}
	return count
}
