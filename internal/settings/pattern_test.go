package settings

import (
	"strings"
	"testing"
)

func TestATimeFormatAndAKeyMayHaveWhatPartsOutputsAndOptions(t *testing.T) {
	const text, want = `a.log?pattern={time:%d, %H:%M:%S,%f & %Z\, }\, {Field:a,b}&level=warn,stderr?pattern={msg}`, `{time:%d, %H:%M:%S,%f & %Z, }, {Field:a,b}`
	for _, text := range []string{text, strings.Join(SplitOutputs(text), ",")} {
		outputs, err := ParseOutputs(text, NewOrigin(nil, "/", 1, []string{"app"}))
		if err != nil || len(outputs) != 2 || outputs[0].Pattern != want || outputs[0].Level.String() != "warn" {
			t.Errorf("%s: got %+v (%v)", text, outputs, err)
		}
	}
}
