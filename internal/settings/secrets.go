package settings

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Secrets has the values of a process's arguments and variables that are plainly secrets, longest first.
type Secrets []string

const (
	hidden = "***"
	// A shorter value is hidden only beside its name. Elsewhere it is more likely to be something else.
	minSecretBytes = 6
	quoted         = `"[^"]*"|'[^']*'`
	// secretName ends the name of a flag or a variable. --max-tokens and --password-file do not end so.
	secretName = `(?:password|passwd|passphrase|secret|token|credentials?|(?:db|user|admin|root|ssh|smtp|proxy|mysql|redis)[_-]?pass|(?:api|access|secret|private|auth|license)[_-]?key)`
)

// lazily keeps the patterns out of the start of every process.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) })
}

var (
	wholeSecretName = lazily(`^[\w.-]*` + secretName + `$`)
	// secretInText has a group for the value in each of its forms.
	secretInText = lazily(strings.Join([]string{
		secretName + `=(` + quoted + `|(?:\\.|[^\s&'"])+)`,
		`(?:^|\s)-[\w.-]*` + secretName + `\s+(` + quoted + `|[^\s&'"-](?:\\.|[^\s&'"])*)`,
		secretName + `["']\s*:\s*(` + quoted + `)`,        // JSON, or a dict of Python's
		`://[^\s/:@]*:(\d*(?:[^\s\d/][^\s@]*?)?[^\s/]*)@`, // digits before a slash are a port
		`://([\w-]{20,})@`, // a token in place of a user
		`authorization[:=]\s*(?:bearer |basic |token )?([^\s'"]+)`,
	}, "|"))
	// measure matches such as loss_per_token=2.31.
	measure = lazily(`token[= ]-?(\d{1,5}|\d*\.\d+(e[-+]?\d+)?)[a-z]{0,2}[,;]?$`)
	// secretHints has the last part of each name, and startsHint their first two bytes.
	secretHints = []string{"password", "passwd", "passphrase", "pass", "secret", "token", "credential", "credentials", "key", "://", "authorization"}
	startsHint  = sync.OnceValue(func() *[1 << 16]bool {
		table := new([1 << 16]bool)
		for _, hint := range secretHints {
			table[binary.LittleEndian.Uint16([]byte(hint))] = true
		}
		return table
	})
)

// hasHint looks at all captured output, so it makes one pass for all hints, and mostly takes four bytes a step.
func hasHint(text []byte) bool {
	const lowerCase = 0x2020202020202020
	for starts, lacksAt := startsHint(), false; len(text) > 0; text = text[1:] {
		for len(text) >= 8 {
			if w := binary.LittleEndian.Uint64(text) | lowerCase; starts[uint16(w)] || starts[uint16(w>>8)] || starts[uint16(w>>16)] || starts[uint16(w>>24)] {
				break
			}
			text = text[4:]
		}
		for _, hint := range secretHints {
			if text[0]|0x20 == hint[0] && len(text) >= len(hint) && bytes.EqualFold(text[:len(hint)], []byte(hint)) &&
				(hint == "://" || len(text) == len(hint) || !unicode.IsLetter(rune(text[len(hint)]))) { // as in "tokens"
				// Most addresses name no user, and a launcher puts several into each rank's environment.
				if hint != "://" || !lacksAt && bytes.IndexByte(text, '@') >= 0 {
					return true
				}
				lacksAt = true
			}
		}
	}
	return false
}

func isSecretName(name string) bool {
	return hasHint([]byte(name)) && wholeSecretName().MatchString(name)
}

// setCommand finds the secrets, and keeps the command without them.
func (s *Origin) setCommand(command, environ []string) {
	var found []string
	hideIn := func(word string) string {
		if name, value, _ := strings.Cut(word, "="); value != "" && isSecretName(name) && !measure().MatchString(word) {
			found = append(found, value)
			return name + "=" + hidden
		}
		return hideByForm(word, func(value string) { found = append(found, strings.Trim(value, `'"`)) })
	}
	for _, entry := range environ {
		hideIn(entry)
	}
	for i, word := range command {
		if i > 0 && strings.HasPrefix(command[i-1], "-") && isSecretName(command[i-1]) && !strings.HasPrefix(word, "--") && !measure().MatchString(command[i-1]+" "+word) {
			found, word = append(found, word), hidden
		}
		s.Command = append(s.Command, hideIn(word))
	}
	s.AddSecrets(found)
}

// AddSecrets also takes them out of the command, where they may stand without a name.
func (s *Origin) AddSecrets(values []string) {
	all := slices.Clone(s.Secrets)
	for _, value := range values {
		// Captured output is looked at line by line.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minSecretBytes && !slices.Contains(all, line) {
				all = append(all, line)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	s.Secrets, s.Command = all, slices.Clone(s.Command)
	for i, word := range s.Command {
		s.Command[i] = all.hideValues(word)
	}
}

// MayBeIn is a quick test of whether Hide would change a text.
func (s Secrets) MayBeIn(text []byte) bool {
	return hasHint(text) || slices.ContainsFunc(s, func(value string) bool { return bytes.Contains(text, []byte(value)) })
}

// Hide puts *** in place of these secrets, and of any other that its form gives away.
func (s Secrets) Hide(text string) string { return hideByForm(s.hideValues(text), func(string) {}) }

func (s Secrets) hideValues(text string) string {
	for _, value := range s {
		text = strings.ReplaceAll(text, value, hidden)
	}
	return text
}

func hideByForm(text string, note func(value string)) string {
	if !hasHint([]byte(text)) {
		return text
	}
	for _, groups := range slices.Backward(secretInText().FindAllStringSubmatchIndex(text, -1)) {
		for span := range slices.Chunk(groups[2:], 2) {
			if span[0] >= 0 && !measure().MatchString(text[groups[0]:span[1]]) {
				note(text[span[0]:span[1]])
				text = text[:span[0]] + hidden + text[span[1]:]
			}
		}
	}
	return text
}
