package mpi

//go:generate go run ./internal/gen layer/wrappers.inc
