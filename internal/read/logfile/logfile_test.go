package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
	"github.com/hpclog/hpclog/internal/sink/format"
	"github.com/hpclog/hpclog/internal/sink/hlog"
)

var awkward = []string{
	"", "a", "word", " ", "\n", "\t", "\r", "\"", "\\", "=", "]", " ] ", "[", "{", "é", "µs", "\xff", "\x00", "\x1b[31m", "\u2028", "\ufeff",
	"12", "-0", "1e5", "true", "null", "k=v", `{"time":"`, "<stdout>:", hlog.Magic,
}

func randomText(random *rand.Rand) (text string) {
	for range random.IntN(4) {
		text += awkward[random.IntN(len(awkward))]
	}
	return text
}

func randomEvents(seed uint64, count int) (events []record.Event) {
	random := rand.New(rand.NewPCG(seed, 0))
	processes := []*record.Process{{Rank: 0, Host: "n01", PID: 7}, {Rank: 4095, Host: "n\n2", PID: 8}}
	for i := range count {
		var fields []record.Field
		for range random.IntN(4) {
			field := record.Field{Key: randomText(random), Kind: value.Kind(1 + random.IntN(9)), Number: random.Uint64() >> (8 * random.IntN(9))}
			switch field.Kind { //nolint:exhaustive // the others take any number
			case value.String:
				field.Text = randomText(random)
			case value.JSON:
				field.Text = []string{`{"a":[1,"b c"]}`, `"\u003c"`, "1.0", "null", "{cut"}[random.IntN(5)]
			case value.Float:
				field.Number = []uint64{field.Number, math.Float64bits(math.Inf(-1)), math.Float64bits(25), math.Float64bits(1e20)}[random.IntN(4)]
			case value.Float32:
				field.Number = uint64(uint32(field.Number))
			}
			fields = append(fields, field)
		}
		e := record.New(record.Place{Channel: randomText(random), File: randomText(random), Line: i % 3}, record.Level(random.IntN(6)), randomText(random), fields...)
		e.Time, e.Process, e.Thread = 1.8e18+int64(i)*1001, processes[random.IntN(2)], random.Int32N(1<<22)
		events = append(events, e)
	}
	return events
}

func encode(encoder format.Encoder, events []record.Event) []byte {
	data, _ := encoder.Encode(nil, events, math.MaxInt)
	return data
}

func encodeEach(line format.Line, events []record.Event) (texts []string) {
	for i := range events {
		texts = append(texts, string(line(nil, &events[i])))
	}
	return texts
}

// scan returns each record in the given format, what was passed over, and what was wrong.
func scan(source io.Reader, line format.Line) (texts []string, skipped string, err error) {
	var reading Reading
	s := NewScanner(&reading, "log", source, 4096)
	for e := new(Entry); !errors.Is(err, io.EOF); {
		if err = s.Next(e); err == nil {
			texts = append(texts, string(line(nil, e.Event())))
		}
	}
	err = s.Close()
	return texts, reading.Skipped.String(), err
}

func mustEqual(t *testing.T, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("record %d of %d and %d:\n got %q\nwant %q", i, len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
}

// hesitant has nothing to give after each whole write, like a file that is being followed.
type hesitant struct {
	writes []string
	paused bool
}

func (h *hesitant) Read(p []byte) (int, error) {
	if len(h.writes) == 0 {
		return 0, io.EOF
	}
	if h.paused = !h.paused; h.paused {
		return 0, ErrPending
	}
	n := copy(p, h.writes[0])
	if h.writes[0] = h.writes[0][n:]; h.writes[0] == "" {
		h.writes = h.writes[1:]
	}
	return n, nil
}

func TestEveryFormatReadsBackAsItWasWritten(t *testing.T) {
	events := randomEvents(1, 5000)
	for name, c := range map[string]struct {
		written format.Encoder
		shown   format.Line
	}{
		"text_as_text": {format.Text(false), format.Text(false)}, "json_as_text": {format.JSON(), format.Text(false)},
		"json_as_json": {format.JSON(), format.JSON()}, "binary_as_text": {hlog.NewEncoder(false), format.Text(false)},
		"binary_as_json": {hlog.NewEncoder(false), format.JSON()},
	} {
		t.Run(name, func(t *testing.T) {
			data := encode(c.written, events)
			var writes []string
			for i := range events {
				writes = append(writes, string(encode(c.written, events[i:i+1])))
			}
			for _, source := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data)), &hesitant{writes: writes}} {
				got, skipped, err := scan(source, c.shown)
				if mustEqual(t, got, encodeEach(c.shown, events)); skipped != "" || err != nil {
					t.Errorf("%s; %v", skipped, err)
				}
			}
		})
	}
}

func TestJSONIsWhatTheStandardLibraryReads(t *testing.T) {
	events := randomEvents(2, 5000)
	for i, line := range encodeEach(format.JSON(), events) {
		var got struct{ Msg string }
		err := json.Unmarshal([]byte(line), &got)
		if want := events[i].Message(); err != nil || !utf8.ValidString(line) || utf8.ValidString(want) && got.Msg != want {
			t.Fatalf("%s: %v, want the message %q", line, err, want)
		}
	}
}

func eachLine(prefix, suffix string) func(string) string {
	return func(text string) string {
		return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", suffix+"\n"+prefix) + suffix + "\n"
	}
}

func TestRecordsReadTheSameWhateverSurroundsThem(t *testing.T) {
	events := randomEvents(3, 300)
	for name, c := range map[string]struct {
		change  func(record string) string
		skipped string
	}{
		"crlf":             {eachLine("", "\r"), ""},
		"bom":              {func(r string) string { return "\ufeff" + r }, ""},
		"blank_lines":      {func(r string) string { return "\n  \n" + r }, ""},
		"indented":         {func(r string) string { return "  " + r }, ""},
		"colour":           {eachLine("\x1b[1;32m", "\x1b[0m"), ""},
		"open_mpi":         {eachLine("[1,2]<stdout>:", ""), ""},
		"open_mpi_5":       {eachLine("[prterun-n01-77@1,2]<stderr>: ", ""), ""},
		"open_mpi_time":    {eachLine("Fri Dec 25 16:32:21 2026<stdout>:", ""), ""},
		"hydra":            {eachLine("[12] ", ""), ""},
		"srun":             {eachLine("  7: ", ""), ""},
		"unfinished_print": {func(r string) string { return "50% [##  ] {" + r }, ""},
		"prints":           {func(r string) string { return "step {1} [done]\n" + r }, "passed over 300 lines that are no records (first in log)"},
		"open_mpi_chunks": {func(r string) string {
			r = eachLine("[1,2]<stdout>:", "")(r)
			return r[:30] + "[1,3]<stdout>:\n[1,2]<stdout>:" + r[30:]
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, line := range []format.Line{format.Text(false), format.JSON()} {
				var text strings.Builder
				for _, record := range encodeEach(line, events) {
					text.WriteString(c.change(record))
				}
				got, skipped, err := scan(strings.NewReader(text.String()), line)
				if mustEqual(t, got, encodeEach(line, events)); skipped != c.skipped || err != nil {
					t.Errorf("%s; %v", skipped, err)
				}
			}
		})
	}
}

func plainEvents(count int) []record.Event {
	first := record.New(record.Place{Channel: "a", File: "a.c"}, record.Info, "", record.Int("i", 0))
	events := make([]record.Event, count)
	for i := range events {
		events[i] = record.Event{Time: 1.8e18 + int64(i), Site: first.Site, Process: new(record.Process), Level: record.Info}
		events[i].Values = value.AppendNumber(value.AppendText(nil, fmt.Sprint("record ", i)), uint64(i))
	}
	return events
}

func TestFileCutAnywhereYieldsEveryWholeRecord(t *testing.T) {
	events := plainEvents(20)
	want := encodeEach(format.Text(false), events)
	for _, encoder := range []format.Encoder{format.Text(false), format.JSON(), hlog.NewEncoder(false), hlog.NewEncoder(true)} {
		var ends []int
		var data []byte
		for i := range events {
			data = append(data, encode(encoder, events[i:i+1])...)
			ends = append(ends, len(data))
		}
		for cut := ends[0]; cut < len(data)-1; cut++ {
			whole, atEnd := slices.BinarySearch(ends, cut+1)
			got, skipped, _ := scan(bytes.NewReader(data[:cut]), format.Text(false))
			if mustEqual(t, got[:min(whole, len(got))], want[:whole]); skipped == "" && !atEnd && cut != ends[whole-1] {
				t.Fatalf("%T cut at %d: no message", encoder, cut)
			}
		}
	}
}

func TestDamageCostsOneBlock(t *testing.T) {
	events := plainEvents(12000)
	data, want := encode(hlog.NewEncoder(false), events), encodeEach(format.JSON(), events)
	random := rand.New(rand.NewPCG(4, 0))
	for try := range 60 {
		at := random.IntN(len(data))
		if try < hlog.HeaderBytes {
			at = try
		}
		damaged := slices.Clone(data)
		damaged[at] ^= byte(1 + random.IntN(255))
		got, skipped, _ := scan(bytes.NewReader(damaged), format.JSON())
		lost := len(want) - len(got)
		before := 0
		for before < len(got) && got[before] == want[before] {
			before++
		}
		if mustEqual(t, got[before:], want[before+lost:]); lost > 3000 || skipped == "" {
			t.Fatalf("damage at %d cost %d records: %q", at, lost, skipped)
		}
	}
}

type zeros struct{ given int }

func (z *zeros) Read(p []byte) (int, error) {
	clear(p)
	p[0], z.given = 1, z.given+len(p)
	return len(p), nil
}

func TestWhatIsTooLargeIsRefusedEarly(t *testing.T) {
	if _, _, err := scan(strings.NewReader(hlog.Magic+"\x01\xff\xff\xff........"), format.JSON()); !errors.Is(err, ErrNoLog) || !strings.Contains(err.Error(), "length 16777215 exceeds") {
		t.Errorf("long block: %v", err)
	}
	endless := new(zeros)
	if _, _, err := scan(endless, format.JSON()); !errors.Is(err, ErrNoLog) || endless.given > 3*probeBytes {
		t.Errorf("endless binary data: %v after %d bytes", err, endless.given)
	}
	record := string(encode(format.Text(false), plainEvents(1)))
	got, skipped, _ := scan(strings.NewReader(record+strings.Repeat("x", 5*maxLineBytes)+"\n"+record), format.Text(false))
	if len(got) != 2 || !strings.Contains(skipped, "1 line") || !strings.Contains(skipped, "longer than the limit") {
		t.Errorf("long line: %d records; %s", len(got), skipped)
	}
}

// These files were written by the first release, and never change.
func TestStoredLogsStayReadable(t *testing.T) {
	for name, c := range map[string]struct {
		twin string
		line format.Line
	}{
		"v1.hlog": {"v1.jsonl", format.JSON()}, "v1.jsonl": {"v1.log", format.Text(false)}, "v1.log": {"v1.log", format.Text(false)},
	} {
		stored, storedErr := os.ReadFile("testdata/" + name)
		want, wantErr := os.ReadFile("testdata/" + c.twin)
		want = bytes.ReplaceAll(want, []byte("[ :0 ]"), []byte("[ - ]")) // as a record without a place is written now
		got, skipped, err := scan(bytes.NewReader(stored), c.line)
		if err = errors.Join(err, storedErr, wantErr); err != nil || skipped != "" || strings.Join(got, "") != string(want) {
			t.Errorf("%s: %v; %s; got:\n%s", name, err, skipped, strings.Join(got, ""))
		}
	}
}

var control = regexp.MustCompile("[\x00-\x08\x0b-\x1f\x7f]|\n[^\t]")

func checkScan(t *testing.T, data []byte) {
	texts, _, _ := scan(bytes.NewReader(data), format.Text(false))
	for _, text := range texts {
		if control.MatchString(text) {
			t.Errorf("unescaped: %q", text)
		}
	}
	lines, _, _ := scan(bytes.NewReader(data), format.JSON())
	for _, line := range lines {
		if !json.Valid([]byte(line)) {
			t.Errorf("no JSON: %q", line)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, encoder := range []format.Encoder{format.Text(true), format.JSON(), hlog.NewEncoder(false)} {
		f.Add(encode(encoder, randomEvents(5, 3)))
	}
	f.Add([]byte(eachLine("[1,2]<stdout>:", "")(string(encode(format.Text(false), randomEvents(6, 3))))))
	f.Fuzz(checkScan)
}

// A cut block has no checksum to keep the fuzzer from the decoder.
func FuzzBlock(f *testing.F) {
	stored, _ := os.ReadFile("testdata/v1.hlog")
	f.Add(stored[hlog.HeaderBytes:])
	for seed := range uint64(4) {
		events := randomEvents(seed, 9)
		for i := range events {
			events[i].Process = events[0].Process
		}
		f.Add(encode(hlog.NewEncoder(seed == 0), events)[hlog.HeaderBytes:])
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, version := range []string{"\x01", "\x03"} {
			checkScan(t, append([]byte(hlog.Magic+version+"\x00\x00\x10........"), payload...))
		}
	})
}

func TestManySitesDoNotCrowdOutRecords(t *testing.T) {
	const sites, rounds = 12000, 20
	var events []record.Event
	for line := range sites {
		e := record.New(record.Place{Channel: "solver", File: "generated/kernels/assembly.c", Line: line}, record.Info, "a term of the stiffness matrix is assembled")
		e.Process = &record.Process{}
		events = append(events, e)
	}
	events = slices.Repeat(events, rounds)
	data := encode(hlog.NewEncoder(false), events)
	if each := len(data) / len(events); each > 24 {
		t.Errorf("a record takes %d bytes", each)
	}
	if got, _, err := scan(bytes.NewReader(data), format.Text(false)); len(got) != len(events) || err != nil {
		t.Errorf("read %d of %d records: %v", len(got), len(events), err)
	}
}

func TestTabsThatBecameSpacesArePutBack(t *testing.T) {
	const head = "[%s][2026-12-25T16:32:21.123456Z][r2 t7][warn] [ a.c:5 ] %s\n"
	records := []string{
		fmt.Sprintf(head, "crash", "rank 2 on n1: thread 7 got SIGSEGV\n\t#0 f at a.c:5\n\t   the same 9 more times\tsignal=SIGSEGV si_errno=0"),
		fmt.Sprintf(head, "mpi", "MPI_Recv has not returned for 2s\tcall=MPI_Recv peer=1 path=\"a b=c\""),
		fmt.Sprintf(head, "solver", "x=1 is odd\tstep=7"),
		fmt.Sprintf(head, "solver", "no fields"),
	}
	for first := range 2 {
		for _, spaces := range []string{"    ", "        "} {
			text := strings.ReplaceAll(strings.ReplaceAll(strings.Join(records[first:], ""), "\n\t", "\n"+"        "), "\t", spaces)
			got, skipped, err := scan(strings.NewReader(text), format.Text(false))
			if mustEqual(t, got, records[first:]); !strings.Contains(skipped, "tabs have become spaces") || err != nil {
				t.Errorf("%s; %v", skipped, err)
			}
		}
	}
	pasted := strings.ReplaceAll(strings.Join(records, ""), "\t", "    ")
	for cut := range len(pasted) {
		checkScan(t, []byte(pasted[:cut]+"\n"+records[3]))
	}
	// Where a log has its tabs, such words are a message's.
	sound := []string{records[2], fmt.Sprintf(head, "mpi", "about to call=MPI_Recv peer=1")}
	got, skipped, _ := scan(strings.NewReader(strings.Join(sound, "")), format.Text(false))
	if mustEqual(t, got, sound); skipped != "" {
		t.Error(skipped)
	}
}

func TestSplicedLinesAreMarked(t *testing.T) {
	const head = "[a][2026-12-25T16:32:21.123456Z][r%d t7][info] [ a.c:5 ] "
	spliced, sound := fmt.Sprintf(head+"first half "+head+"another rank's\n", 1, 2), fmt.Sprintf(head+"sound\n", 3)
	got, skipped, _ := scan(strings.NewReader(spliced+sound+sound), format.Text(false))
	if mustEqual(t, got, []string{strings.TrimSpace(spliced) + "\tspliced=true\n", sound, sound}); !strings.Contains(skipped, "1 record holds the start of another") {
		t.Error(skipped)
	}
	long := fmt.Sprintf(head+"%s\n", 4, strings.Repeat("x", 5000))
	got, skipped, _ = scan(strings.NewReader(long+spliced+long+sound), format.Text(false))
	if mustEqual(t, got, []string{long, got[1], strings.TrimSpace(long) + "\tspliced=maybe\n", sound}); !strings.Contains(skipped, "1 more may have another's end") {
		t.Error(skipped)
	}
	start := "[hpclog][2026-12-25T16:32:21.123456Z][r1 t7][info] [ hpclog:0 ] start\tpid=7\n"
	got, skipped, _ = scan(strings.NewReader(start+spliced+sound), format.Text(false))
	if mustEqual(t, got, []string{start, spliced, sound}); skipped != "" {
		t.Errorf("in a file of hpclog's: %s", skipped)
	}
}

func TestNumbersAndTextsThatAToolHasRetypedReadTheSame(t *testing.T) {
	const line = `{"time":"2026-01-01T00:00:00.000000000Z","level":"info","channel":%[2]s,"rank":%[1]s,"host":%[2]s,"pid":%[1]s,"tid":%[1]s,"file":%[2]s,"line":%[1]s,"msg":%[2]s}` + "\n"
	want := []string{fmt.Sprintf(line, "25", `"17"`)}
	for _, number := range []string{`"25"`, "25.0", `"25.0"`, "2.5e1", `" 25 "`, `"+25"`} {
		got, _, _ := scan(strings.NewReader(fmt.Sprintf(line, number, "17")), format.JSON())
		mustEqual(t, got, want)

		got, _, _ = scan(strings.NewReader("[hpclog][2026-01-01T00:00:00.000000Z][r0 t7][info] [ - ] start\thost=17 pid="+strings.ReplaceAll(number, " ", "")+" _kind=start\n"), format.JSON())
		if !strings.Contains(got[0], `"rank":0,"host":"17","pid":25,`) {
			t.Errorf("a start record with the pid %s: %s", number, got)
		}

		var frames []record.Frame
		err := json.Unmarshal(fmt.Appendf(nil, `[{"line":%s,"file":"a.c","repeats":%[1]s},{"module":"m"}]`, number), &frames)
		if !slices.Equal(frames, []record.Frame{{File: "a.c", Line: 25, Repeats: 25}, {Module: "m"}}) || err != nil {
			t.Errorf("frames with the line %s: %+v (%v)", number, frames, err)
		}
	}
}
