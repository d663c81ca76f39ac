package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// topic is a part of the set-up that a log has in full, or not at all. Differences are listed in this order.
type topic int

const (
	ofLaunch topic = iota
	ofMPI
	ofVariables
	ofLimits
	ofLibraries
	ofMachine
	ofLoader
	ofCapture // is not listed
)

// setup has, for each topic and name, the values that the nodes have.
type setup map[topic]map[string][]string

func (s setup) add(t topic, name, value string) {
	const mostNames, mostValues = 1000, 3
	if s[t] == nil {
		s[t] = map[string][]string{}
	}
	values := s[t][name]
	// The least are kept, so that the order of the nodes does not matter.
	if at, isKnown := slices.BinarySearch(values, value); !isKnown && value != "" && (values != nil || len(s[t]) < mostNames) {
		values = slices.Insert(values, at, strings.Clone(value))
		s[t][strings.Clone(name)] = values[:min(len(values), mostValues)]
	}
}

// addList takes items such as name=value.
func (s setup) addList(t topic, prefix, list, separator string) {
	for item := range strings.SplitSeq(list, separator) {
		if name, value, _ := strings.Cut(item, "="); name != "SLURM_JOB_END_TIME" {
			s.add(t, prefix+name, value)
		}
	}
}

// see takes a record of record.KindSetup, or one that tells what the loader does.
func (s setup) see(e *record.Event, kind record.Kind) {
	if kind != record.KindSetup {
		s.add(ofLoader, record.LoadChannel+": "+e.Message(), "logged")
		return
	}
	s.addList(ofVariables, "", e.Field(record.VariablesKey).Text, "\n")
	s.addList(ofLimits, "limit ", e.Field(record.LimitsKey).Text, " ")
	if libraries := e.Field(record.LibrariesKey).Text; libraries != "" {
		s.addList(ofLibraries, "", libraries, "\n")
	}
	for stream := range strings.FieldsSeq(e.Field(record.CapturedKey).Text) {
		s.add(ofCapture, stream, "written")
	}
	for key, name := range map[string]string{
		record.DirKey: "folder", record.ModelKey: "CPU model", record.CPUsKey: "CPUs", record.HeldCPUsKey: "CPUs held",
		record.QuotaKey: "millicores", record.LimitBytesKey: "bytes of memory",
	} {
		if field := e.Field(key); field.Key != "" {
			s.add(ofMachine, name, format.PlainValue(field))
		}
	}
}

// captures reports whether all lines of a stream are known to be in the log.
func (s setup) captures(stream string) bool { return s[ofCapture][stream] != nil }

func (r *Result) compareSetups(runs [2]*run) {
	for _, own := range runs {
		if own.launch.Streamed {
			continue
		}
		own.setup.add(ofLaunch, "ranks", fmt.Sprint(own.heading().Size))
		own.setup.add(ofLaunch, "nodes", fmt.Sprint(len(own.launch.Hosts)))
		for _, k := range own.launch.Ranks {
			own.setup.add(ofLaunch, "command", k.Main.Command)
			if library := k.Caller.Extras().Library; library != "" {
				own.setup.add(ofMPI, "MPI", library)
			}
		}
	}
	a, b := runs[0].setup, runs[1].setup
	for t := range ofCapture {
		if a[t] == nil || b[t] == nil {
			continue
		}
		all := maps.Clone(a[t])
		maps.Copy(all, b[t])
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if !slices.Equal(a[t][name], b[t][name]) {
				r.Setup = append(r.Setup, Setting{name, strings.Join(a[t][name], " | "), strings.Join(b[t][name], " | ")})
			}
		}
	}
	if a[ofVariables] == nil || b[ofVariables] == nil {
		r.Notes = append(r.Notes, "libraries, limits and variables are not compared; hpclog run logs them, to a file")
	} else if a[ofLibraries] == nil || b[ofLibraries] == nil {
		r.Notes = append(r.Notes, "libraries are not compared, since a run has not logged them")
	}
}
