package hlog

import (
	"bytes"
	"encoding/binary"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/value"
)

// Definition is a site with a sample of its values. Each column begins as the difference
// from that, so a value that never changes takes no room even in a block of few records.
type Definition struct {
	Site    *record.Site
	samples []sample
}

type sample struct {
	number uint64
	text   []byte
}

func isReal(kind value.Kind) bool { return kind == value.Float || kind == value.Float32 }

func define(site *record.Site, values value.List) Definition {
	d := Definition{site, make([]sample, len(site.ValueKinds))}
	for i, kind := range site.ValueKinds {
		if !kind.IsText() {
			d.samples[i].number = values.Number()
		} else if text := values.Text(); len(text) <= maxSampleBytes {
			d.samples[i].text = bytes.Clone(text)
		}
	}
	return d
}

// Texts yields the strings of the sample, which a record can have though its block does not hold them.
func (d *Definition) Texts(yield func([]byte) bool) {
	for _, s := range d.samples {
		if len(s.text) > 0 && !yield(s.text) {
			return
		}
	}
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (d *Definition) appendTo(dst []byte) []byte {
	site := d.Site
	dst = binary.AppendVarint(dst, int64(site.Line))
	for _, text := range []string{site.Channel, site.File, site.Function, site.Text} {
		dst = appendText(dst, text)
	}
	if dst = append(dst, byte(site.Syntax)); site.Syntax == record.SyntaxBraces {
		dst = appendText(dst, site.Types)
	}
	dst = appendText(dst, site.Kind.Name())
	dst = binary.AppendUvarint(dst, uint64(len(site.Keys)))
	for _, key := range site.Keys {
		dst = appendText(append(dst, byte(key.Kind)), key.Name)
	}
	for i, kind := range site.ValueKinds {
		if kind.IsText() {
			dst = appendText(dst, d.samples[i].text)
		} else if !isReal(kind) {
			dst = binary.AppendVarint(dst, int64(d.samples[i].number))
		}
	}
	return dst
}

// readDefinition reads what follows a site's number, in any version.
func (d *Decoder) readDefinition(in *input) *Definition {
	all := in.rest
	s := record.Statement{Place: record.Place{Line: int(in.signed())}}
	for _, text := range []*string{&s.Channel, &s.File, &s.Function, &s.Text} {
		*text = string(in.text())
	}
	if s.Syntax = record.Syntax(in.unsigned()); s.Syntax == record.SyntaxBraces {
		s.Types = string(in.text())
	}
	if d.header.Version >= kindsSince {
		s.Kind = record.KindNamed(string(in.text()))
	}
	keys := in.unsigned()
	in.failed = in.failed || keys > value.MaxFields || len(s.Text) > value.MaxTextBytes
	for ; keys > 0 && !in.failed; keys-- {
		s.Keys = append(s.Keys, record.Key{Kind: value.Kind(in.unsigned()), Name: string(in.text())})
	}
	if in.failed {
		return nil
	}
	site, err := d.Shared.Get(all[:len(all)-len(in.rest)], func() (*record.Site, error) { return record.NewSite(s) })
	if in.failed = err != nil; in.failed {
		return nil
	}
	definition := &Definition{Site: site}
	if d.header.HasIndex() {
		definition.samples = readSamples(in, site.ValueKinds)
	}
	d.siteBytes += len(all) - len(in.rest)
	return definition
}

func readSamples(in *input, kinds []value.Kind) []sample {
	samples := make([]sample, len(kinds))
	for i, kind := range kinds {
		if kind.IsText() {
			samples[i].text = bytes.Clone(in.text())
		} else if !isReal(kind) {
			samples[i].number = uint64(in.signed())
		}
	}
	return samples
}
