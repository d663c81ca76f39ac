package site

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// AskSlurm returns what scontrol shows of a job, or "". Slurm tells no epilog where the output is, or why the job has ended.
func AskSlurm(ctx context.Context, id string) (described string) {
	out, _ := exec.CommandContext(ctx, "scontrol", "show", "job", "--", id).Output()
	// The id of an array is also that of its last task, and scontrol then shows all tasks.
	for part := range strings.SplitSeq(string(out), "\n\n") {
		if strings.HasPrefix(part, "JobId="+id+" ") {
			return part
		}
	}
	return ""
}

var (
	slurmTimeLimit   = regexp.MustCompile(`(?m)^ +JobState=(TIMEOUT|\w+ Reason=TimeLimit) `)
	slurmStderr      = regexp.MustCompile(`(?m)^ +StdErr=(/.*)$`)
	slurmPlaceholder = regexp.MustCompile(`%\d*.`)
)

// SlurmTimedOut takes what AskSlurm has returned.
func SlurmTimedOut(described string) bool { return slurmTimeLimit.MatchString(described) }

// SlurmOutput returns the file of the job's stderr, or "" if it has no script. It fills in what scontrol has left open of the name.
func SlurmOutput(described string) string {
	pattern := slurmStderr.FindStringSubmatch(described)
	if pattern == nil {
		return ""
	}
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
	return slurmPlaceholder.ReplaceAllStringFunc(pattern[1], func(found string) string {
		letter := found[len(found)-1]
		width, _ := strconv.Atoi(found[1 : len(found)-1])
		if !strings.ContainsRune("jJAant", rune(letter)) {
			width = 0
		}
		const widest = 10
		return fmt.Sprintf("%0*s", min(width, widest), cmp.Or(values[letter], found))
	})
}
