package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hpclog/hpclog/internal/record"
)

// builtinChannels exist even in a program that never reaches them.
var builtinChannels = []string{
	record.LoadChannel, record.MemoryChannel, record.OpenCLChannel, record.CUDAChannel, record.MPIChannel, record.TorchChannel, "omp",
	record.CrashChannel, record.OwnChannel,
}

// othersLevels are what other loggers call a level. Here they could be channels.
var othersLevels = map[string]record.Level{"err": record.Error, "critical": record.Error, "panic": record.Fatal, "dpanic": record.Error}

// Hints returns a "did you mean" for each name in c.Named that matches none of channels but is close to one.
func (c *Config) Hints(channels []string) []string {
	var known []string // every name that would have matched
	for _, channel := range slices.Concat(channels, builtinChannels) {
		for name := Lower(channel); name != ""; name = name[:max(strings.LastIndexByte(name, '.'), 0)] {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	known = append(slices.Compact(known), "all")

	var hints []string
	for _, name := range c.Named {
		if slices.Contains(known, name) {
			continue
		}
		if level, isLevel := othersLevels[name]; isLevel {
			hints = append(hints, fmt.Sprintf("no channel is called %q: did you mean the level %q?", name, level))
		} else if meant := Closest(name, known); meant != "" {
			hints = append(hints, fmt.Sprintf("no channel is called %q: did you mean %q?", name, meant))
		}
	}
	return hints
}

// Closest returns the candidate that name is probably a typo of, or "".
func Closest(name string, candidates []string) string {
	best, bestDistance := "", min(len(name)/3, 2)+1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(name, candidate)
		shorter := min(len(name), len(candidate))
		if distance == 2 && sortedLetters(name) == sortedLetters(candidate) || // two letters swapped
			shorter >= 3 && name[:shorter] == candidate[:shorter] && !strings.Contains(name[shorter:], ".") || // a prefix: solv for solver
			strings.HasSuffix(candidate, "."+name) {
			distance = min(distance, 1)
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

func sortedLetters(name string) string {
	letters := []byte(name)
	slices.Sort(letters)
	return string(letters)
}
