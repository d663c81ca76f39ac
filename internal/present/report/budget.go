package report

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
)

// Budget is what a page may hold.
type Budget struct {
	// Weight is a number of records, where long ones count as several.
	Weight    int
	PageBytes int
}

// UsualBudget fits a million records with hpclog's own around them. More than that, and a search is no longer instant.
var UsualBudget = Budget{Weight: 1_200_000, PageBytes: 20_000_000}

// bytesPerWeight bounds the text that the browser has to hold and search.
const bytesPerWeight = 320

func weightOf(entry *logfile.Entry) int {
	if entry.Text != nil {
		return 1 + len(entry.Text)/bytesPerWeight
	}
	e := entry.Event()
	return 1 + (len(e.Values)+len(e.Site.Definition))/bytesPerWeight
}

// fit returns a page within the limit, for records that weigh total. Only packing shows how well records
// compress and what the chosen ones weigh, so it may have to try several rooms. Each costs a reading of the logs.
func fit(limit Budget, total int, try func(room int) (page []byte, weight int, err error)) (best []byte, _ error) {
	const margin, wellUsed, closeEnough = 0.95, 0.7, 1.5
	room := total
	if total > limit.Weight {
		room = int(margin * float64(limit.Weight))
	}
	for fits, tooLarge, shrink := 0, 0, closeEnough; ; {
		page, weight, err := try(room)
		if err != nil {
			return nil, err
		}
		load, isFirst := max(float64(len(page))/float64(limit.PageBytes), float64(weight)/float64(limit.Weight)), tooLarge == 0
		if load <= 1 || room == 0 {
			best, fits = page, room
		} else {
			tooLarge = room
		}
		switch {
		case room == 0 || load <= 1 && (isFirst || load >= wellUsed) || best != nil && float64(tooLarge) <= closeEnough*float64(fits)+1:
			return best, nil
		case isFirst:
			room = int(margin * float64(room) / load)
		case best == nil: // the bytes are unevenly spread over the records
			room, shrink = int(float64(room)/shrink), 2*shrink
		default:
			room = max(int(math.Sqrt(float64(fits)*float64(tooLarge))), fits+1)
		}
	}
}

// focus is what the verdict points at.
type focus struct {
	ranks   []int
	moments []int64
}

// window is a stretch of corrected time, both ends included.
type window struct{ from, to int64 }

// choose sets the head and tail of each stream so that they weigh at most room, together
// with the records of all ranks in the windows that it returns.
func (s *survey) choose(room int, on focus) (windows []window) {
	classes, blamed := map[record.Level][]*stream{}, []*stream{}
	for _, r := range s.ranks {
		for _, stream := range r.streams {
			stream.head, stream.tail = 0, 0
			classes[stream.class] = append(classes[stream.class], stream)
			if stream.class == record.Trace && slices.Contains(on.ranks, r.Number) {
				blamed = append(blamed, stream)
			}
			if s.weight <= room {
				stream.tail = stream.records
			}
		}
	}
	if s.weight <= room {
		return nil
	}
	room -= share(classes[record.Error], room/3)
	room -= share(classes[record.Warn], 2*room/3)
	room -= share(blamed, room/4)
	if len(on.moments) > 0 {
		windows, room = s.around(on.moments, room/4), room-room/4
	}
	share(classes[record.Trace], room)
	// The first of many warnings often says more than the last.
	for _, stream := range slices.Concat(classes[record.Error], classes[record.Warn]) {
		stream.head = stream.tail / 2
		stream.tail -= stream.head
	}
	return windows
}

// share adds to the tails in equal parts of room. What a short stream does not need goes to the others.
// It returns the weight that it gave.
func share(streams []*stream, room int) (given int) {
	each := func(s *stream) float64 { return float64(max(s.weight, 1)) / float64(max(s.records, 1)) }
	wanted := func(s *stream) float64 { return each(s) * float64(s.records-s.tail) }
	streams = slices.SortedStableFunc(slices.Values(streams), func(a, b *stream) int { return cmp.Compare(wanted(a), wanted(b)) })
	left := float64(room)
	for i, s := range streams {
		more := min(s.records-s.tail, int(left/float64(len(streams)-i)/each(s)))
		s.tail, left = s.tail+more, left-each(s)*float64(more)
	}
	return room - int(left)
}

// around returns a window around each moment. Together they weigh about room.
func (s *survey) around(moments []int64, room int) (windows []window) {
	slices.Sort(s.milestones)
	reach := (room/len(moments)/milestoneWeight - 1) / 2
	if reach <= 0 {
		return nil
	}
	for _, moment := range moments {
		at := sort.Search(len(s.milestones), func(i int) bool { return s.milestones[i] >= moment })
		// The ends stay outside, since any number of records may have one time.
		from, to := s.milestones[max(at-reach-1, 0)]+1, s.milestones[min(at+reach, len(s.milestones)-1)]-1
		windows = append(windows, window{from, to})
	}
	return windows
}
