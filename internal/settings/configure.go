package settings

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Configure applies a call of hpclog_configure that the program has made in dir. It returns what
// is wrong with the value, and what is valid but probably a mistake, also if the environment replaces it.
func (s *Origin) Configure(variable, value, dir string) (wrong, doubtful []error) {
	configured := map[string]string{} // copies of s share the earlier map
	maps.Copy(configured, s.Configured)
	configured[variable], s.Configured = value, configured
	if dir = cmp.Or(dir, s.Dir); variable == OutputVar {
		s.ConfiguredDir = dir
	}

	alone := Origin{Env: map[string]string{variable: value}, Job: s.Job, Host: s.Host, PID: s.PID, Dir: dir, Home: s.Home}
	rename := func(problems []error) []error {
		for i, problem := range problems {
			problems[i] = errors.New("hpclog_configure: " + Variable{Name: variable}.Flag() + strings.TrimPrefix(problem.Error(), variable))
		}
		return problems
	}
	_, wrong = compileSettings(&alone)
	doubtful = doubts(&alone)
	if variable == StopAfterVar { // it needs an output, which may yet be given
		whole, _ := compileSettings(s)
		doubtful = append(doubtful, whole.checkStopAfter()...)
	}
	return rename(wrong), rename(doubtful)
}

// notCovered leaves out the program's rules for channels of which the environment speaks. Being more specific, they would win.
func notCovered(program, environment string) string {
	var own, users Rules
	_, _ = own.Add(program), users.Add(Clean(environment)) // the errors are reported elsewhere
	return slices.DeleteFunc(own, func(rule Rule) bool {
		return slices.ContainsFunc(users, func(user Rule) bool { return Covers(user.Name, rule.Name) })
	}).String()
}

// addOutputs adds those of hpclog_configure. Each replaces an earlier one for the same stream or file.
func (c *Config) addOutputs(text string, origin Origin) error {
	origin.Dir = origin.ConfiguredDir
	outputs, err := ParseOutputs(text, &origin)
	c.Outputs = append(slices.DeleteFunc(c.Outputs, func(earlier Output) bool {
		return slices.ContainsFunc(outputs, func(o Output) bool { return o.Name() == earlier.Name() })
	}), outputs...)
	return err
}
