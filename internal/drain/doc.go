// Package drain moves records from a journal to the router.
//
// In each pass a [Source] merges its rings by time and gives the records to its [Pipeline], which writes
// each through package route, keeps it in the flight recorder, or drops it. When to make a pass,
// and what a request or the end of the process means, is for package serve to say.
//
// Diagnosis happens beside that path. An [Observer] gets copies of the records
// that it asks for, on a goroutine of its own, and its findings become records.
//
// A Go program without a journal uses a Pipeline alone.
package drain
