//go:build cgoexport

package main

import _ "github.com/hpclog/hpclog/cgoexport"
