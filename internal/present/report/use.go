package report

import (
	"cmp"
	"fmt"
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

// nodePart is the ranks that share a history. That is all on a node, unless a script and no launcher has started them.
type nodePart struct {
	host  string
	began int64
}

// nodeUse is the longest history that they have logged. Its times are on the clock of the rank that has.
type nodeUse struct {
	rank         *rank
	lasted, step int64
	values       [len(measures)][]float32
}

func (s *survey) seeUse(r *rank, e *record.Event) {
	began, err := time.Parse(time.RFC3339Nano, e.Field(record.NodeBeganKey).Text)
	n := &nodeUse{rank: r, lasted: e.Field(record.NodeDurationKey).Int(), step: e.Field(record.NodeStepKey).Int()}
	part := nodePart{r.Host, began.UnixNano()}
	if known := s.nodes[part]; err != nil || n.step <= 0 || known != nil && known.lasted > n.lasted {
		return
	}
	for i, m := range measures {
		for word := range strings.SplitSeq(e.Field(m.key).Text, ",") {
			number, _ := strconv.ParseInt(word, 10, 64) // a damaged one is drawn as 0
			n.values[i] = append(n.values[i], float32(float64(number)*m.scale))
		}
	}
	s.nodes[part] = n
}

// use returns a plot for each measure with a curve for each node, and the nodes that have none.
func (s *survey) use() (plots []*plot, unseen []string) {
	parts, onHost := slices.SortedFunc(maps.Keys(s.nodes), func(a, b nodePart) int { return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.began, b.began)) }), map[string]int{}
	for _, part := range parts {
		onHost[part.host]++
	}
	unseen = slices.DeleteFunc(slices.Clone(s.launch.Hosts), func(host string) bool { return onHost[host] > 0 })
	if len(s.nodes) == 0 {
		return nil, unseen
	}
	for i, m := range measures {
		p := &plot{Title: m.title, Unit: m.unit}
		for _, part := range parts {
			n, name := s.nodes[part], line(part.host)
			if onHost[part.host] > 1 {
				name += fmt.Sprint(", rank ", n.rank.Number)
			}
			from := s.micros(part.began, n.rank.Ahead)
			p.Curves = append(p.Curves, curve{name, from, from + n.lasted/1000, float64(n.step) / 1000, n.values[i]})
		}
		plots = append(plots, p)
	}
	return plots, unseen
}
