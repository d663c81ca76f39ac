package report

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/explain"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/settings"
)

const (
	// labelledRanks is how many ranks can each have a row with a name.
	labelledRanks = 24
	pictureRows   = 128
	maxSpotlights = 6
)

type activityView struct {
	Strips []strip
	// All is set for a large job. It shows every rank, and Strips then has
	// only the typical row and the unusual ranks.
	All   *picture
	Ticks []mark
	Nanos int64
}

type strip struct {
	Label, Note string
	Image       template.URL
}

type picture struct {
	Image         template.URL
	Rows          int
	PerRow        int
	Names         []string // for each row, the ranks that it stands for
	Ticks, Marked []mark
}

// mark is a label at a percentage of an axis.
type mark struct{ At, Label string }

// look is what decides a cell's colour. Its floats run from 0 to 1.
type look struct {
	alive, busy, inMPI float64
	level              record.Level
}

func (s *survey) lookAt(r *rank, at int, busiest float64) (l look) {
	c := r.cells[at]
	l = look{busy: math.Log1p(float64(c.records)) / busiest, inMPI: min(float64(c.inMPI), 1), level: c.level}
	if at >= s.column(r.first) && at <= s.column(r.last) {
		l.alive = 1
	}
	return l
}

// colour is legible on both a light and a dark page. Keep it in step with the legend in page.css.
func (l look) colour() color.NRGBA {
	switch {
	case l.level >= record.Error:
		return color.NRGBA{0xe5, 0x32, 0x3b, 0xff}
	case l.level == record.Warn:
		return color.NRGBA{0xf2, 0xa9, 0x00, 0xff}
	case l.inMPI > 0.5:
		return color.NRGBA{0x8e, 0x6c, 0xe8, uint8(l.inMPI * 0xd0)}
	case l.busy > 0:
		return color.NRGBA{0x14, 0x9e, 0xa8, uint8(0x60 + l.busy*0x9f)}
	}
	return color.NRGBA{0x80, 0x88, 0x90, uint8(l.alive * 0x38)}
}

func encode(rows [][columns]look) template.URL {
	picture := image.NewNRGBA(image.Rect(0, 0, columns, len(rows)))
	for y := range rows {
		for x, l := range rows[y] {
			picture.SetNRGBA(x, y, l.colour())
		}
	}
	var out bytes.Buffer
	_ = png.Encode(&out, picture) // writing to memory cannot fail
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(out.Bytes()))
}

// painter compares each rank with the typical one.
type painter struct {
	*survey
	busiest float64
	typical [columns]look
	oddness map[*rank]float64
}

func (s *survey) newPainter(ranks []*rank) *painter {
	p := &painter{survey: s, busiest: 1, oddness: map[*rank]float64{}}
	for _, r := range ranks {
		for _, c := range r.cells {
			p.busiest = max(p.busiest, math.Log1p(float64(c.records)))
		}
	}
	looks, values := make([]look, len(ranks)), make([]float64, len(ranks))
	middle := func(of func(look) float64) float64 {
		for i, l := range looks {
			values[i] = of(l)
		}
		return median(values)
	}
	for at := range columns {
		for i, r := range ranks {
			looks[i] = s.lookAt(r, at, p.busiest)
		}
		t := look{
			middle(func(l look) float64 { return l.alive }), middle(func(l look) float64 { return l.busy }),
			middle(func(l look) float64 { return l.inMPI }), record.Level(middle(func(l look) float64 { return float64(l.level) })),
		}
		for i, l := range looks {
			p.oddness[ranks[i]] += math.Abs(l.alive-t.alive) + math.Abs(l.busy-t.busy) + math.Abs(l.inMPI-t.inMPI)
		}
		p.typical[at] = t
	}
	return p
}

func (p *painter) row(r *rank) (row [columns]look) {
	for at := range row {
		row[at] = p.lookAt(r, at, p.busiest)
	}
	return row
}

// blamed returns the ranks and kind of the first finding, unless that finding blames every rank.
func blamed(findings []explain.Finding, ranks int) (set settings.Ranks, kind string) {
	if len(findings) > 0 && findings[0].Ranks.Len() < ranks {
		return findings[0].Ranks, findings[0].Kind
	}
	return set, ""
}

func (s *survey) activity(ranks []*rank, findings []explain.Finding) activityView {
	view := activityView{Nanos: s.span}
	for i := range 5 {
		view.Ticks = append(view.Ticks, mark{percent(float64(i) / 4), duration(s.span / 4 * int64(i))})
	}
	if len(ranks) == 0 {
		return view
	}
	p := s.newPainter(ranks)
	guilty, kind := blamed(findings, len(ranks))
	var all []float64
	for _, r := range ranks {
		all = append(all, p.oddness[r])
	}
	threshold := 3*median(all) + columns/20
	notes := map[*rank]string{}
	for _, r := range ranks {
		if guilty.Has(r.number) {
			notes[r] = kind
			p.oddness[r] += 4 * columns // sort blamed ranks first: any other rank scores at most 3 a column
		} else if p.oddness[r] > threshold && len(ranks) > max(2, 2*guilty.Len()) {
			// Only while most ranks are not blamed: otherwise the typical rank is itself a blamed one.
			notes[r] = "unlike the others"
		}
	}
	shown := ranks
	if len(ranks) > labelledRanks {
		shown = slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return notes[r] == "" })
		slices.SortStableFunc(shown, func(a, b *rank) int { return cmp.Compare(p.oddness[b], p.oddness[a]) })
		shown = shown[:min(len(shown), maxSpotlights)]
		view.All = p.picture(ranks, shown)
		view.Strips = []strip{{Label: "typical", Image: encode([][columns]look{p.typical})}}
	}
	for _, r := range shown {
		view.Strips = append(view.Strips, strip{fmt.Sprint("rank ", r.number), notes[r], encode([][columns]look{p.row(r)})})
	}
	return view
}

// picture draws one row for each group of ranks: that of its most unusual
// rank, with the worst level of any. An average would hide both.
func (p *painter) picture(ranks, marked []*rank) *picture {
	chunks := groups(ranks, pictureRows)
	out, rows := &picture{Rows: len(chunks), PerRow: len(chunks[0])}, make([][columns]look, len(chunks))
	for y, group := range chunks {
		oddest := slices.MaxFunc(group, func(a, b *rank) int { return cmp.Compare(p.oddness[a], p.oddness[b]) })
		rows[y] = p.row(oddest)
		for _, r := range group {
			for at, c := range r.cells {
				rows[y][at].level = max(rows[y][at].level, c.level)
			}
		}
		name := fmt.Sprint("rank ", oddest.number)
		if len(group) > 1 {
			name += fmt.Sprintf(", of %d-%d", group[0].number, group[len(group)-1].number)
		}
		out.Names = append(out.Names, name)
		at := percent((float64(y) + 0.5) / float64(len(chunks)))
		if slices.Contains(marked, oddest) {
			out.Marked = append(out.Marked, mark{at, fmt.Sprint("rank ", oddest.number)})
		}
		if y%max(len(chunks)/8, 1) == 0 {
			out.Ticks = append(out.Ticks, mark{at, fmt.Sprint(group[0].number)})
		}
	}
	out.Image = encode(rows)
	return out
}
