package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpclog/hpclog/internal/record"
)

// Streams.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// Formats.
const (
	Text      = "text"
	JSON      = "json"
	Binary    = "binary"
	ArrayFire = "af"
)

// Output is one place to write. Exactly one of Stream, Path and URL is set.
type Output struct {
	Stream string
	Path   string // absolute
	URL    *url.URL
	// ForNode is set if the path has %n, and neither %r nor %p. Shared is set too
	// if the process can indeed write it together with the others on its node.
	ForNode, Shared bool
	// OfSite is set for the site's log, which the user has not asked for.
	OfSite bool

	Format  string // empty means text
	Pattern string
	Filter

	MaxBytes   int64
	MaxFiles   int
	MaxAgeDays int
	Every      time.Duration
	Compress   bool
}

// GzipsBackups is false for the binary format, which compresses each block as it is written.
func (o *Output) GzipsBackups() bool { return o.Compress && o.Format != Binary }

// Filter selects the records that an output takes.
type Filter struct {
	Level    record.Level
	Channels []string // none means all
}

// TakesChannel reports whether the filter lets channel through.
func (f *Filter) TakesChannel(channel string) bool {
	return len(f.Channels) == 0 || slices.ContainsFunc(f.Channels, func(name string) bool { return Covers(name, channel) })
}

// Name is what messages call the output. It leaves out a URL's secrets.
func (o *Output) Name() string {
	if o.URL != nil {
		return o.URL.Scheme + "://" + o.URL.Host + o.URL.Path
	}
	return o.Stream + o.Path
}

const defaultMaxBytes = 100_000_000

// SplitOutputs returns the items of a list, each as it was written.
func SplitOutputs(text string) (items []string) {
	for _, item := range splitEscaped(text, ",\n") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, strings.ReplaceAll(item, ",", `\,`))
		}
	}
	return items
}

// ParseOutputs reads a comma list of outputs. Its error names each bad item
// and option; all that can be used is returned with it.
func ParseOutputs(text string, origin *Origin) ([]Output, error) {
	var outputs []Output
	var problems []error
	for _, item := range splitEscaped(text, ",\n") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if err := slip(item, outputs); err != nil {
			problems = append(problems, fmt.Errorf("%q: %w (for a file of that name, put ./ before it)", item, err))
			continue
		}
		output, errs := parseOutput(item, origin)
		if output.Name() != "" && slices.ContainsFunc(outputs, func(o Output) bool {
			return o.Path != "" && o.Path == output.Path || reflect.DeepEqual(o, output)
		}) {
			errs, output = append(errs, errors.New("named twice")), Output{}
		}
		for _, err := range errs {
			problems = append(problems, fmt.Errorf("%q: %w", cmp.Or(output.Name(), item), err))
		}
		if output.Name() != "" {
			outputs = append(outputs, output)
		}
	}
	return outputs, errors.Join(problems...)
}

var (
	strayOption = regexp.MustCompile(`(?i)^(format|pattern|level|channels|max_\w+|rotate|compress)\s*=`)
	strayStream = regexp.MustCompile(`(?i)^[^./?][^?]*[; ]std(out|err)$|^std(out|err)[; ]+[^? ]`)
)

// slip returns an error for an item that is valid as a file name, but is more likely a typo.
func slip(item string, earlier []Output) error {
	target, _, _ := strings.Cut(strings.ToLower(item), "?")
	meant, bare := Closest(strings.TrimSpace(target), []string{Stdout, Stderr}), !strings.ContainsAny(target, "./%")
	switch {
	case strayOption.MatchString(item):
		return errors.New("options follow their output after ? and &, not after a comma")
	case strayStream.MatchString(item):
		return errors.New("outputs are parted by commas")
	case !bare || strings.TrimSpace(target) == meant || target == "-":
		return nil
	case meant != "":
		return errors.New("did you mean " + meant + "?")
	case target == "none" || target == "off":
		return errors.New("to write nothing, name /dev/null")
	case len(earlier) > 0 && len(earlier[len(earlier)-1].Channels) > 0:
		return errors.New("channels are joined by +")
	}
	return nil
}

// splitEscaped splits at each of separators that no backslash precedes, and that is not within a pattern's {time:…} or {field:…}.
func splitEscaped(text, separators string) []string {
	var parts []string
	var part strings.Builder
	for i, bracesEnd := 0, 0; i < len(text); i++ {
		if text[i] == '{' {
			bracesEnd = max(bracesEnd, i+len(partWithArgument().FindString(text[i:])))
		}
		switch {
		case text[i] == '\\' && i+1 < len(text) && strings.IndexByte(separators, text[i+1]) >= 0:
			i++
			part.WriteByte(text[i])
		case strings.IndexByte(separators, text[i]) >= 0 && i >= bracesEnd:
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(text[i])
		}
	}
	return append(parts, part.String())
}

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

func parseOutput(item string, origin *Origin) (Output, []error) {
	target, options, _ := strings.Cut(item, "?")
	target = strings.TrimSpace(target)
	output := Output{MaxBytes: defaultMaxBytes}
	var problems []error
	switch lower := strings.ToLower(target); {
	case target == "":
		return Output{}, []error{errors.New("options without an output")}
	case lower == Stdout || lower == "/dev/stdout" || lower == "-":
		output.Stream = Stdout
	case lower == Stderr || lower == "/dev/stderr":
		output.Stream = Stderr
	case scheme.MatchString(target):
		expanded, _ := expand(target, origin)
		var err error
		if output.URL, err = url.Parse(expanded); err != nil {
			return Output{}, []error{errors.Unwrap(err)}
		}
	default:
		if err := output.setPath(target, origin); err != nil {
			problems = append(problems, err)
		}
		if strings.EqualFold(filepath.Ext(output.Path), ".gz") {
			problems = append(problems, errors.New("the name does not make it compressed (the option compress does)"))
		}
		output.Format = formatsByExtension[strings.ToLower(filepath.Ext(output.Path))]
	}

	var forSink []string
	for _, option := range splitEscaped(options, "&") {
		key, text, _ := strings.Cut(option, "=")
		switch key = strings.ToLower(strings.TrimSpace(key)); {
		case key == "":
		case output.URL != nil && key != "level" && key != "channels":
			forSink = append(forSink, option)
		default:
			if err := output.setOption(key, text); err != nil {
				problems = append(problems, fmt.Errorf("option %s: %w", key, err))
			}
		}
	}
	if output.URL != nil {
		output.URL.RawQuery = strings.Join(forSink, "&")
	}
	if output.Pattern != "" && cmp.Or(output.Format, Text) != Text {
		output.Pattern = ""
		problems = append(problems, fmt.Errorf("option pattern: only for text, not %s", output.Format))
	}
	return output, problems
}

var formatsByExtension = map[string]string{".jsonl": JSON, ".json": JSON, ".hlog": Binary}

var fileOptions = []string{"max_size", "max_files", "max_age", "rotate", "compress"}

func (o *Output) setOption(key, raw string) error {
	if o.Path == "" && slices.Contains(fileOptions, key) {
		return errors.New("only for files")
	}
	text := strings.ToLower(strings.TrimSpace(raw))
	switch key {
	case "format":
		return set(&o.Format)(parseFormat(text, o.Path != ""))
	case "pattern":
		_, err := ParsePattern(raw)
		return set(&o.Pattern)(raw, err)
	case "level":
		return set(&o.Level)(record.ParseLevel(raw))
	case "channels":
		if strings.Contains(text, "=") || strings.HasPrefix(text, "-") || strings.Contains(text, "+-") {
			return fmt.Errorf("%q is not a list of names such as mem+mpi", raw)
		}
		if o.Channels = words(strings.ReplaceAll(Lower(raw), "+", " ")); slices.Contains(o.Channels, "all") {
			o.Channels = nil
		}
		return nil
	case "max_size":
		return set(&o.MaxBytes)(parseBytes(strings.TrimSpace(raw)))
	case "max_files":
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return fmt.Errorf("%q is not a count of files", raw)
		}
		o.MaxFiles = int(n)
		return nil
	case "max_age":
		return set(&o.MaxAgeDays)(parseDays(text))
	case "rotate":
		return set(&o.Every)(ParseDuration(cmp.Or(map[string]string{"hourly": "1h", "daily": "1d"}[text], text)))
	case "compress":
		on, known := switches[text]
		if !known {
			return fmt.Errorf("%q is not true or false", raw)
		}
		o.Compress = on
		return nil
	}
	return fmt.Errorf("unknown (choose format, pattern, level, channels, %s)", strings.Join(fileOptions, ", "))
}

var switches = map[string]bool{
	"": true, "true": true, "1": true, "yes": true, "on": true, "gzip": true,
	"false": false, "0": false, "no": false, "off": false,
}

// set stores a parser's result unless it failed, so that the default stays.
func set[T string | int | int64 | time.Duration | record.Level](field *T) func(T, error) error {
	return func(parsed T, err error) error {
		if err == nil {
			*field = parsed
		}
		return err
	}
}

func parseFormat(name string, isFile bool) (string, error) {
	name = cmp.Or(formatsByExtension["."+name], name)
	switch {
	case name == Binary && !isFile:
		return "", errors.New("binary is only for files")
	case name == Text || name == JSON || name == Binary || name == ArrayFire:
		return name, nil
	}
	return "", fmt.Errorf("unknown format %q (choose text, json, binary or af)", name)
}

func parseDays(text string) (int, error) {
	age, err := ParseDuration(text)
	if err == nil && age%day != 0 {
		err = fmt.Errorf("%q is not a whole number of days (write 7d)", text)
	}
	return int(age / day), err
}
