package site

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var slurmPlaceholder = regexp.MustCompile(`%\d*.`)

// ExpandSlurmName fills in what scontrol has left open of a name for sbatch --output. It takes all that scontrol shows of the job.
func ExpandSlurmName(pattern, described string) string {
	field := func(name, until string) string {
		if match := regexp.MustCompile(`(?m)(?:^| )` + name + `=([^` + until + `\n]*)`).FindStringSubmatch(described); match != nil {
			return match[1]
		}
		return ""
	}
	id := field("JobId", " ")
	host, _, _ := strings.Cut(field("BatchHost", " "), ".")
	values := map[byte]string{
		'j': id, 'J': id, 'A': cmp.Or(field("ArrayJobId", " "), id), 'a': cmp.Or(field("ArrayTaskId", " "), "4294967294"), 'n': "0", 't': "0",
		's': "batch", 'N': host, 'u': field("UserId", "("), 'x': field("JobName", ""), '%': "%",
	}
	return slurmPlaceholder.ReplaceAllStringFunc(pattern, func(found string) string {
		letter := found[len(found)-1]
		width, _ := strconv.Atoi(found[1 : len(found)-1])
		if !strings.ContainsRune("jJAant", rune(letter)) {
			width = 0
		}
		const widest = 10
		return fmt.Sprintf("%0*s", min(width, widest), cmp.Or(values[letter], found))
	})
}
