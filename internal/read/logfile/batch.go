package logfile

// Batch holds copies of entries, so that another goroutine can parse them.
// Its zero value is ready, and it uses its memory again after Reset.
type Batch struct {
	Entries []Entry

	bytes   []byte
	values  int // bytes in the entries that came parsed
	reading Reading
}

// A batch should fit a core's cache.
const (
	batchEntries = 512
	batchBytes   = 128 << 10
)

// Add copies e, and reports whether the batch is full now.
func (b *Batch) Add(e *Entry) (full bool) {
	if b.Entries == nil {
		b.Entries = make([]Entry, 0, batchEntries)
	}
	b.Entries = b.Entries[:len(b.Entries)+1]
	own := &b.Entries[len(b.Entries)-1]
	values := own.event.Values[:0]
	if e.event.Site != nil {
		values = append(values, e.event.Values...)
	}
	*own = *e
	own.reading, own.event.Values, own.Channel = &b.reading, values, view(keep(b, e.Channel))
	if e.Text != nil {
		own.Text = keep(b, e.Text)
	}
	b.values += len(values)
	return len(b.Entries) == batchEntries || len(b.bytes)+b.values >= batchBytes
}

func keep[T string | []byte](b *Batch, text T) []byte {
	start := len(b.bytes)
	b.bytes = append(b.bytes, text...)
	return b.bytes[start:len(b.bytes):len(b.bytes)]
}

// Parse does the work that Event would do for each entry, except that fields with a fraction
// stay as raw JSON: converting them takes as long as all the rest. It leaves out those that are not wanted.
func (b *Batch) Parse(wanted func(*Entry) bool) {
	b.reading.keepsFractions = true
	for i := range b.Entries {
		if wanted(&b.Entries[i]) {
			b.Entries[i].Event()
		}
	}
	b.reading.keepsFractions = false
}

// Reset empties the batch.
func (b *Batch) Reset() {
	for i := range b.Entries {
		// Otherwise each place would in the end keep room for the longest record.
		if e := &b.Entries[i].event; cap(e.Values) > 4<<10 {
			e.Values = nil
		}
	}
	b.Entries, b.bytes, b.values = b.Entries[:0], b.bytes[:0], 0
}
