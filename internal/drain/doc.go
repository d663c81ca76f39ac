// Package drain empties journals into their outputs.
//
// A [Source] is one journal with its process, settings and streams. The sources
// of a [Drain] run side by side. In each pass a source merges its rings by time and
// gives the records to its [Pipeline], which writes each through package route,
// keeps it in the flight recorder, or drops it.
//
// Diagnosis happens beside that path. An [Observer] gets copies of the records
// that it asks for, on a goroutine of its own, and its findings become records.
//
// The same code runs in hpclog-drain, in a goroutine of a Go program, and in
// hpclog recover. A Go program without a journal uses a Pipeline alone.
package drain
