package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	shortMelt, longMelt = "250 steps, bytes a record", "4,000 steps, bytes a record"

	asText, asZstd         = "Text", "zstd -3 of the text"
	asBinary, asCompressed = "Binary", "Binary, compress=true"
)

var storingGroup = group{"storing", "A trace of LAMMPS melt on 2 ranks", prepareStoring, []target{
	atMost(asCompressed, longMelt, 1, asZstd), atMost(asCompressed, shortMelt, 1, asZstd),
}}

// traceMelt returns the bytes of a record in each form. One run writes all of them.
func traceMelt(steps int) map[string]float64 {
	input := regexp.MustCompile(`(?m)^run\s.*`).ReplaceAll(must(os.ReadFile(melt)), []byte("run "+strconv.Itoa(steps)))
	check(os.WriteFile(work("in.melt"), input, 0o666))
	cpuTime(func() { // which waits for the agent
		launch(2, `Loop time`, "hpclog", "run", "--trace", "mpi", "--output", "text.%n.log,plain.%n.hlog,packed.%n.hlog?compress=true", "--", "lmp", "-in", work("in.melt"), "-log", "none")
	})
	path := func(pattern string) string { return must(filepath.Glob(work("logs", pattern)))[0] }
	text := must(exec.Command("hpclog", "cat", path("text.*")).Output())
	sizes := map[string]int{asText: int(must(os.Stat(path("text.*"))).Size()), asZstd: len(must(exec.Command("zstd", "-3", "-c", path("text.*")).Output()))}
	for form, pattern := range map[string]string{asBinary: "plain.*", asCompressed: "packed.*"} {
		if sizes[form] = int(must(os.Stat(path(pattern))).Size()); !bytes.Equal(must(exec.Command("hpclog", "cat", path(pattern)).Output()), text) {
			check(fmt.Errorf("%s has other records than the text", form))
		}
	}
	each := map[string]float64{}
	for form, size := range sizes {
		each[form] = float64(size) / float64(bytes.Count(text, []byte("\n")))
	}
	return each
}

func prepareStoring() (all []trial) {
	var short, long map[string]float64
	for _, form := range []string{asText, asZstd, asBinary, asCompressed} {
		all = append(all, trial{form, []string{shortMelt, longMelt}, func() []float64 {
			if form == asText {
				short = traceMelt(250)
				emptyLogs()
				long = traceMelt(4000)
			}
			return []float64{short[form], long[form]}
		}})
	}
	return all
}
