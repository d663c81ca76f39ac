package diff

import (
	"bytes"
	"path"
	"regexp"
	"strings"
	"time"
	"unsafe"

	"github.com/hpclog/hpclog/internal/diff/tape"
	"github.com/hpclog/hpclog/internal/diff/words"
	"github.com/hpclog/hpclog/internal/read/logfile"
	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/sink/format"
)

// This file says which records count, and which parts of them.

// ompChannel tells how the runtime has shared out work and when its threads fell idle, which is chance.
const ompChannel = "omp"

// order says what the order of a statement's records means. A later one is weaker.
type order uint8

const (
	// fixed is that of one thread.
	fixed order = iota
	// untold is that of goroutines and kernels, whose records do not tell them apart. There may be one or many.
	untold
	// free is that of several threads, and of what comes when other ranks or hpclog's observers are ready.
	free
)

// counts reports whether a record says what the program did, and not how quickly.
func counts(e *record.Event, kind record.Kind) bool {
	switch kind {
	case record.KindPlain:
		channel := e.Site.Channel
		return channel != record.OwnChannel && channel != record.CrashChannel && channel != ompChannel && !isPoll(e)
	case record.KindCall:
		return !isPoll(e)
	case record.KindOutput, record.KindCollectiveStart, record.KindGroup, record.KindOpenRequest, record.KindBadLayout, record.KindLoadFailed,
		record.KindAllocated, record.KindFreed, record.KindAllocationFailed, record.KindBadFree, record.KindLeak:
		return true
	}
	return false
}

// isPoll also holds for a wait for requests: which of them are left for it depends on the polls before. The calls that made them count.
func isPoll(e *record.Event) bool {
	switch channel := e.Site.Channel; {
	case e.Level >= record.Warn:
		return false
	case channel == record.CUDAChannel || channel == record.OpenCLChannel:
		call := e.Field(record.CallKey).Text
		return strings.HasSuffix(call, "Query") || call == "clGetEventInfo"
	case channel == record.MPIChannel:
		return e.Field(record.DoneKey).Key != "" || strings.HasPrefix(e.Field(record.CallKey).Text, "MPI_Wait")
	}
	return false
}

func orderOf(e *record.Event, kind record.Kind) order {
	switch kind {
	case record.KindGroup, record.KindOpenRequest, record.KindLoadFailed, record.KindBadFree, record.KindLeak:
		return free
	case record.KindCall:
		// A receive from any rank is logged with the rank that happened to be first.
		if call := strings.ToLower(e.Field(record.CallKey).Text); strings.HasSuffix(call, "recv") || strings.HasSuffix(call, "probe") {
			return free
		}
	}
	switch path.Ext(e.Site.File) {
	case ".go", ".cl", ".cu", ".cuh":
		return untold
	}
	return fixed
}

// extractor makes the records that are compared. Each goroutine needs a copy.
type extractor struct {
	*Options
	hosts words.Hosts

	scratch, text []byte
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// extract reports false if nothing of the entry counts. The record is valid until the next call.
func (x *extractor) extract(e *logfile.Entry, r *tape.Record) bool {
	if x.Channels != nil && e.Level < x.Channels(e.Channel) {
		return false
	}
	event := e.Event()
	x.scratch = format.AppendPlace(x.scratch[:0], event.Site)
	placeBytes := len(x.scratch)
	x.scratch = format.AppendBody(x.scratch, event)
	body := x.scratch[placeBytes:]
	*r = tape.Record{Time: e.Time, Thread: e.Thread, Level: e.Level, Channel: e.Channel, Place: view(x.scratch[:placeBytes]), Text: view(body)}

	message := r.Text
	if tab := bytes.LastIndexByte(body, '\t'); len(event.Site.Keys) > 0 {
		message = r.Text[:tab]
		x.text = appendLastingFields(append(x.text[:0], body[:tab+1]...), r.Text[tab+1:])
		r.Text = strings.TrimRight(view(x.text), "\t ")
	}
	if x.Ignore != nil && x.Ignore.MatchString(r.Text) {
		r.Shown, r.Text, message = r.Text, without(x.Ignore, r.Text), without(x.Ignore, message)
		if strings.TrimSpace(r.Text) == "" {
			return false
		}
	}
	r.Statement = x.hosts.Statement(r.Channel, message)
	return true
}

// appendLastingFields takes fields as a text log has them, and leaves out those that change from run to run.
func appendLastingFields(dst []byte, fields string) []byte {
	for fields != "" {
		keyEnd := wordEnd(fields, 0, '=')
		end := wordEnd(fields, min(keyEnd+1, len(fields)), ' ')
		if keyEnd == end || !isFleeting(fields[:keyEnd], fields[keyEnd+1:end]) {
			dst = append(append(dst, fields[:end]...), ' ')
		}
		fields = fields[min(end+1, len(fields)):]
	}
	return dst
}

// wordEnd returns the place of the first stop from at on that is outside quotes.
func wordEnd(text string, at int, stop byte) int {
	for isQuoted := false; at < len(text) && (isQuoted || text[at] != stop); at++ {
		if text[at] == '"' {
			isQuoted = !isQuoted
		} else if text[at] == '\\' && isQuoted {
			at++
		}
	}
	return min(at, len(text))
}

func isFleeting(key, value string) bool {
	switch key {
	case record.HeldKey, record.PIDKey, "tid":
		return true
	}
	if strings.HasSuffix(key, "_ns") {
		return true
	}
	// Text and JSON have no type for durations, so they are known by their spelling.
	if !strings.HasSuffix(value, "s") || value[0] > '9' {
		return false
	}
	duration, err := time.ParseDuration(value)
	return err == nil && duration.String() == value
}

// valueAfter matches the value that follows a name: a field's, or a number with any unit of time.
var valueAfter = regexp.MustCompile(`^(="(\\.|[^"\\])*"|=[^\s,;]+|[\s:=(]*[-+]?\.?\d[\d.:]*([eEdD][-+]?\d+)?(\s?([nuµm]?s|secs?|seconds?|min)\b)?)`)

// without cuts the matches out of text. One that has no digit, or stands before "=", is a name and takes its value with it.
func without(pattern *regexp.Regexp, text string) string {
	var kept strings.Builder
	from := 0
	for _, match := range pattern.FindAllStringIndex(text, -1) {
		if match[0] < from || match[0] == match[1] {
			continue
		}
		kept.WriteString(text[from:match[0]] + " ")
		name := strings.TrimSuffix(text[match[0]:match[1]], "=")
		from = match[1]
		if end := match[0] + len(name); !strings.ContainsAny(name, "0123456789") || strings.HasPrefix(text[end:], "=") {
			from = max(from, end+len(valueAfter.FindString(text[end:])))
		}
	}
	return kept.String() + text[from:]
}
