package record

import (
	"encoding/json"
	"slices"
	"strings"
)

// A key comes once in a record, and once in each object within it. Of equal keys, the last stays.

// lastWins applies that rule to a list, in place.
func lastWins(fields []Field) []Field {
	const mostCompared = 32 // beyond that, a map is quicker
	var last map[string]int
	if len(fields) > mostCompared {
		last = make(map[string]int, len(fields))
		for i := range fields {
			last[fields[i].Key] = i
		}
	}
	kept := fields[:0]
	for i, field := range fields {
		if last != nil && last[field.Key] == i || last == nil && !slices.ContainsFunc(fields[i+1:], func(f Field) bool { return f.Key == field.Key }) {
			kept = append(kept, field)
		}
	}
	return kept
}

// lastWinsInJSON applies that rule to each object in text. Text that is no JSON stays as it is.
func lastWinsInJSON(text string) string {
	if !mayRepeatKeys(text) || !json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	opening, _ := decoder.Token() // the text is valid, and has an object
	isObject := opening == json.Delim('{')
	var members []Field
	for decoder.More() {
		var member Field
		if isObject {
			begin := decoder.InputOffset()
			key, _ := decoder.Token()
			member.Key, _ = key.(string)
			member.Text = strings.TrimPrefix(text[begin:decoder.InputOffset()], ",") + ":"
		}
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		member.Text += lastWinsInJSON(string(raw))
		members = append(members, member)
	}
	brackets := "[]"
	if isObject {
		brackets, members = "{}", lastWins(members)
	}
	texts := make([]string, len(members))
	for i, member := range members {
		texts[i] = member.Text
	}
	return brackets[:1] + strings.Join(texts, ",") + brackets[1:]
}

// mayRepeatKeys is the quick test that every object gets. It takes compact JSON, and reports true if it cannot tell.
func mayRepeatKeys(text string) bool {
	if strings.Count(text, ":") < 2 {
		return false
	}
	// Each open object has a set of its keys' hashes, as bits. Only a key whose bit is set already is looked for among keys.
	type object struct {
		firstKey int
		hashes   uint64
	}
	keys, outer, inner := make([]string, 0, 32), make([]object, 0, 8), object{}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '{':
			outer, inner = append(outer, inner), object{firstKey: len(keys)}
		case '}':
			if len(outer) == 0 {
				return true
			}
			keys, inner, outer = keys[:inner.firstKey], outer[len(outer)-1], outer[:len(outer)-1]
		case '"':
			begin, escaped := at+1, false
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at, escaped = at+1, true
				}
			}
			if at+1 >= len(text) || text[at+1] != ':' {
				continue
			}
			const mostKeys = 512 // comparing more would take longer than decoding
			key, bit := text[begin:at], uint64(1)<<((at-begin+int(text[at-1]))%64)
			if escaped || len(keys) > mostKeys || inner.hashes&bit != 0 && slices.Contains(keys[inner.firstKey:], key) {
				return true
			}
			keys, inner.hashes = append(keys, key), inner.hashes|bit
		}
	}
	return false
}
