package sys

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestMemoryLimitIsTheTightestAboveTheProcess(t *testing.T) {
	for groups, want := range map[string][2]int64{
		"0::/job/step/task\n":                  {2000, 3},
		"0::/\n":                               {8 << 10, 9},
		"":                                     {8 << 10, 9},
		"4:memory:/job/task\n":                 {1000, 2},
		"5:cpu:/x\n4:memory:/job\n0::/other\n": {1000, 1},
	} {
		root, files := t.TempDir(), fstest.MapFS{}
		for name, text := range map[string]string{
			"proc/7/cgroup": groups, "proc/meminfo": "MemTotal:       8 kB\nMemFree: 1 kB\n", "proc/vmstat": "pgfault 5\noom_kill 9\n",
			"sys/fs/cgroup/job/step/task/memory.max": "max\n", "sys/fs/cgroup/job/step/memory.max": "3000\n",
			"sys/fs/cgroup/job/memory.max": "2000\n", "sys/fs/cgroup/job/memory.events": "oom 4\noom_kill 3\n",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000\n", "sys/fs/cgroup/memory/job/memory.oom_control": "oom_kill_disable 0\noom_kill 1\n",
			"sys/fs/cgroup/memory/job/task/memory.oom_control": "oom_kill 2\n",
		} {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(root, files); err != nil {
			t.Fatal(err)
		}
		if got := ReadMemoryLimit(root, "/proc/7"); int64(got.Bytes) != want[0] || got.OOMKills != want[1] {
			t.Errorf("%q: %+v, want %v", groups, got, want)
		}
	}
}
