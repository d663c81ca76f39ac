// Command browser drives Chromium or, with the argument firefox, that. It is for the tests and benchmarks of hpclog report,
// and a module of its own, so that programs which import hpclog do not depend on chromedp.
//
// Each line of its input is a step in JSON, and it answers each with a JSON string:
// the value of Eval, or "". Console messages and requests go to stderr.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/chromedp/cdproto/input"
)

// step has one of these set. Theme and Screenshot are for Chromium alone.
type step struct {
	Open, Theme, Eval, Keys, Screenshot string
	Window                              *[2]int64
	Mouse                               *input.DispatchMouseEventParams
}

func (s step) expression() string { return "(async () => String(await (" + s.Eval + ")))()" }

func main() {
	serveBrowser := serveChromium
	if slices.Contains(os.Args[1:], "firefox") {
		serveBrowser = serveFirefox
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	err := serveBrowser(ctx)
	if cancel(); err != nil {
		log.Fatal(err)
	}
}

func serve(take func(step) (string, error)) error {
	for steps, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var next step
		if err := steps.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		value, err := take(next)
		if err = errors.Join(err, answers.Encode(value)); err != nil {
			return err
		}
	}
}
