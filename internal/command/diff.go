package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/diff"
	"github.com/hpclog/hpclog/internal/job/store"
	"github.com/hpclog/hpclog/internal/present"
	"github.com/hpclog/hpclog/internal/read"
	"github.com/hpclog/hpclog/internal/settings"
)

// diffFlags are those of the command, as they were typed.
type diffFlags struct {
	diff.Options
	runs, ignored, channels []string
	layout, ranks           string
	// These are what --rank names.
	reference int
	others    settings.Ranks
}

func diffCommand() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff [A [B]]",
		Short: "Compare two runs, and show the rank and the record at which they first differ",
		Long: `Compare two runs, and show the rank and the record at which they first differ.

A and B are files or folders of logs, in any format. Of each it takes your newest run.
With only A it compares the last two runs there, and with neither those in ` + settings.DefaultFolder + `.

It shows what differs in the set-up, and then compares each rank's records, its captured
output and its end. Numbers in messages count as values. Times, durations, ids, hosts,
addresses, line numbers and the order of threads do not count.

With --rank it compares the ranks of one run with each other, and all paths are of that run.

The exit status is 0 if the runs are the same, whatever their set-up. It is 1 if they
differ or the logs lack too much to tell, and 2 on an error.`,
		Example: `  mpirun -n 4 hpclog run --trace solver --capture --output 'good/%n.log' -- ./app
  mpirun -n 4 hpclog run --trace solver --capture --output 'bad/%n.log' -- ./app
  hpclog diff good bad
  hpclog diff good bad --tolerance 1e-9 --ignore took
  hpclog diff logs --run 4711,4712
  hpclog diff --rank 0 bad`,
		RunE: func(command *cobra.Command, paths []string) error {
			asJSON, err := wantsJSON(f.layout)
			if err = errors.Join(err, f.parse(paths)); err != nil {
				return err
			}
			compare := compareRuns
			if f.ranks != "" {
				compare = compareRanks
			}
			result, err := compare(command, paths, &f)
			if err == nil && asJSON {
				err = json.NewEncoder(os.Stdout).Encode(result)
			} else if err == nil {
				_, err = os.Stdout.WriteString(result.Text())
			}
			if err != nil {
				complain(command, err)
				return exitStatus(2)
			}
			if result.Outcome != diff.Same {
				return exitStatus(1)
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.Float64Var(&f.Relative, "tolerance", 0, "reals are the same if they differ by at most this `share` of the larger, such as 1e-9")
	flags.Float64Var(&f.Absolute, "abs-tolerance", 0, "reals are also the same if they differ by at most this `amount`, which matters near zero")
	flags.StringArrayVar(&f.ignored, "ignore", nil, "leave out what this `regexp` matches, and after a name its value: took for \"took 1.5 s\" or took=1.5; 'Timer.*' for a whole line")
	flags.StringArrayVarP(&f.channels, "channel", "c", nil, "only these `channels`, as in HPCLOG_TRACE: solver,stdout or -mpi")
	flags.BoolVar(&f.Durations, "durations", false, "numbers with a unit of time in messages count too, as simulated time should")
	flags.StringVarP(&f.ranks, "rank", "r", "", "compare the ranks of one run: all with this `rank`, or as in 0,3 or 0,4-7 the later ones with the first")
	flags.BoolVar(&f.AnyOrder, "any-order", false, "let a rank's records and lines come in any order, as when threads print")
	flags.StringSliceVar(&f.runs, "run", nil, "the two `runs` to take, as for why: 1,3 or -3,-1 or 4711,4712; in one folder, a single run is compared with the newest")
	addFormat(command, &f.layout)
	return command
}

// parse fills the options, and leaves a run for each side.
func (f *diffFlags) parse(paths []string) error {
	for name, tolerance := range map[string]float64{"tolerance": f.Relative, "abs-tolerance": f.Absolute} {
		if !(tolerance >= 0 && tolerance <= math.MaxFloat64) {
			return fmt.Errorf("--%s: %v is no finite number from 0 up", name, tolerance)
		}
	}
	switch {
	case f.ranks != "":
		if err := f.parseRanks(); err != nil {
			return err
		}
	case len(paths) > 2:
		return errors.New("name at most 2 files or folders, or compare the ranks of one run with --rank 0")
	case slices.Contains(paths, read.Stdin) && paths[0] == paths[len(paths)-1]:
		return errors.New("standard input can be only one of the two runs")
	case len(f.runs) == 0 && len(paths) == 2:
		f.runs = []string{"", ""}
	case len(f.runs) == 0:
		f.runs = []string{"-2", "-1"}
	case len(f.runs) == 1 && len(paths) < 2:
		f.runs = append(f.runs, "-1")
	case len(f.runs) != 2:
		return errors.New("--run: name a run for A and one for B, as in --run 2,-1")
	}
	var patterns []string
	for _, pattern := range f.ignored {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
		patterns = append(patterns, "(?:"+pattern+")")
	}
	if len(patterns) > 0 {
		var err error
		if f.Ignore, err = regexp.Compile(strings.Join(patterns, "|")); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
		f.Ignore.Longest()
	}
	if err := f.Channels.Add(strings.Join(f.channels, ",")); err != nil {
		return fmt.Errorf("--channel: %w", err)
	}
	return nil
}

func (f *diffFlags) parseRanks() (err error) {
	first, rest, hasOthers := strings.Cut(f.ranks, ",")
	f.reference, err = strconv.Atoi(strings.TrimSpace(first))
	if err == nil && hasOthers {
		f.others, err = settings.ParseRanks(rest)
	}
	if err != nil || f.reference < 0 {
		return fmt.Errorf("--rank: %q is not one rank and then any others (write 0, or 0,3, or 0,4-7)", f.ranks)
	} else if len(f.runs) > 1 {
		return errors.New("--run: name only one, since --rank compares the ranks of one run")
	}
	return nil
}

func compareRanks(command *cobra.Command, paths []string, f *diffFlags) (*diff.Result, error) {
	in := store.Input{Stdin: os.Stdin, Run: strings.Join(f.runs, "")}
	findLogs(command, paths, &in)
	logs, err := store.Open(command.Context(), in)
	if err != nil {
		return nil, present.WithRuns(err)
	}
	defer logs.Close()
	if len(paths) > 1 && logs.Runs > 1 && in.Run == "" {
		return nil, errors.New("--rank compares the ranks of one run, and these paths have several: name one path, or a run with --run")
	}
	return diff.CompareRanks(command.Context(), logs, f.reference, f.others, f.Options)
}

func compareRuns(command *cobra.Command, paths []string, f *diffFlags) (*diff.Result, error) {
	var logs [2]*store.Logs
	var problems [2]error
	var readers sync.WaitGroup
	for side := range logs {
		in, own := store.Input{Stdin: os.Stdin, Run: f.runs[side]}, paths
		if len(paths) == 2 {
			own = paths[side : side+1]
		}
		findLogs(command, own, &in)
		readers.Go(func() { logs[side], problems[side] = store.Open(command.Context(), in) })
	}
	readers.Wait()
	for _, l := range logs {
		if l != nil {
			defer l.Close()
		}
	}
	for _, err := range problems {
		if err != nil && len(paths) < 2 && logs[1] != nil && logs[1].Runs == 1 && !command.Flags().Changed("run") {
			return nil, errors.New("the logs have only one run; name two files or folders, as in hpclog diff good bad, or compare its ranks with --rank 0")
		} else if err != nil {
			return nil, present.WithRuns(err)
		}
	}
	return diff.Compare(command.Context(), logs, f.Options)
}
