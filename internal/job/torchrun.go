package job

import "slices"

// One command of the user's may give several launches: the hpclog run around torchrun on each node, and
// each try of torchrun's ranks. This file finds those that belong together.

// relateTorchruns takes launches oldest first.
func relateTorchruns(all []*Launch) {
	if !slices.ContainsFunc(all, (*Launch).IsOfTorchrun) {
		return
	}
	type onHost struct {
		host string
		pid  int
	}
	// These have the newest launch so far, by the pid of an hpclog run and of a torchrun.
	byWaiter, byTorchrun := map[onHost]member{}, map[onHost]*Launch{}
	launchOf := map[*Rank]*Launch{}
	for _, l := range all {
		for _, k := range l.Ranks {
			if !l.IsOfTorchrun() {
				byWaiter[onHost{k.Host, k.Main.Wrapper}], launchOf[k] = member{k.Main, k}, l
				continue
			}
			if outer, known := byWaiter[onHost{k.Host, k.Main.Outer}]; known && k.Main.Outer != 0 && k.Main.Began <= outer.until() {
				launchOf[outer.of].enclose(l)
			}
			torchrun := onHost{k.Host, k.Main.Launcher}
			if earlier := byTorchrun[torchrun]; earlier != nil && earlier != l && earlier.IDs == l.IDs && torchrun.pid != 0 && l.mayRetry(earlier) {
				earlier.Retry = l
				l.join(earlier)
			}
			byTorchrun[torchrun] = l
		}
	}
}

// mayRetry guards against a later torchrun with the same pid, as in a container. One that
// starts its ranks anew because a node has joined does not count that as an attempt.
func (l *Launch) mayRetry(earlier *Launch) bool {
	return l.attempt > earlier.attempt || l.attempt == earlier.attempt && l.Size != earlier.Size && l.Job != ""
}

func (l *Launch) enclose(inner *Launch) {
	if !slices.Contains(l.Inner, inner) {
		l.Inner = append(l.Inner, inner)
		inner.join(l)
	}
}

func (l *Launch) first() *Launch {
	for l.joins != nil {
		l = l.joins
	}
	return l
}

// join makes two launches, and all that they have joined, parts of one job.
func (l *Launch) join(other *Launch) {
	switch a, b := l.first(), other.first(); {
	case a == b:
	case a.Began >= b.Began:
		a.joins = b
	default:
		b.joins = a
	}
}
