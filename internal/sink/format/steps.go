package format

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hpclog/hpclog/internal/record"
	"github.com/hpclog/hpclog/internal/record/printf"
	"github.com/hpclog/hpclog/internal/record/value"
)

// What a step does after its constant text.
const (
	opEnd = iota
	opInt32
	opInt64
	opFixed       // %f
	opString      // %s
	opConversion  // any other conversion
	opStringField // a string field; the step's Index says which
	opOtherField
)

// block is how many bytes put copies at a time. Recipes and output buffers
// have that many spare bytes at their end.
const block = 32

// numberBytes is room for any number, also with a bounded width and precision.
const numberBytes = 512

type recipeBuilder struct {
	record.Recipe
	from int
}

func (b *recipeBuilder) text(text string) { b.Constants = append(b.Constants, text...) }

func (b *recipeBuilder) step(op uint8, index int) {
	b.Steps = append(b.Steps, record.Step{From: uint16(b.from), Bytes: uint16(len(b.Constants) - b.from), Op: op, Index: uint16(index)})
	b.from = len(b.Constants)
}

// message adds the steps of the site's message. It reports false if no recipe can do: a conversion
// has no bound on its size, or the escaping of the constant text depends on the values.
func (b *recipeBuilder) message(site *record.Site, s style) bool {
	pieces, tail := site.Plan().Pieces()
	if s == inMessage {
		tail = strings.TrimRight(tail, "\n")
	}
	escape := func(text string) { b.Constants = escapeFrom(append(b.Constants, text...), len(b.Constants), s) }
	for i, piece := range pieces {
		if !utf8.ValidString(piece.Before) || piece.Shape == printf.Unbounded || s == inMessage && tail == "" && strings.HasSuffix(piece.Before, "\n") {
			return false
		}
		escape(piece.Before)
		b.step([]uint8{printf.Int32: opInt32, printf.Int64: opInt64, printf.Fixed: opFixed, printf.Text: opString, printf.Bounded: opConversion}[piece.Shape], i)
	}
	escape(tail)
	return utf8.ValidString(tail)
}

func (b *recipeBuilder) fields(site *record.Site, keys []printf.Constant) {
	for i, key := range site.Keys {
		switch b.Constants = keys[i].Append(b.Constants); key.Kind {
		case value.Int:
			b.step(opInt64, i)
		case value.String:
			b.step(opStringField, i)
		default:
			b.step(opOtherField, i)
		}
	}
}

func (b *recipeBuilder) finish(site *record.Site, usable bool) record.Recipe {
	if b.step(opEnd, 0); !usable || slices.Contains(site.ValueKinds, value.Numbers) || len(b.Constants) > 1<<15 {
		return record.Recipe{}
	}
	b.Room = len(b.Constants) + len(b.Steps)*numberBytes
	b.Constants = append(b.Constants, make([]byte, block)...)
	return b.Recipe
}

// textRecipe builds the steps for all that follows the level. Its lead is the
// channel, which comes before the time.
func textRecipe(site *record.Site, r *record.Rendered) record.Recipe {
	var b recipeBuilder
	b.Constants = r.TextChannel.Append(nil)
	b.Lead, b.from = len(b.Constants), len(b.Constants)
	b.text(r.TextPlace)
	usable := b.message(site, inMessage)
	if len(site.Keys) > 0 {
		b.text("\t")
	}
	b.fields(site, r.TextKeys)
	b.text(r.TextEnd)
	return b.finish(site, usable)
}

// jsonRecipe builds the steps for all that follows the thread id. Its lead is
// the channel, which comes after the level.
func jsonRecipe(site *record.Site, r *record.Rendered) record.Recipe {
	var b recipeBuilder
	b.text(r.JSONChannel)
	b.Lead, b.from = len(b.Constants), len(b.Constants)
	b.text(r.JSONPlace)
	usable := b.message(site, inQuotes)
	if b.fields(site, r.JSONKeys); len(site.Keys) == 0 {
		b.text("\"}\n")
	} else {
		b.text("}}\n")
	}
	return b.finish(site, usable)
}
