package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Place is the channel and source location of a logging statement.
type Place struct {
	Channel  string
	File     string
	Function string
	Line     int
}

// OwnPlace returns the place of a record that no statement of the program has made.
func OwnPlace(channel string) Place { return Place{Channel: channel, File: OwnFile} }

// Key names a field and gives its kind.
type Key struct {
	Name string
	Kind value.Kind
}

// Statement is all that the records of a call site have in common.
type Statement struct {
	Place
	Text   string
	Syntax Syntax
	Types  string // with SyntaxBraces, a letter for each argument
	Keys   []Key
	Kind   Kind
	Level  Level
	// Caller replaces the file and line for a call that a layer has logged. The drain looks them up from it.
	Caller *Caller
}

// Caller is a call instruction in a program that knows nothing of hpclog.
type Caller struct {
	Module string
	// Addresses are link-time addresses in Module, innermost first. The first
	// may be in a library that is linked into Module.
	Addresses []uint64
}

// AnyMessage is the Text of a statement whose first value is its message.
const AnyMessage = "%s"

// Site is a Statement made ready for use. It is safe for concurrent use.
type Site struct {
	Statement
	// ValueKinds lists all values of a record: the format's, then the fields'.
	ValueKinds []value.Kind
	Gaps       []int // value.Gaps of ValueKinds
	// Definition is the statement as the journal stores it.
	Definition []byte
	// ID is the definition's id in the journal, or SiteInline if the journal does not have it.
	ID uint32
	// Rendered is package format's cache of the site's constant text.
	Rendered atomic.Pointer[Rendered]
	// Thresholds is the drain's cache of the levels that the rules give the site's channel.
	Thresholds Thresholds
	// Located is the drain's cached copy of this site, with the file and line of Caller filled in.
	Located *Site
	// Timed is set if the last key is BeganTickKey.
	Timed bool
	// Repeats is set if two keys have the same name.
	Repeats bool
	// Joined is the drain's cached copy of this site with a context.
	Joined *Joined

	plan *printf.Plan
}

// Rendered is a site's constant text, escaped for the text and JSON formats.
type Rendered struct {
	TextChannel          printf.Constant
	JSONChannel          string
	TextPlace, JSONPlace string
	TextEnd              string // the kind, if there is one, and the newline
	TextKeys, JSONKeys   []printf.Constant
	Text, JSON           Recipe
}

// Recipe is the precomputed steps with which package format writes a site's
// lines. If it has no steps, the slower encoder is used.
type Recipe struct {
	Constants []byte
	Steps     []Step
	Lead      int // length of the prefix of Constants that is written before the steps
	Room      int // most bytes that a line needs, not counting string values, level and origin
}

// Step writes Constants[From:From+Bytes], and then the value that Op and Index select.
type Step struct {
	From, Bytes, Index uint16
	Op                 uint8
}

// Plan returns the parsed Text.
func (s *Site) Plan() *printf.Plan { return s.plan }

// Thresholds are the lowest levels to write to outputs and to keep in the
// flight recorder, valid for one version of the rules.
type Thresholds struct {
	Version       uint64
	Write, Record Level
	// Observed is set if an observer wants the site's records, whatever their level.
	Observed bool
}

// NewSite checks a statement, cleans its channel's name, drops its file's folder, and cuts long names.
func NewSite(s Statement) (*Site, error) {
	s.Channel = CleanChannel(s.Channel)
	s.File = cutName(s.File[strings.LastIndexByte(s.File, '/')+1:])
	s.Function = cutName(s.Function)
	plan, err := s.parse()
	if err != nil {
		return nil, err
	}
	site := &Site{Statement: s, plan: plan}
	site.ValueKinds = append(site.ValueKinds, site.plan.Kinds...)
	for i, key := range s.Keys {
		if !key.Kind.Valid() {
			return nil, errors.New("unknown kind of field")
		}
		site.Repeats = site.Repeats || hasKey(s.Keys[:i], key.Name)
		site.ValueKinds = append(site.ValueKinds, key.Kind)
	}
	site.Gaps, site.Definition = value.Gaps(site.ValueKinds), s.definition()
	site.Timed = s.Caller != nil && len(s.Keys) > 0 && s.Keys[len(s.Keys)-1] == Key{BeganTickKey, value.Int}
	return site, nil
}

func (s *Statement) parse() (*printf.Plan, error) {
	switch s.Syntax {
	case SyntaxPrintf:
		return printf.Parse(s.Text)
	case SyntaxLiteral:
		return printf.Literal(s.Text), nil
	case SyntaxBraces:
		return printf.ParseBraces(s.Text, s.Types)
	}
	return nil, errors.New("unknown syntax of format")
}

// MessageSite returns a site whose values are a message and the given fields.
func MessageSite(place Place, kind Kind, fields []Field) *Site {
	site, err := NewSite(Statement{Place: place, Text: AnyMessage, Keys: KeysOf(fields), Kind: kind})
	if err != nil {
		panic(err) // the format is constant, and fields come from this module
	}
	return site
}

// KeysOf returns the keys of fields.
func KeysOf(fields []Field) []Key {
	keys := make([]Key, len(fields))
	for i, field := range fields {
		keys[i] = Key{field.Key, field.Kind}
	}
	return keys
}

// New returns an event for an occasional message; it builds a new site each
// time. The caller sets Time, Process and Thread.
func New(place Place, level Level, message string, fields ...Field) Event {
	return NewOfKind(KindPlain, place, level, message, fields...)
}

// NewOfKind is New for one of hpclog's own records.
func NewOfKind(kind Kind, place Place, level Level, message string, fields ...Field) Event {
	message, fields = Fit(message, fields)
	return Event{
		Site:   MessageSite(place, kind, fields),
		Level:  level,
		Values: AppendFields(value.AppendText(nil, message), fields),
	}
}

func cutName(name string) string { return name[:min(len(name), value.MaxNameBytes)] }

// DefinitionHeaderBytes is the size of Definition.
const DefinitionHeaderBytes = int(unsafe.Sizeof(Definition{}))

func (s *Statement) definition() []byte {
	header := Definition{Line: uint32(s.Line), Fields: uint16(len(s.Keys)), Kind: uint8(s.Kind), Syntax: uint8(s.Syntax), Level: uint8(s.Level)}
	text := s.Text
	if s.Caller != nil {
		header.Caller, text = 1, fmt.Sprintf("%s\n%x\n%s", text, s.Caller.Addresses, s.Caller.Module)
	}
	out := value.List(append(make([]byte, 0, 128), unsafe.Slice((*byte)(unsafe.Pointer(&header)), DefinitionHeaderBytes)...))
	for _, text := range []string{s.Channel, s.File, s.Function, text} {
		out = value.AppendText(out, text)
	}
	if s.Syntax == SyntaxBraces {
		out = value.AppendText(out, s.Types)
	}
	for _, key := range s.Keys {
		out = value.AppendText(append(out, byte(key.Kind)), key.Name)
	}
	out = append(out, make([]byte, -len(out)&(DefinitionAlign-1))...)
	binary.LittleEndian.PutUint32(out, uint32(len(out)))
	return out
}

// ReadDefinitionHeader decodes the start of data, which must hold at least DefinitionHeaderBytes.
func ReadDefinitionHeader(data []byte) (header Definition) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&header)), DefinitionHeaderBytes), data)
	return header
}

var errDefinition = errors.New("damaged site definition")

// ParseDefinition is the inverse of Site.Definition.
func ParseDefinition(data []byte) (*Site, error) {
	if len(data) < DefinitionHeaderBytes {
		return nil, errDefinition
	}
	header, rest := ReadDefinitionHeader(data), value.List(data[DefinitionHeaderBytes:])
	s := Statement{Syntax: Syntax(header.Syntax), Kind: Kind(header.Kind), Level: min(Level(header.Level), Fatal)}
	s.Line = int(header.Line)
	texts, oneText := []*string{&s.Channel, &s.File, &s.Function, &s.Text}, []value.Kind{value.String}
	if s.Syntax == SyntaxBraces {
		texts = append(texts, &s.Types)
	}
	for _, text := range texts {
		if rest.Measure(oneText) < 0 {
			return nil, errDefinition
		}
		*text = string(rest.Text())
	}
	if lines := strings.SplitN(s.Text, "\n", 3); header.Caller != 0 && len(lines) == 3 {
		s.Text, s.Caller = lines[0], &Caller{Module: lines[2]}
		for word := range strings.FieldsSeq(strings.Trim(lines[1], "[]")) {
			address, _ := strconv.ParseUint(word, 16, 64)
			s.Caller.Addresses = append(s.Caller.Addresses, address)
		}
	}
	for range header.Fields {
		if len(rest) == 0 || rest[1:].Measure(oneText) < 0 {
			return nil, errDefinition
		}
		kind := value.Kind(rest[0])
		rest = rest[1:]
		s.Keys = append(s.Keys, Key{string(rest.Text()), kind})
	}
	return NewSite(s)
}
