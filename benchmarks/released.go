package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// releasedCommit is what today's code is set against, where the best peers are in no registry.
const releasedCommit = "0b8620c"

// releasedBuild returns the folder that make has filled for that commit, or "" if it cannot be had.
var releasedBuild = sync.OnceValue(func() string {
	source := work("released")
	if _, err := os.Stat(source + ".built"); err != nil {
		if err := attempt("sh", "-ec", `mkdir -p "$1"; git -C .. archive -o "$1.tar" "$0"; tar -xf "$1.tar" -C "$1"; MAKEFLAGS= make -C "$1" -j2; touch "$1.built"`, releasedCommit, source); err != nil {
			fmt.Printf("%s is left out: %v\n\n", releasedCommit, err)
			return ""
		}
	}
	return filepath.Join(source, "build")
})
