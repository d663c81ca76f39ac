package format

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

func TestPatterns(t *testing.T) {
	e := record.New(record.Place{Channel: "a"}, record.Info, "done\n", record.Int("step", 7), record.String("mesh", "a\nb"), record.Field{Key: "cg", Kind: value.JSON, Text: `{"n":2}`})
	e.Time, e.Process = time.Date(2026, 3, 5, 16, 2, 9, 12345678, time.UTC).UnixNano(), new(record.Process)
	for pattern, want := range map[string]string{
		"{time:%Y-%m-%d %H:%M:%S.%e}":                   "2026-03-05 16:02:09.012",
		"{time:%F %T.%F|%X,%e|%e.%e}":                   "2026-03-05 16:02:09.012345678|16:02:09,012| 5. 5",
		"{time:%f %N %3N %6N %9N %Qms %Qus %Qns}":       "012345 012345678 012 012345 012345678 012 012345 012345678",
		"{ TIME:%a %A %b %B %j %y %I%p %z %Z %s 100%%}": "Thu Thursday Mar March 064 26 04PM +0000 UTC 1772726529 100%",
		"{time:%c|%D|%R|%r|Jan 2006}":                   "Thu Mar  5 16:02:09 2026|03/05/26|16:02|04:02:09 PM|Jan 2006",
		"{field:step} {field: cg.n } {field:Step}":      "7 2 -",
		"{field:mesh} {msg}":                            `"a\nb" done` + "\t" + `step=7 cg="{\"n\":2}"`,
		"{message}|{fields}|{field:cg}":                 `done|step=7 mesh="a\nb"|"{\"n\":2}"`,
	} {
		line, err := Pattern(pattern, false)
		if err != nil {
			t.Errorf("%s: %v", pattern, err)
		} else if got := string(line(nil, &e)); got != want+"\n" {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	for pattern, want := range map[string]string{
		"{time:%H%q}": `"%q"`, "{time:%}": "unknown conversion", "{time:HH:mm}": "shows nothing", "{time:}": "shows nothing",
		"{field}": "needs a key", "{step}": "{field:KEY}", "{level:5}": "unknown part", "{time:%H": "lacks its }",
	} {
		if _, err := Pattern(pattern, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestPatternsWithATimeFormatAndNamedFieldsAgreeWithThePlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	plain, _ := Pattern("{time} {epoch} - {msg}", false)
	spelt, _ := Pattern("{time:%Y-%m-%dT%H:%M:%S.%fZ %s} {field:absent} {msg}", false)
	for round := range int64(200) {
		site := randomSite(random)
		e := record.Event{Time: 18e17 + round*3e8 + random.Int64N(1e9), Site: site, Process: new(record.Process), Values: randomValues(random, site)}
		if got, want := string(spelt(nil, &e)), string(plain(nil, &e)); got != want {
			t.Fatalf("\n got %q\nwant %q", got, want)
		}
	}
}
