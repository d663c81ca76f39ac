package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/agent/layers"
	"github.com/hpclog/hpclog/internal/elf/elfdeps"
	"github.com/hpclog/hpclog/internal/settings"
)

func linuxCommands() []*cobra.Command {
	return []*cobra.Command{runCommand(), doctorCommand(), probeCommand(), psCommand(), stacksCommand(), setCommand(), dumpCommand(), recoverCommand(), siteCommand()}
}

// addSettings gives the command a flag for each of the variables. Giving the
// flag sets the variable; a list that is given twice is joined.
func addSettings(command *cobra.Command, wanted func(variable string) bool) {
	command.Flags().SortFlags = false
	for _, v := range settings.Variables {
		if !wanted(v.Name) {
			continue
		}
		given := ""
		command.Flags().Func(v.Flag(), v.Help, func(text string) error {
			if v.List && given != "" {
				text = given + "," + text
			}
			given = text
			return os.Setenv(v.Name, text)
		})
		if v.Name == settings.CaptureVar {
			command.Flags().Lookup(v.Flag()).NoOptDefVal = "all"
		}
	}
}

func anyVariable(string) bool { return true }

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run a program with crash reports, whether or not it is linked to hpclog",
		Long: `Run a program with crash reports, whether or not it is linked to hpclog.

It forwards signals, says what ended the program if that failed, stays until
every record is written, and ends as the program did. Put it behind mpirun or
srun. Each flag sets the variable of its name: --trace sets HPCLOG_TRACE.`,
		Example: `  mpirun -n 4 hpclog run -- ./app
  mpirun -n 4 hpclog run --trace solver --output 'logs/run.%n.log' -- ./app
  srun hpclog run --record all -- python3 train.py`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) == 0 {
				return errors.New("name the program to run")
			}
			return runInPlace(command, arguments)
		},
	}
	command.Flags().SetInterspersed(false)
	addSettings(command, anyVariable)
	return command
}

// runInPlace becomes the program, with no waiter above it. The installed hpclog is
// the waiter, and leaves run to this program only for its help and for wrong flags.
// So this serves those who have hpclog from go install.
func runInPlace(command *cobra.Command, words []string) error {
	path, err := exec.LookPath(words[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		dir, _ := os.Getwd()
		_ = os.Setenv(settings.WrapperVar, fmt.Sprint(os.Getpid(), " ", dir))
		run := layers.Run{
			Environ: os.Environ(), Command: words, Program: path, Dir: dir, PID: os.Getpid(), Stdout: os.Stdout, Installation: installation(),
			Loads: new(elfdeps.Memory), Say: func(text string) { complain(command, errors.New(text)) },
		}
		run.Prepare()
		if run.Config.WritesCapture() {
			run.Say("nothing is captured: that needs the hpclog that make installs")
		}
		if err = syscall.Exec(path, words, run.Environ); errors.Is(err, syscall.ENOEXEC) { // a script without #!
			err = syscall.Exec("/bin/sh", append([]string{"sh", path}, words[1:]...), run.Environ)
		}
	}
	complain(command, fmt.Errorf("cannot run %s: %w", words[0], err))
	// These are the statuses with which shells say so.
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitStatus(127)
	}
	return exitStatus(126)
}
