package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

func serveChromium(ctx context.Context) error {
	ctx, cancel := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox,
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
	return serve(func(s step) (string, error) { return takeInChromium(ctx, s) })
}

func takeInChromium(ctx context.Context, s step) (value string, err error) {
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
		value, err = chromedp.Run(ctx, chromedp.Evaluate[string](s.expression(), chromedp.EvalAwaitPromise))
	}
	return value, err
}
