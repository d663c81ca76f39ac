package record

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func joinedFields(kind Kind, own, context []Field) string {
	e := NewOfKind(kind, Place{}, Info, "text", own...)
	site, _ := NewSite(Statement{Syntax: SyntaxLiteral, Keys: KeysOf(context)})
	joined := Join(e.Site, site)
	e.Site, e.Values = joined.Site, joined.Append(nil, e.Values, AppendFields(nil, context))
	words := []string{e.Message()}
	for field := range e.Fields {
		words = append(words, fmt.Sprint(field.Key, "=", field.Text))
	}
	return strings.Join(append(words, e.ContextKeys()...), " ")
}

func TestJoinedRecordHasEachKeyOnce(t *testing.T) {
	own, context := []Field{String("a", "1"), String("b", "2"), String("a", "3")}, []Field{String("b", "4"), String("tag", "5"), String("step", "6")}
	for kind, want := range map[Kind]string{
		KindPlain: "text b=2 a=3 tag=5 step=6",
		KindCall:  "text b=2 a=3 context.b=4 context.tag=5 step=6",
		KindCrash: `text b=2 a=3 context.b=4 context.tag=5 step=6 context=["context.b","context.tag","step"] context.b context.tag step`,
	} {
		if got := joinedFields(kind, own, context); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoContextCanPoseAsAFactOfACall(t *testing.T) {
	values := map[string]string{}
	keys, _ := os.ReadFile("keys.go")
	for _, match := range regexp.MustCompile(`(\w+Key) += "(\w+)"`).FindAllStringSubmatch(string(keys), -1) {
		values[match[1]] = match[2]
	}
	for _, reader := range []string{"call.go", "failure.go", "mpi.go"} {
		source, err := os.ReadFile("../job/" + reader)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`record\.(\w+Key)\b`).FindAllStringSubmatch(string(source), -1) {
			if !slices.Contains(ownKeys, values[match[1]]) {
				t.Errorf("job/%s reads %s, which ownKeys lacks", reader, match[1])
			}
		}
	}
}
