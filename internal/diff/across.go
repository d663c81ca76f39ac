package diff

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/judge"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/words"
	"github.com/hpclog/hpclog/internal/settings"
)

// This file compares ranks with each other. A is then one rank, the reference, and B is each of the others.

// CompareRanks sets ranks of one run against the reference: the others that are named, or all if none is.
func CompareRanks(ctx context.Context, logs *store.Logs, reference int, others settings.Ranks, options Options) (*Result, error) {
	file, err := tape.Create()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hosts := hostsOf(logs)
	runs, err := load(ctx, logs, file, &extractor{Options: &options, hosts: hosts, acrossRanks: true})
	if err != nil {
		return nil, err
	}
	chosen := func(r *run) []*rank {
		return slices.DeleteFunc(r.allRanks(), func(k *rank) bool { return k.Number == reference || others.Len() > 0 && !others.Has(k.Number) })
	}
	runs = slices.DeleteFunc(runs, func(r *run) bool { return r.ranks[reference] == nil })
	if len(runs) == 0 {
		return nil, fmt.Errorf("--rank: the run has no log of rank %d", reference)
	}
	runs = slices.DeleteFunc(runs, func(r *run) bool { return len(chosen(r)) == 0 })
	if len(runs) == 0 {
		return nil, fmt.Errorf("--rank: the run has no log of a rank to compare with rank %d", reference)
	}
	result := firstToTell(len(runs), func(i int) *Result {
		r := runs[i]
		result := compareRanksWith(r.ranks[reference], chosen(r), r.allRanks(), &options, hosts)
		var absent settings.Ranks
		for number := range r.heading().Size {
			if r.ranks[number] == nil && (others.Len() == 0 || others.Has(number)) {
				absent.Add(number)
			}
		}
		if absent.Len() > 0 {
			result.Limits = append(result.Limits, "there is no log of "+judge.Named(absent))
		}
		return result
	})
	result.noteUnknownChannels(options.Channels, runs)
	result.noteUnread("the run", logs.Job)
	result.decide()
	return result, file.Err()
}

// areTwoRanks reports whether each of the logs has only one rank, and not the same.
func areTwoRanks(logs [2]*store.Logs) bool {
	a, b := logs[0].Launches, logs[1].Launches
	return len(a) == 1 && len(b) == 1 && len(a[0].Ranks) == 1 && len(b[0].Ranks) == 1 && a[0].Ranks[0].Number != b[0].Ranks[0].Number
}

func (r *run) allRanks() []*rank {
	return slices.SortedFunc(maps.Values(r.ranks), func(a, b *rank) int { return a.Number - b.Number })
}

// compareRanksWith takes another reference if the one that it is given turns out to be the odd one.
func compareRanksWith(reference *rank, others, all []*rank, options *Options, hosts words.Hosts) *Result {
	comparer := &words.Comparer{Tolerance: options.Tolerance, Hosts: hosts, CountsDurations: options.Durations}
	left := findUnshared(all, comparer)
	compare := func(reference *rank, others []*rank) (result *Result, pairs []*rankPair) {
		for _, k := range others {
			pairs = append(pairs, &rankPair{runs: [2]*run{reference.run, k.run}, sides: [2]*rank{reference, k}, number: k.Number, options: options, unshared: left})
		}
		result = newResult(reference.run, others[0].run)
		result.Reference = new(reference.Number)
		result.comparePairs(pairs, hosts)
		return result, pairs
	}
	result, pairs := compare(reference, others)
	if usual := outvoter(result, pairs, comparer); usual != nil {
		result, _ = compare(usual, append([]*rank{reference}, slices.DeleteFunc(slices.Clone(others), func(k *rank) bool { return k == usual })...))
		result.Notes = slices.Insert(result.Notes, 0, fmt.Sprintf("rank %d differs from most ranks, so A is rank %d instead", reference.Number, usual.Number))
	}
	left.tell(result, all)
	return result
}

// outvoter returns the rank that parts first from the reference, if most ranks do so at that record and agree with it. Otherwise it returns nil.
func outvoter(result *Result, pairs []*rankPair, comparer *words.Comparer) *rank {
	if result.First == nil {
		return nil
	}
	first := pairs[slices.IndexFunc(pairs, func(pair *rankPair) bool { return pair.number == result.First.Rank })].first
	votes := 0
	for _, pair := range pairs {
		at := pair.first
		if at == nil || at.Kind != first.Kind || (at.A == nil) != (first.A == nil) || (at.B == nil) != (first.B == nil) {
			continue
		}
		if at.Kind == OtherEnd && at.EndB == first.EndB ||
			at.Kind != OtherEnd && (at.A == nil || *at.A == *first.A) && (at.B == nil || comparer.Same(at.records[1].Text, first.records[1].Text)) {
			votes++
		}
	}
	if 2*votes <= len(pairs)+1 {
		return nil
	}
	return first.pair.sides[1]
}

// unshared knows the statements in which ranks differ by design.
type unshared struct {
	// beyondRank0 has those that another rank logs. It is nil if they are too many to list.
	beyondRank0 map[uint64]bool
	// own has those that differ from rank to rank in their first record already, as the bounds of each rank's cells do.
	own map[uint64]bool
}

func findUnshared(all []*rank, comparer *words.Comparer) *unshared {
	u := &unshared{map[uint64]bool{}, map[uint64]bool{}}
	firsts, hasUnlisted := map[uint64][]string{}, false
	for _, k := range all {
		seen := map[uint64]bool{}
		for _, p := range k.parts {
			hasUnlisted = hasUnlisted || p.hasUnlisted && k.Number != 0
			for id, s := range p.statements {
				u.beyondRank0[id] = u.beyondRank0[id] || k.Number != 0
				// Which record of several threads comes first is chance.
				if !seen[id] && !s.isShared() && s.first != "" {
					seen[id], firsts[id] = true, append(firsts[id], s.first)
				}
			}
		}
	}
	if hasUnlisted {
		u.beyondRank0 = nil
	}
	for id, texts := range firsts {
		isOwn := len(texts) > 2 // of two ranks that differ, either may be wrong
		for i := 0; i < len(texts) && isOwn; i++ {
			isOwn = !comparer.Same(texts[i], texts[(i+1)%len(texts)])
		}
		if isOwn {
			u.own[id] = true
		}
	}
	return u
}

// has is false for nil. Warnings and errors always count.
func (u *unshared) has(r *tape.Record) bool {
	return u != nil && r.Level < record.Warn && r.Statement != lastCalls && (u.own[r.Statement] || u.beyondRank0 != nil && !u.beyondRank0[r.Statement])
}

func (u *unshared) tell(result *Result, all []*rank) {
	if len(u.own) > 0 {
		example := find(all, func(r *tape.Record) bool { return u.own[r.Statement] })
		result.Limits = append(result.Limits, "statements that differ from rank to rank from their first record on are not compared, as in: "+example)
	}
	rank0 := slices.DeleteFunc(slices.Clone(all), func(k *rank) bool { return k.Number != 0 })
	if example := find(rank0, func(r *tape.Record) bool { return u.has(r) && !u.own[r.Statement] }); example != "" {
		result.Notes = append(result.Notes, "what only rank 0 logs is not compared, as in: "+example)
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(all[0].run.channels)), record.JoinsRanks) {
		result.Notes = append(result.Notes, "calls of MPI and PyTorch are not compared, since their peers and counts depend on the rank; hpclog why checks that they match")
	}
}

// namedRank matches a number after a word that says it is a rank. Elsewhere a 2 on rank 2 may well be a count.
var namedRank = regexp.MustCompile(`(?i)\b((?:(?:(?:my|mpi|world)_?)?rank|my_?id|process|proc|pe)[ =:#]*)(\d+)(\.\d|\w)?`)

// withoutOwnNumber puts a mark in the place of the rank's own number.
func withoutOwnNumber(text string, rank int) string {
	own := strconv.Itoa(rank)
	if !strings.Contains(text, own) {
		return text
	}
	return namedRank.ReplaceAllStringFunc(text, func(match string) string {
		parts := namedRank.FindStringSubmatch(match)
		if number, _ := strconv.Atoi(parts[2]); number == rank && parts[3] == "" {
			return parts[1] + "#"
		}
		return match
	})
}
