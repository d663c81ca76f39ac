// Package protocol holds hpclog_device.h for Go programs that compile kernels.
package protocol

import _ "embed"

// Header is the file's text.
//
//go:embed hpclog_device.h
var Header string
