package report

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present/report/numbers"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// A page that cannot have all records still has the landmarks of each quantity: in each cell of a grid over ranks and time,
// the records with its first, last, lowest and highest value, and with its first NaN or infinity. So the script finds
// the same extremes among the page's records as there are among all, and a chart misses no spike.

// finestSteps is more than a chart has points.
const finestSteps = 512

// Few people chart the fields of calls, or what comes far down the list. Those grids get fewer cells.
const rarePrice, mostFavoured = 16, 8

// tally is a reading of all numbers.
type tally struct {
	*numbers.Scanner
	// grids has one for each quantity, by its ID.
	grids []*grid
	// cells counts those of all grids. allowance is how many each may have.
	cells, allowance int
	records          int
}

type grid struct {
	// rows has the cells of each group of ranks, in the order of time.
	rows  map[int]*[]cell
	cells int
	// A cell has 1<<rankShift ranks, and 1<<stepShift of the finest steps.
	rankShift, stepShift int
	// price is what a cell takes of the allowance.
	price int
}

type cell struct {
	step, values, notFinite int
	// Those that it has no value for have the weight 0.
	first, last, lowest, highest, firstNotFinite landmark
}

// landmark is a value, and the record that has it. Its time is the page's, and nth is its place in the reading.
type landmark struct {
	value       float64
	time        int64
	nth, weight int
}

// isBefore is the order of the page's records.
func (l *landmark) isBefore(other *landmark) bool {
	return l.time < other.time || l.time == other.time && l.nth < other.nth
}

func (l *landmark) isFinite() bool { return math.Abs(l.value) <= math.MaxFloat64 }

func (c *cell) consider(l *landmark) {
	if c.first.weight == 0 || l.isBefore(&c.first) {
		c.first = *l
	}
	if c.last.weight == 0 || c.last.isBefore(l) {
		c.last = *l
	}
	if !l.isFinite() {
		if c.firstNotFinite.weight == 0 || l.isBefore(&c.firstNotFinite) {
			c.firstNotFinite = *l
		}
		return
	}
	if c.lowest.weight == 0 || l.value < c.lowest.value || l.value == c.lowest.value && l.isBefore(&c.lowest) {
		c.lowest = *l
	}
	if c.highest.weight == 0 || l.value > c.highest.value || l.value == c.highest.value && l.isBefore(&c.highest) {
		c.highest = *l
	}
}

func (c *cell) landmarks(yield func(*landmark) bool) {
	for _, l := range []*landmark{&c.first, &c.last, &c.lowest, &c.highest, &c.firstNotFinite} {
		if l.weight > 0 && !yield(l) {
			return
		}
	}
}

// cellAt returns one that is valid until the next call. A value that comes late goes into the newest.
func (g *grid) cellAt(group, step int) *cell {
	row := g.rows[group]
	if row == nil {
		row = new([]cell)
		g.rows[group] = row
	}
	if len(*row) == 0 || (*row)[len(*row)-1].step < step {
		*row, g.cells = append(*row, cell{step: step}), g.cells+1
	}
	return &(*row)[len(*row)-1]
}

// coarsen merges cells in time until each rank has one, and then ranks.
func (g *grid) coarsen() {
	rows, byRank, byStep := g.rows, 0, 1
	if finestSteps>>g.stepShift == 1 {
		byRank, byStep = 1, 0
	}
	g.rows, g.cells, g.rankShift, g.stepShift = make(map[int]*[]cell, len(rows)), 0, g.rankShift+byRank, g.stepShift+byStep
	for group, row := range rows {
		for i := range *row {
			from := &(*row)[i]
			into := g.cellAt(group>>byRank, from.step>>byStep)
			into.values, into.notFinite = into.values+from.values, into.notFinite+from.notFinite
			for l := range from.landmarks {
				into.consider(l)
			}
		}
	}
}

func (t *tally) fit(g *grid) {
	for g.cells > max(t.allowance/g.price, 1) {
		t.cells -= g.cells
		g.coarsen()
		t.cells += g.cells
	}
}

// shrink lowers the allowance, and reports false if it is at its least.
func (t *tally) shrink() bool {
	if t.allowance <= 1 {
		return false
	}
	t.allowance = 3 * t.allowance / 4
	for _, g := range t.grids {
		if g != nil {
			t.fit(g)
		}
	}
	return true
}

func (t *tally) gridOf(q *numbers.Quantity) *grid {
	for len(t.grids) <= q.ID {
		t.grids = append(t.grids, nil)
	}
	if t.grids[q.ID] == nil {
		t.grids[q.ID] = &grid{rows: map[int]*[]cell{}, price: 1}
		if record.JoinsRanks(q.Channel) {
			t.grids[q.ID].price = rarePrice
		}
	}
	return t.grids[q.ID]
}

// tally reads the logs again, and has at most mostCells at any time, or one for each quantity.
func (s *survey) tally(ctx context.Context, logs *store.Logs, mostCells int) *tally {
	t := &tally{Scanner: numbers.NewScanner(), allowance: mostCells}
	s.rewind()
	stepsEachMicro := finestSteps / float64(s.span/1000+2)
	logs.Replay(ctx, s.launch, store.ByHost, func(a *store.Author, e *logfile.Entry) {
		r := s.rankOf(a)
		line, l := t.Scan(e, &r.streamOf(e).table), landmark{time: s.micros(e.Time, r.Ahead), nth: t.records, weight: weightOf(e)}
		step := min(max(int(float64(l.time)*stepsEachMicro), 0), finestSteps-1)
		for i, q := range line.Quantities {
			if q == nil {
				continue
			}
			g := t.gridOf(q)
			before := g.cells
			// Rank -1 is that of a record which names none.
			c := g.cellAt(max(r.Number, 0)>>g.rankShift, step>>g.stepShift)
			l.value, c.values = line.Holes[i].Value(line.Body), c.values+1
			if c.consider(&l); !l.isFinite() {
				c.notFinite++
			}
			t.cells += g.cells - before
			t.fit(g)
		}
		for t.records++; t.cells > mostCells && t.shrink(); {
		}
	})
	return t
}

// choose returns landmarks that weigh at most room, by their places in a reading. If even one cell
// for each quantity is too much, they are only those of the first few, and at least of one.
func (t *tally) choose(quantities []numbers.Quantity, room int) (chosen []int, weight, covered int) {
	for _, q := range quantities[min(len(quantities), mostFavoured):] {
		t.grids[q.ID].price = rarePrice
	}
	for {
		weights, isCoarsest := map[int]int{}, t.allowance <= 1
		for weight, covered = 0, 0; covered < len(quantities); covered++ {
			own, more := t.grids[quantities[covered].ID].weights(), 0
			for nth, each := range own {
				more += each - weights[nth]
			}
			if weight+more > room && (covered > 0 || !isCoarsest) {
				break
			}
			maps.Copy(weights, own)
			weight += more
		}
		if covered == len(quantities) || isCoarsest {
			return slices.Sorted(maps.Keys(weights)), weight, covered
		}
		for cells := t.cells; t.cells == cells && t.shrink(); {
		}
	}
}

// weights returns that of each landmark, by its place in a reading.
func (g *grid) weights() map[int]int {
	weights := map[int]int{}
	for _, row := range g.rows {
		for i := range *row {
			for l := range (*row)[i].landmarks {
				weights[l.nth] = l.weight
			}
		}
	}
	return weights
}

// total is the first and last rank of a group, how many values of a quantity they have, and how many of those are not finite.
type total [4]int

func (t *tally) totals(q numbers.Quantity, ranks int) (all []total) {
	g := t.grids[q.ID]
	for _, group := range slices.Sorted(maps.Keys(g.rows)) {
		sum := total{group << g.rankShift, max(min((group+1)<<g.rankShift, ranks)-1, 0)}
		for _, c := range *g.rows[group] {
			sum[2], sum[3] = sum[2]+c.values, sum[3]+c.notFinite
		}
		all = append(all, sum)
	}
	return all
}
