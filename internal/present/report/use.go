package report

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// plot is a chart of amounts over time. page/src/index.ts says what the fields mean.
type plot struct {
	Title  string  `json:"-"`
	Unit   string  `json:"unit"`
	Curves []curve `json:"curves"`
}

type curve struct {
	Name   string    `json:"name"`
	From   int64     `json:"from"`
	To     int64     `json:"to"`
	Step   float64   `json:"step"`
	Values []float32 `json:"values"`
}

// measures are the lists in a record of a node's use. Each number times the scale is in the unit.
var measures = [...]struct {
	key, title, unit string
	scale            float64
}{
	{record.NodeCPUKey, "CPU, in busy cores", "", 1e-3}, {record.NodeResidentKey, "Memory", "B", 1},
	{record.NodeReadKey, "Reading", "B/s", 1}, {record.NodeWrittenKey, "Writing", "B/s", 1},
}

// nodeUse is the longest history that a node has logged. Its times are on the clock of the rank that has.
type nodeUse struct {
	rank                *rank
	began, lasted, step int64
	values              [len(measures)][]float32
}

func (s *survey) seeUse(r *rank, e *record.Event) {
	began, err := time.Parse(time.RFC3339Nano, e.Field(record.NodeBeganKey).Text)
	n := &nodeUse{rank: r, began: began.UnixNano(), lasted: e.Field(record.NodeDurationKey).Int(), step: e.Field(record.NodeStepKey).Int()}
	if known := s.nodes[r.Host]; err != nil || n.step <= 0 || known != nil && known.lasted > n.lasted {
		return
	}
	for i, m := range measures {
		for word := range strings.SplitSeq(e.Field(m.key).Text, ",") {
			number, _ := strconv.ParseInt(word, 10, 64) // a damaged one is drawn as 0
			n.values[i] = append(n.values[i], float32(float64(number)*m.scale))
		}
	}
	s.nodes[r.Host] = n
}

// use returns a plot for each measure with a curve for each node, and the nodes that have none.
func (s *survey) use() (plots []*plot, unseen []string) {
	unseen = slices.DeleteFunc(slices.Clone(s.launch.Hosts), func(host string) bool { return s.nodes[host] != nil })
	if len(s.nodes) == 0 {
		return nil, unseen
	}
	for i, m := range measures {
		p := &plot{Title: m.title, Unit: m.unit}
		for _, host := range slices.Sorted(maps.Keys(s.nodes)) {
			n := s.nodes[host]
			from := s.micros(n.began, n.rank.Ahead)
			p.Curves = append(p.Curves, curve{line(host), from, from + n.lasted/1000, float64(n.step) / 1000, n.values[i]})
		}
		plots = append(plots, p)
	}
	return plots, unseen
}
