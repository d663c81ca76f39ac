package store

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/settings"
)

// records splits a text log. Further lines of a record start with a tab.
func records(text string) (all []string) {
	for line := range strings.Lines(text) {
		if line[0] == '\t' && len(all) > 0 {
			all[len(all)-1] += line
		} else {
			all = append(all, line)
		}
	}
	return all
}

var rankOf = regexp.MustCompile(`Z\]\[r(\d+) `)

// byRank gives each rank its own files, as if each had run on a node of its own.
func (r recording) byRank() recording {
	split := recording{}
	for name, text := range r {
		for _, record := range records(text) {
			split["r"+rankOf.FindStringSubmatch(record)[1]+"."+name] += record
		}
	}
	return split
}

// rotated cuts a file in up to three. Each later part begins with the start records of those who still run, as the sink's do.
func rotated(random *rand.Rand, name, text string) (parts recording, oldestFirst []string) {
	all := records(text)
	parts = recording{}
	var running []string
	numbers := map[string]int{}
	for part := 0; len(all) > 0; part++ {
		count, own := len(all), name
		if part < 2 && count > 1 {
			count, own = 1+random.IntN(count-1), settings.WithSuffix(name, fmt.Sprintf("-2026-01-01T00-00-0%d.000", part))
		}
		for _, start := range running {
			numbers[start]++
			parts[own] += numbered(start, numbers[start])
		}
		for _, record := range all[:count] {
			start := regexp.MustCompile(` part=\d+ again=true`).ReplaceAllString(record[strings.Index(record, "] [ ")+1:], "")
			at := slices.IndexFunc(running, func(other string) bool { return strings.HasSuffix(other, start) })
			switch rank := rankOf.FindString(record); {
			case strings.HasSuffix(record, "_kind=start\n") && at < 0:
				running, numbers[record] = append(running, record), 1
			case strings.HasSuffix(record, "_kind=start\n"): // the rank's next lines are this process's
				again := running[at]
				running, record = append(slices.Delete(running, at, at+1), again), numbered(again, numbers[again])
			case strings.HasSuffix(record, "_kind=end\n"):
				thread := regexp.MustCompile(` t\d+\]`).FindString(record)
				running = slices.DeleteFunc(running, func(other string) bool { return strings.Contains(other, rank+thread[1:]) })
			}
			parts[own] += record
		}
		oldestFirst, all = append(oldestFirst, own), all[count:]
	}
	return parts, oldestFirst
}

func numbered(start string, part int) string {
	return strings.Replace(start, " _kind=start", fmt.Sprintf(" part=%d again=true _kind=start", part), 1)
}

// damage does one thing to one file, and reports whether that has cost records.
func (r recording) damage(random *rand.Rand) (what string, lossy bool) {
	names := slices.Sorted(maps.Keys(r))
	name := names[random.IntN(len(names))]
	text := r[name]
	switch how := random.IntN(5); {
	case how == 0 || text == "":
		delete(r, name)
		return "removed " + name, true
	case how == 1:
		r[name] = text[:random.IntN(len(text))]
		return fmt.Sprint("cut ", name, " at byte ", len(r[name])), true
	case how == 2 && !strings.Contains(name, "-2026-"): // a rotated file is whole when it gets its name
		all := records(text)
		r[name] = strings.Join(all[:random.IntN(len(all))], "")
		return fmt.Sprint("cut ", name, " between records, at byte ", len(r[name])), true
	case strings.Contains(name, "-2026-") || r[settings.WithSuffix(name, "-2026-01-01T00-00-00.000")] != "" || !strings.HasSuffix(text, "\n"):
		return "", false
	default:
		parts, order := rotated(random, name, text)
		delete(r, name)
		maps.Copy(r, parts)
		if how == 3 {
			return "rotated " + name, false
		}
		gone := order[random.IntN(len(order))]
		delete(r, gone)
		return "rotated " + name + " and deleted " + gone, true
	}
}

// hasSameJob reports whether a verdict is about the job that another is about. If all of that job's records are gone, nothing can show that.
func hasSameJob(v, whole *judge.Verdict) bool {
	return v.Command == whole.Command && v.User == whole.User && v.Step == whole.Step && !v.Began.Before(whole.Began)
}

func TestDamageNeverMovesTheBlameNorHidesAFailure(t *testing.T) {
	rounds := 120
	if testing.Short() {
		rounds = 10
	}
	eachRecording(t, func(t *testing.T, want label, original recording) {
		whole := must(verdictOn(t, original.write(t)))
		mayBeBlamed := ranks(want.Blamed + "," + want.Awaited)
		for seed := range uint64(rounds) {
			random, files := rand.New(rand.NewPCG(seed, 28)), maps.Clone(original)
			if seed%4 != 0 {
				files = files.byRank()
			}
			var done []string
			anyLoss := false
			for left := 1 + random.IntN(4); left > 0 && len(files) > 0; left-- {
				what, lossy := files.damage(random)
				done, anyLoss = append(done, what), anyLoss || lossy
			}
			paths := must(filepath.Glob(files.write(t) + "/*"))
			random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
			v, err := verdictOn(t, paths...)
			if anyLoss && (err != nil || !hasSameJob(v, whole)) {
				continue
			} else if err != nil {
				t.Fatal(errors.Join(err, fmt.Errorf("seed %d: %q", seed, done)))
			}
			wrong := v.Outcome == judge.Succeeded && whole.Outcome != judge.Succeeded
			wrong = wrong || !anyLoss && (v.Outcome != whole.Outcome || v.Blamed.String() != want.Blamed)
			for rank := range v.Blamed.All {
				wrong = wrong || !mayBeBlamed.Has(rank)
			}
			if wrong {
				t.Fatalf("seed %d: after %q, the verdict on %+v is %s", seed, done, want, asJSON(v))
			}
		}
	})
}
