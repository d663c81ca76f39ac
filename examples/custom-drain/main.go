// Command custom-drain is a drain that lets C, C++ and Fortran programs write CSV:
//
//	HPCLOG_DRAIN=./custom-drain HPCLOG_TRACE=all HPCLOG_OUTPUT='csv:///tmp/run.%r.csv' ./app
package main

import (
	"encoding/csv"
	"errors"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/hpclog/hpclog/log"
	"github.com/hpclog/hpclog/sinks"
)

type table struct {
	file *os.File
	rows *csv.Writer
}

func open(target *url.URL) (sinks.Sink, error) {
	file, err := os.OpenFile(target.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	return &table{file, csv.NewWriter(file)}, err
}

func (t *table) Write(records []sinks.Record) error {
	rows := make([][]string, len(records))
	for i, r := range records {
		rows[i] = []string{r.Time.Format(time.RFC3339Nano), strconv.Itoa(r.Rank), r.Channel, r.Level.String(), r.Message}
	}
	return t.rows.WriteAll(rows)
}

func (t *table) Flush() error {
	t.rows.Flush()
	return t.rows.Error()
}

func (t *table) Close() error { return errors.Join(t.Flush(), t.file.Close()) }

func main() {
	sinks.Register("csv", open)
	log.ServeDrain()
}
