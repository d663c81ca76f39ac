// Package tests runs hpclog as its users do: built by make, linked into the
// programs in testdata and examples, and started by real launchers.
package tests
