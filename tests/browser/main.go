// Command browser opens a file in Chromium, for the tests of hpclog report. It
// prints each console message and request, and the value of each expression.
//
// usage: browser [flags] FILE [EXPRESSION...]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

func main() {
	theme := flag.String("theme", "light", "light or dark")
	shot := flag.String("screenshot", "", "PNG `file` to write")
	height := flag.Int64("height", 1400, "of the window")
	flag.Parse()
	if err := open("file://"+flag.Arg(0), flag.Args()[1:], *theme, *shot, *height); err != nil {
		log.Fatal(err)
	}
}

func open(url string, expressions []string, theme, shot string, height int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), 80*time.Second)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var listeners sync.WaitGroup
	defer func() { cancel(); listeners.Wait() }()
	listeners.Go(func() {
		for message, err := range console {
			if err == nil {
				fmt.Println("console:", message.Text)
			}
		}
	})
	listeners.Go(func() {
		for sent, err := range requests {
			if err == nil && sent.Request.URL != url && !strings.HasPrefix(sent.Request.URL, "data:") {
				fmt.Println("request:", sent.Request.URL)
			}
		}
	})
	scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme}); err != nil {
		return err
	}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1200, height), chromedp.Navigate(url)); err != nil {
		return err
	}
	picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	if err == nil && shot != "" {
		err = os.WriteFile(shot, picture, 0o666)
	}
	for _, expression := range expressions {
		if err == nil {
			var value string
			value, err = chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
			fmt.Println(value)
		}
	}
	return err
}
