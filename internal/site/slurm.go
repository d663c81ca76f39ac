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

// AskSlurm returns an empty account if scontrol does not answer. Slurm tells no epilog where the output is, or that it has ended the job itself.
func AskSlurm(ctx context.Context, id string) Account {
	out, _ := exec.CommandContext(ctx, "scontrol", "show", "job", "--", id).Output()
	// The id of an array is also that of its last task, and scontrol then shows all tasks.
	for part := range strings.SplitSeq(string(out), "\n\n") {
		if strings.HasPrefix(part, "JobId="+id+" ") {
			return readAccount(part)
		}
	}
	return Account{}
}

var slurmPlaceholder = regexp.MustCompile(`%\d*.`)

// readAccount takes what scontrol shows of a job. The job's name may be any text, and is the rest of the first line.
func readAccount(described string) (a Account) {
	head, name, _ := strings.Cut(described, " JobName=")
	name, rest, _ := strings.Cut(name, "\n")
	field := func(key, until string) string {
		if match := regexp.MustCompile(`(?m)(?:^| )` + key + `=([^` + until + `\n]*)`).FindStringSubmatch(head + "\n" + rest); match != nil {
			return match[1]
		}
		return ""
	}
	var status, signal int
	_, _ = fmt.Sscanf(field("ExitCode", " "), "%d:%d", &status, &signal) // 0 if it is missing
	a.Status, a.TimedOut = status<<8|signal, field("Reason", " ") == "TimeLimit" || field("JobState", " ") == "TIMEOUT"
	a.ScriptNode, a.LostNode = field("BatchHost", " "), field("Reason", " ") == "NodeDown"

	// scontrol leaves some of the placeholders of sbatch --output open.
	id := field("JobId", " ")
	host, _, _ := strings.Cut(a.ScriptNode, ".")
	values := map[byte]string{
		'j': id, 'J': id, 'A': cmp.Or(field("ArrayJobId", " "), id), 'a': cmp.Or(field("ArrayTaskId", " "), "4294967294"), 'n': "0", 't': "0",
		's': "batch", 'N': host, 'u': field("UserId", "("), 'x': name, '%': "%",
	}
	a.Output = slurmPlaceholder.ReplaceAllStringFunc(field("StdErr", ""), func(found string) string {
		letter := found[len(found)-1]
		width, _ := strconv.Atoi(found[1 : len(found)-1])
		if !strings.ContainsRune("jJAant", rune(letter)) {
			width = 0
		}
		const widest = 10
		return fmt.Sprintf("%0*s", min(width, widest), cmp.Or(values[letter], found))
	})
	return a
}
