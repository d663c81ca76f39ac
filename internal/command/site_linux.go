package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpclog/hpclog/internal/agent/serve"
	"github.com/hpclog/hpclog/internal/journal"
	"github.com/hpclog/hpclog/internal/settings"
	"github.com/hpclog/hpclog/internal/site"
	"github.com/hpclog/hpclog/internal/site/folders"
	"github.com/hpclog/hpclog/internal/sys"
	"github.com/hpclog/hpclog/internal/watch"
	_ "github.com/hpclog/hpclog/sinks/journald" // for the outcomes of jobs, as are the next two
	_ "github.com/hpclog/hpclog/sinks/otlp"
	_ "github.com/hpclog/hpclog/sinks/syslog"
)

func siteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "site",
		Short: "Turn hpclog on for every job of a computing centre",
		Long: `Turn hpclog on for every job of a computing centre.

The settings are in ` + settings.SiteFile + ` of the installation, or where ` + settings.SiteFileVar + `
says. A user opts out with ` + settings.SiteVar + `=off.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(siteEnvCommand(), siteEpilogCommand(), siteCleanCommand(), siteJudgeCommand())
	return command
}

func siteEnvCommand() *cobra.Command {
	var literal bool
	command := &cobra.Command{
		Use:   "env",
		Short: "Print the export lines that turn the switch on",
		Long: `Print the export lines that turn the switch on, for a profile, a module file or
Slurm's TaskProlog. It prints none if the settings are wrong or the switch does not load.`,
		Example: `  eval "$(hpclog site env)"
  hpclog site env > /etc/profile.d/hpclog.sh`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := findSite()
			if err = cmp.Or(err, site.TrySwitch(installation())); err != nil {
				return failure(command, err)
			}
			_, err = os.Stdout.WriteString(site.Exports(s, installation(), literal))
			return failure(command, err)
		},
	}
	command.Flags().BoolVar(&literal, "literal", os.Getenv("SLURM_SCRIPT_CONTEXT") == "prolog_task",
		"print whole values without quotes, as Slurm wants them from a TaskProlog, where this is the default")
	return command
}

// newClerk never cleans by settings that it could not read, since the site may want logs kept for longer.
func newClerk() (*site.Clerk, error) {
	s, err := findSite()
	if err != nil {
		s.Keep, s.KeepBytes = 0, 0
	}
	c := &site.Clerk{Site: s, Program: settings.WaiterProgram}
	if own := filepath.Join(installation(), settings.WaiterProgram); !slices.Contains(filepath.SplitList(os.Getenv("PATH")), installation()) {
		c.Program = settings.ShellWords([]string{own})
	}
	return c, err
}

func siteJudgeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "judge OCCASION FOLDER", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, arguments []string) error {
			c, _ := newClerk() // hpclog doctor tells of mistakes
			occasion, launch := site.Occasion(arguments[0]), arguments[1]
			// With --export=NONE, a script's ranks have neither variable.
			isAtPrompt := os.Getenv("ENVIRONMENT") != "BATCH" && !slices.Contains([]string{"", "dumb"}, os.Getenv("TERM"))
			unattended := !isAtPrompt && folders.IsBatchJob(filepath.Dir(launch))
			for name := range settings.RankVariables { // a file for outcomes would get the rank's number
				_ = os.Unsetenv(name)
			}
			limitVerdictsMemory()
			err := c.Look(command.Context(), launch, occasion, unattended, os.Stdout)
			if occasion == site.AtEnd {
				err = errors.Join(err, c.CleanNowAndThen(filepath.Dir(filepath.Dir(launch))))
			}
			return failure(command, err)
		},
	}
}

func siteEpilogCommand() *cobra.Command {
	e, output := site.Ending{Cluster: os.Getenv("SLURM_CLUSTER_NAME"), Node: os.Getenv("SLURMD_NODENAME")}, ""
	status, _ := strconv.Atoi(os.Getenv("SLURM_JOB_EXIT_CODE"))
	command := &cobra.Command{
		Use:   "epilog",
		Short: "Recover and close a batch job that is over, as its user",
		Long: `Recover and close a batch job that is over. Run it on each node, as the job's user.

It writes out the journals that killed processes have left, adds the verdict to the
job's output if that lacks it, and sends the job's outcome. For Slurm, the script
share/hpclog/slurm-epilog becomes the user, runs this and limits its time.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if e.ID == "" {
				return errors.New("name the job with --job")
			} else if user := os.Getenv("SLURM_JOB_UID"); user != "" && user != strconv.Itoa(os.Geteuid()) {
				return fmt.Errorf("the job is that of user %s, so this must run as that user", user)
			}
			c, err := newClerk()
			e.Ask = sync.OnceValue(func() site.Account {
				a := site.AskSlurm(command.Context(), e.ID)
				a.Output, a.Status = cmp.Or(output, a.Output), cmp.Or(status, a.Status)
				return a
			})
			limitVerdictsMemory()
			job, recoverErr := recoverJob(e.ID, c.Site)
			recovered := job != ""
			if user := folders.OfUser(c.Site.Root(os.Getenv("HOME"))); !recovered && folders.CheckPrivate(user) == nil {
				job = site.NewestTry(user, e)
			}
			if job != "" {
				err = errors.Join(err, c.Close(command.Context(), job, e, recovered))
			}
			return failure(command, errors.Join(err, recoverErr))
		},
	}
	command.Flags().StringVar(&e.ID, "job", os.Getenv("SLURM_JOB_ID"), "the job's `id`")
	command.Flags().StringVar(&output, "output", "", "`file` that has the job's stderr (default from scontrol)")
	command.Flags().IntVar(&status, "status", status, "wait `status` of the job's script")
	return command
}

// recoverJob writes out and removes the journals of a job on this node, also those of a user's own hpclog run. It returns
// the site's folder for the job if one of them logs there. Records that no output takes are given up: the node's next job needs the memory.
func recoverJob(id string, s *settings.Site) (job string, err error) {
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	var diagnosis watch.Diagnosis
	deadline := time.Now().Add(5 * time.Second)
	for _, path := range journal.List(journal.Folders(cmp.Or(os.Getenv(settings.JournalDirVar), s.Defaults[settings.JournalDirVar]))) {
		origin := new(settings.Origin)
		if j, err := journal.Open(path); err == nil {
			if saved, err := j.Origin(); err == nil {
				origin = saved
			}
			for origin.Job.ID == id && j.HasDrain() && !j.Removed() && time.Now().Before(deadline) { // an agent has outlived the job, and is still writing
				time.Sleep(10 * time.Millisecond)
			}
			j.Close()
		}
		if origin.Job.ID != id && origin.PID != 0 {
			continue
		}
		_, _, problem := serve.Recover(path, &diagnosis, sys.Streams{Stdout: &nowhere, Stderr: &nowhere})
		if errors.Is(problem, serve.ErrKept) && origin.OfSite {
			problem = os.RemoveAll(path)
		}
		if !errors.Is(problem, serve.ErrInUse) && !errors.Is(problem, fs.ErrNotExist) {
			err = errors.Join(err, problem)
		}
		if origin.SiteLogs != "" {
			job = filepath.Dir(origin.SiteLogs)
		}
	}
	return job, err
}

func siteCleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the logs that are beyond the site's limits",
		Long: `Remove the caller's logs that are beyond the site's limits. The end of a job does so
too. Run by root, it becomes each user in turn, and so reaches those who run no more jobs.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c, err := newClerk()
			if err != nil {
				return failure(command, err)
			}
			root := c.Site.Root(os.Getenv("HOME"))
			err = c.Clean(folders.OfUser(root))
			users, _ := folders.Users(root)
			for _, user := range users {
				if info, statErr := os.Lstat(user); statErr == nil && os.Geteuid() == 0 {
					if owner, group := sys.Owner(info); owner != 0 && strconv.Itoa(owner) == filepath.Base(user) {
						err = errors.Join(err, cleanAs(command.Context(), owner, group))
					}
				}
			}
			return failure(command, err)
		},
	}
}

func cleanAs(ctx context.Context, user int, group uint32) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(installation(), settings.CommandsProgram), "site", "clean")
	cmd.Env, cmd.Dir = []string{settings.SiteFileVar + "=" + os.Getenv(settings.SiteFileVar)}, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: uint32(user), Gid: group}}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("as user %d: %w\n%s", user, err, out)
	}
	return nil
}
