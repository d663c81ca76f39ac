// Command browser drives Chromium, for the tests and benchmarks of hpclog report. It is a module of its own,
// so that programs which import hpclog do not depend on chromedp.
//
// Each line of its input is a step in JSON, and it answers each with a JSON string:
// the value of Eval, or "". Console messages and requests go to stderr.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// step has one of these set.
type step struct {
	Open, Theme, Eval, Keys, Screenshot string
	Window                              *[2]int64
	Mouse                               *input.DispatchMouseEventParams
}

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("hide-scrollbars", false))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var listeners sync.WaitGroup
	defer func() { cancel(); listeners.Wait() }()
	listeners.Go(func() {
		for message, err := range console {
			if err == nil {
				fmt.Fprintln(os.Stderr, "console:", message.Text)
			}
		}
	})
	listeners.Go(func() {
		for sent, err := range requests {
			if err == nil && sent.Type != network.ResourceTypeDocument && !strings.HasPrefix(sent.Request.URL, "data:") {
				fmt.Fprintln(os.Stderr, "request:", sent.Request.URL)
			}
		}
	})
	for steps, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var next step
		if err := steps.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		value, err := next.take(ctx)
		if err = errors.Join(err, answers.Encode(value)); err != nil {
			return err
		}
	}
}

func (s step) take(ctx context.Context) (value string, err error) {
	switch {
	case s.Open != "":
		// By way of a blank page, since a URL that differs only after its # would not load again.
		err = chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(s.Open))
	case s.Theme != "":
		scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Theme}}
		_, err = chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
	case s.Window != nil:
		err = chromedp.Do(ctx, chromedp.EmulateViewport(s.Window[0], s.Window[1]))
	case s.Mouse != nil:
		_, err = chromedp.Call(ctx, input.DispatchMouseEvent, *s.Mouse)
	case s.Keys != "":
		err = chromedp.Do(ctx, chromedp.KeyEvent(s.Keys))
	case s.Screenshot != "":
		var picture []byte
		if picture, err = chromedp.Run(ctx, chromedp.CaptureScreenshot()); err == nil {
			err = os.WriteFile(s.Screenshot, picture, 0o666)
		}
	default:
		value, err = chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+s.Eval+")))()", chromedp.EvalAwaitPromise))
	}
	return value, err
}
