//go:build linux && slow

package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/hpclog/hpclog/tests/harness"
)

// centre is a real Slurm on two hosts, with the users ann and bob in the group pilots, and eve who is not.
// Its administrator follows docs/site.md.
type centre struct {
	*Job
	// manual has the page's blocks of commands, for this test's folders.
	manual map[string]string
}

// openFolder is one that other users can reach.
func openFolder(j *Job) string {
	dir, err := os.MkdirTemp("", "centre")
	j.Must(err)
	j.Cleanup(func() { _ = os.RemoveAll(dir) })
	j.Must(os.Chmod(dir, 0o755))
	return dir
}

func newCentre(t *testing.T) centre {
	NeedRoot(t)
	Need(t, "slurmctld", "slurmd", "srun", "munged", "setpriv")
	j := NewJob(t)
	dir := openFolder(j)
	j.Dir, j.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir + "/slurm", "HWLOC_COMPONENTS=-opencl", "PROCTRACK=cgroup"},
		"UCX_TLS=self,sysv", // over TCP, this MPICH at times hangs by itself
		"MORE_SLURM_CONF=SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdTimeout=8\nJobRequeue=0\nTaskEpilog=/bin/true")
	c := centre{j, map[string]string{}}
	// The build is made already, so make install only has to copy it.
	local := strings.NewReplacer("make install PREFIX=/opt/hpclog", fmt.Sprintf("mkdir -p %s/opt && cd %s && cp -R bin lib share %[1]s/opt && cd %[1]s", dir, BuildFolder),
		"/opt/hpclog", dir+"/opt", "/scratch/hpclog", dir+"/scratch", "/etc/slurm", dir+"/slurm")
	page, err := os.ReadFile(filepath.Join(Repository, "docs/site.md"))
	j.Must(err)
	for _, match := range regexp.MustCompile("(?m)^## (.*)\n(?:[^#`].*\n|\n)*```sh\n((?s:.*?))```").FindAllStringSubmatch(string(page), -1) {
		c.manual[match[1]] = local.Replace(match[2])
	}
	if len(c.manual) != strings.Count(string(page), "```sh") {
		t.Fatalf("some of the page's commands are not run: %q", c.manual)
	}
	j.Shell(`mkdir -m 755 slurm; cp "$1" mpi_bugs; cp "$2" mpi_bugs.openmpi; cp /etc/passwd /etc/group .; echo pilots:x:61000:ann,bob >>group; id=61000
		for user in ann bob eve; do
			id=$((id + 1)); echo "$user:x:$id:$id::$PWD/$user:/bin/sh" >>passwd; echo "$user:x:$id:" >>group; install -d -m 700 -o $id -g $id $user
		done`, MPIs[1].Compile(j, Data("mpi_bugs.c")), MPIs[0].Compile(j, Data("mpi_bugs.c"))).Quiet()
	return c
}

// run has root run a script on alpha. Each step of the manual is a file beside it.
func (c centre) run(script string) Result {
	c.Helper()
	for title, commands := range c.manual {
		c.Write(strings.ReplaceAll(strings.ToLower(title), " ", "_"), "#!/bin/sh -e\n"+commands)
	}
	c.Write("admin", `#!/bin/sh -e
as() { user=$1; shift; (cd $user; setpriv --reuid=$user --regid=$user --init-groups env HOME="$PWD" TMPDIR="$PWD" "$@"); }
submit() { user=$1 name=$2; shift 2; as $user sbatch --parsable -N 2 -n 4 --ntasks-per-node=2 -J $name -o $name.out "$@" ../$name.sh >$name.id; }
settle() { while [ -n "$(squeue -h)" ]; do sleep 0.2; done; }
id_of() { squeue -h -n $1 -o %i; }
`+script)
	c.Write("users", "#!/bin/sh\nmount --bind passwd /etc/passwd && mount --bind group /etc/group && mount -t tmpfs none /run/systemd && exec \"$@\"")
	// In a PID namespace, no daemon outlives the test.
	ownProcesses := []string{"unshare", "--pid", "--mount-proc", "--kill-child"}
	return c.Start(slices.Concat(c.InOwnNetwork("u"), ownProcesses, []string{"./users", Data("two_hosts"), Data("slurm"), "./admin"})...).Exited().Exits(0)
}

func (c centre) script(name, commands string) { c.Write(name+".sh", "#!/bin/sh\n"+commands+"\n") }

func TestSlowSiteFromInstallToPilotAndBack(t *testing.T) {
	c := newCentre(t)
	const srun = "srun --mpi=pmi2 ../mpi_bugs "
	c.script("well", "echo before; "+srun+"steps 10; "+srun+"steps 10; echo after")
	c.script("crash", srun+"steps 10; srun -K --mpi=pmi2 ../mpi_bugs segfault; srun false")
	c.script("abort", srun+"abort")
	c.script("hang", "HPCLOG_HANG=2s "+srun+"cycle")
	c.script("late", srun+"steps 10 ready")
	c.script("script", srun+"steps 10; exit 3")
	c.script("opts_out", "HPCLOG_SITE=off "+srun+"abort")
	r := c.run(`./install >doctor.out; ./a_pilot_group
submit ann well; submit bob crash; submit eve abort; settle
submit ann abort; submit bob script; submit bob opts_out; settle
submit ann hang --time 5; submit bob late --time 5
until grep -qs 'For more' ann/hang.out && [ -e bob/ready ]; do sleep 0.2; done
for name in hang late; do scontrol update JobId=$(id_of $name) EndTime=now+1; done; settle
{ ls /dev/shm; ./remote beta ls /dev/shm; } | grep hpclog >left || true
./watch >watch.out
as ann ../opt/bin/hpclog why >why.out || true
as ann ../opt/bin/hpclog why --run 1 >well.why
as ann ../opt/bin/hpclog jobs >ann.jobs
as ann ls ../scratch/61002 2>denied || true
find scratch/61001/job-1@test -type f -printf '%f %s\n' >well.files; find scratch -user root -type f >roots
./back_off; cp abort.sh again.sh; submit ann again; settle`)
	c.Never(r.Stderr, "hpclog")
	c.Once(c.Read("doctor.out"), `switch +loads`, `change +add Epilog=`)

	c.Equal("the output of a job that went well", []string{c.Read("ann/well.out")}, []string{"before\nafter\n"})
	c.Once(c.Read("bob/script.out"), verdictBegins, `The job failed`, `script ended with status 3`)
	c.Once(c.Read("bob/crash.out"), verdictBegins, `job 2\.1, 4 ranks on 2 hosts`, `hpclog: The job failed. Blamed: rank 2\.`, `Rank 2 on beta crashed at mpi_bugs.c:\d+`, `For more: hpclog why --run 2\n`)
	c.Once(c.Read("ann/abort.out"), verdictBegins, `hpclog: The job failed. Blamed: rank 2\.`, `hpclog: 1\. Rank 2 on beta called MPI_Abort at mpi_bugs.c:\d+`)
	c.Once(c.Read("ann/hang.out"), verdictBegins, `hpclog: The job hung. Blamed: ranks 1-3`, `Deadlock: `)
	c.Once(c.Read("bob/late.out"), verdictBegins, `hpclog: The job was stopped`, `hpclog: 1\. Ranks 0-3 were ended from outside, by SIGTERM from slurmstepd`, `(?s)DUE TO TIME LIMIT.*For more`)
	for _, name := range []string{"eve/abort.out", "bob/opts_out.out", "ann/again.out"} {
		c.Once(c.Read(name), "application called MPI_Abort")
		c.Never(c.Read(name), "hpclog")
	}

	c.Equal("what stays in /dev/shm, and what root has made", strings.Fields(c.Read("left")+c.Read("roots")), nil)
	c.Once(c.Read("denied"), "Permission denied")
	c.Once(c.Read("well.files"), `^\.outcome [12]\d\d\d\n$`)
	c.Once(c.Read("well.why"), "The job succeeded", "the job had 1 more launch")
	c.Once(c.Read("why.out"), `job 7\.0, .*\nThe job hung`)
	c.Never(c.Read("ann.jobs"), "bob")
	c.Times(3, c.Read("ann.jobs"), " ann ")
	c.Once(c.Read("watch.out"), `(?m)^1 +ann .* succeeded +- +2 `, `(?m)^2 +bob .* failed +crash `, `(?m)^4 +ann .* failed +abort `, `(?m)^5 +bob .* failed +script `,
		`(?m)^7 +ann .* hung +deadlock `, `(?m)^8 +bob .* stopped +time limit `, `(?m)^deadlock +1 +1 `, `(?m)^beta,6,5,[\d.]+,[\d.]+,2$`, `(?m)^alpha,6,5,[\d.]+,[\d.]+,0$`)
}

func TestSlowSiteNamesALostNodeAndCoversMpirunAndArrays(t *testing.T) {
	c := newCentre(t)
	c.script("mpirun", "mpirun.mpich -iface wire ../mpi_bugs steps 10; mpirun.mpich -iface wire ../mpi_bugs segfault")
	c.script("openmpi", "export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=wire OMPI_MCA_oob_tcp_if_include=wire; mpirun.openmpi --bind-to none ../mpi_bugs.openmpi abort")
	c.script("array", `srun sh -c '[ $SLURM_ARRAY_TASK_ID$SLURM_PROCID != 13 ]'`)
	c.script("killed", "srun sh -c 'echo started; exec sleep 60' & until [ $(grep -c started killed-*.out) = 4 ]; do sleep 0.1; done; scancel -s KILL $SLURM_JOB_ID.0; wait")
	c.script("lost", "srun sh -c 'echo $$ >pid.$SLURM_PROCID; exec sleep 80'")
	// To lose beta, its wire is cut, and all that has its network is killed at once.
	c.run(`./install >doctor.out; echo "outcomes = $PWD/scratch/outcomes.%j.jsonl" >>opt/etc/hpclog.conf; ./a_pilot_group
submit ann mpirun; submit bob openmpi; settle
submit ann array --array 0-2 -o 'array-%a.out'; submit bob killed -o '%x-%3j-%u.out'; settle
as ann ../opt/bin/hpclog why --run 3 >array.why || true
{ ls /dev/shm; ./remote beta ls /dev/shm; } | grep hpclog >left || true
submit ann lost; until [ -s ann/pid.3 ]; do sleep 0.2; done; sleep 3
network=$(./remote beta readlink /proc/self/ns/net); ip link set wire down
victims=$(for p in /proc/[0-9]*; do [ "$(readlink $p/ns/net)" != "$network" ] || [ "$(cat $p/comm)" = sleep -a "$(stat -c %u $p)" = 0 ] || echo ${p#/proc/}; done 2>/dev/null)
kill -STOP $victims; kill -KILL $victims; ip link set wire up
until grep -q 'For more' ann/lost.out; do sleep 0.2; done; settle
opt/bin/hpclog jobs --count-by node >nodes.out; as ann ../opt/bin/hpclog why >lost.why || true; cat scratch/outcomes.* >outcomes`)
	c.Once(c.Read("ann/mpirun.out"), verdictBegins, `4 ranks on 2 hosts`, `hpclog: 1\. Rank 2 on beta crashed at mpi_bugs.c`)
	c.Once(c.Read("bob/openmpi.out"), verdictBegins, `4 ranks on 2 hosts`, `hpclog: 1\. Rank 2 on beta called MPI_Abort`)
	c.Never(c.Read("ann/array-0.out")+c.Read("ann/array-2.out"), ".")
	c.Once(c.Read("ann/array-1.out"), verdictBegins, `Blamed: rank 3\.`, `why --run 3_1\n`)
	c.Once(c.Read("array.why"), `job 3_1\.0.*\nThe job failed`)
	killed, _ := filepath.Glob(c.Path("bob/killed-00?-bob.out"))
	c.Once(c.Read(strings.TrimPrefix(strings.Join(killed, ""), c.Dir)), verdictBegins, `Ranks 0-3 were killed`)
	c.Equal("what stays in /dev/shm", strings.Fields(c.Read("left")), nil)
	for _, text := range []string{c.Read("ann/lost.out"), c.Read("lost.why")} {
		c.Once(text, `The job failed. No rank is blamed`, `1\. Node beta was lost with ranks 2-3`, `r2-3 +on beta: last heard of at 20\S+, \S+ into the run`)
	}
	c.Once(c.Read("nodes.out"), `SUSPECTED\nbeta .* 4\nalpha .* 0\n`)
	c.Times(7, c.Read("outcomes"), `"kind":"outcome"`)
}

func TestSlowSiteTakesScriptsAsTheyAreMeant(t *testing.T) {
	c := newCentre(t)
	const abort = "srun --mpi=pmi2 ../mpi_bugs abort"
	// For each script: its outcome, and what its verdict says if it gets one.
	scripts := map[string][3]string{
		"monitor":    {"srun --overlap sleep 60 & sleep 1; srun --overlap true", "succeeded"},
		"question":   {"srun -n1 -N1 grep -q zzz /dev/null; srun true; srun -n1 -N1 false || true", "succeeded"},
		"then_fails": {"srun -n1 -N1 grep -q zzz /dev/null; " + abort + "; echo done", "failed", "called MPI_Abort"},
		"only_false": {"srun false; echo done", "failed", "ended with status 1"},
		"no_exports": {"#SBATCH --export=NONE\nsrun /bin/sh -c 'exit 2'; srun /bin/sh -c 'exit 3'", "failed", "ended with status 2"},
		"cancelled":  {"srun true; scancel $SLURM_JOB_ID; sleep 60", "stopped", "script was ended by SIGTERM"},
		"obeys":      {`srun sh -c 'trap "exit 0" TERM; touch late; sleep 60 & wait'`, "stopped", "script was ended at the time limit"},
		"submits":    {"srun -n1 -N1 sbatch -Q -N2 -n4 -J next -o next.out ../next.sh", "succeeded"},
	}
	admin := "./install >doctor.out; ./a_pilot_group\n"
	c.script("next", abort)
	for name, script := range scripts {
		c.script(name, script[0])
		admin += "submit ann " + name + " --time 5\n"
	}
	c.run(admin + `until [ -e ann/late ]; do sleep 0.2; done; scontrol update JobId=$(id_of obeys) EndTime=now+1; settle; opt/bin/hpclog jobs >jobs`)
	for name, script := range scripts {
		c.Once(c.Read("jobs"), `(?m)^`+strings.TrimSpace(c.Read(name+".id"))+` +ann +\S+ +`+script[1])
		if script[2] == "" {
			c.Never(c.Read("ann/"+name+".out"), "hpclog")
		} else {
			c.Once(c.Read("ann/"+name+".out"), verdictBegins, `hpclog: 1\. .*`+script[2])
		}
	}
	c.Once(c.Read("ann/next.out"), verdictBegins, `Rank \d on \w+ called MPI_Abort`)
}

func TestSlowEpilogIsTheUsersAndHoldsNoNode(t *testing.T) {
	NeedRoot(t)
	j := NewJob(t, "SLURM_JOB_ID=1", "SLURM_JOB_UID=61001", "SLURM_JOB_GID=61002")
	j.Run(Hpclog(), "site", "epilog").Exits(2).Says("must run as that user")
	// Settings that are a pipe stand for a file system that never answers.
	dir := openFolder(j)
	j.Shell(`cd "$1"; cp -R "$2/bin" "$2/share" .; mkdir etc; mkfifo -m 644 etc/hpclog.conf`, dir, BuildFolder).Quiet()
	workers := func() string {
		return j.Shell(`ps -eo uid,gid,args | grep "$1/.*site epilo[g]" | grep -v ' sh -c'`, dir).Stdout
	}
	epilog := j.Start(dir + "/share/hpclog/slurm-epilog")
	j.Eventually("it works as the user", func() bool { return strings.Contains(workers(), "61001 61002") })
	j.Once(workers(), "\n")
	epilog.Wait().Quiet()
	j.Eventually("nothing is left", func() bool { return workers() == "" })
}

func TestSlowApptainerThatCannotSeeOurFiles(t *testing.T) {
	j := NewJob(t)
	j = j.With("PATH=" + Built("bin") + ":" + Conda(t, "apptainer", "apptainer") + "/bin:" + os.Getenv("PATH")).UnderSwitch()
	j.Shell(`mkdir -p image/usr image/etc image/proc image/sys image/dev image/tmp; for d in bin lib lib64; do ln -s usr/$d image/$d; done`).Quiet()
	inside := []string{"apptainer", "--silent", "exec", "--userns", "--contain", "--bind", "/usr", "image", "/bin/sh", "-c", `[ ! -e "$0" ] && /bin/echo inside; exit $1`, Hpclog()}
	j.Once(j.Isolated("", `"$@"`, append(inside, "0")...).Quiet().Stdout, "^inside\n$")
	j.Once(j.Isolated("", `"$@"`, j.AsRank(append(inside, "0")...)...).Quiet().Stdout, "^inside\n$")
	j.Never(j.Isolated("", `"$@"`, j.AsRank(append(inside, "3")...)...).Exits(3).Says(verdictBegins, "ended with status 3").Stderr, "ld.so")
}

func TestSlowHpclogBuildsUnderTheSwitch(t *testing.T) {
	j := NewJob(t)
	site := j.UnderSwitch()
	j.Shell(`for copy in bare switched; do mkdir $copy; tar -c -C "$1" --exclude=./build --exclude=node_modules --exclude-vcs . | tar -x -C $copy; done`, Repository).Quiet()
	const build = `mv $0 tree && make -s -C tree -j2 WERROR=1 >$0.out 2>&1; mv tree $0; cd $0/build && find bin lib -type f | sort | xargs sha256sum >>../../$0.out`
	// In a batch script, as builds often are.
	in := func(name string, env ...string) {
		Develop(t, strings.Join(append(env, "SLURM_JOB_ID=1", "SLURM_PROCID=0"), " "), "sh", "-c", `cd "$1"; `+build, name, j.Dir)
	}
	in("bare")
	in("switched", site.Env[len(site.Env)-2:]...)
	j.Once(j.Read("bare.out"), `bin/hpclog-drain\n`)
	j.Equal("the builds", strings.Split(j.Read("switched.out"), "\n"), strings.Split(j.Read("bare.out"), "\n"))
	j.Equal("the site's files", j.SiteFiles(), nil)
}
