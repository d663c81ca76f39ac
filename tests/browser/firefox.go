package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/chromedp/cdproto/input"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// firefox is a tab, driven by the protocol WebDriver BiDi.
type firefox struct {
	socket *websocket.Conn
	tab    string
}

type object = map[string]any

func serveFirefox(ctx context.Context) error {
	profile, err := os.MkdirTemp("", "firefox")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(profile) }()
	command := exec.CommandContext(ctx, "firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	command.Env, command.SysProcAttr = append(os.Environ(), "HOME="+profile), &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	messages, err := command.StderrPipe()
	if err = errors.Join(err, command.Start()); err != nil {
		return err
	}
	defer func() { _, _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL), command.Wait() }()
	f, err := connect(ctx, messages)
	if err != nil {
		return err
	}
	return serve(func(s step) (string, error) { return f.take(ctx, s) })
}

func connect(ctx context.Context, messages io.Reader) (*firefox, error) {
	var address string
	for lines := bufio.NewScanner(messages); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, messages) }()
	socket, _, err := websocket.Dial(ctx, address+"/session", nil)
	if err != nil {
		return nil, fmt.Errorf("firefox has not started: %w", err)
	}
	socket.SetReadLimit(-1)
	f := &firefox{socket: socket}
	var tree struct{ Contexts []struct{ Context string } }
	if err := errors.Join(f.call(ctx, "session.new", object{"capabilities": object{}}, nil), f.call(ctx, "browsingContext.getTree", object{}, &tree)); err != nil {
		return nil, err
	}
	f.tab = tree.Contexts[0].Context
	return f, f.call(ctx, "session.subscribe", object{"events": []string{"log.entryAdded", "network.beforeRequestSent"}, "contexts": []string{f.tab}}, nil)
}

// call waits for the result, and prints the events that come before it.
func (f *firefox) call(ctx context.Context, method string, parameters object, result any) error {
	if err := wsjson.Write(ctx, f.socket, object{"id": 1, "method": method, "params": parameters}); err != nil {
		return err
	}
	for {
		var next struct {
			Type, Method, Message string
			Result                json.RawMessage
			Params                struct {
				Text, Navigation string
				Request          struct{ URL string }
			}
		}
		switch err := wsjson.Read(ctx, f.socket, &next); {
		case err != nil:
			return err
		case next.Type == "error":
			return fmt.Errorf("%s: %s", method, next.Message)
		case next.Type == "success" && result == nil:
			return nil
		case next.Type == "success":
			return json.Unmarshal(next.Result, result)
		case next.Method == "log.entryAdded":
			fmt.Fprintln(os.Stderr, "console:", next.Params.Text)
		case next.Params.Navigation == "" && !strings.HasPrefix(next.Params.Request.URL, "data:"):
			fmt.Fprintln(os.Stderr, "request:", next.Params.Request.URL)
		}
	}
}

func (f *firefox) take(ctx context.Context, s step) (string, error) {
	navigate := func(url string) error {
		return f.call(ctx, "browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
	}
	perform := func(source object) error {
		source["id"] = source["type"]
		return f.call(ctx, "input.performActions", object{"context": f.tab, "actions": []object{source}}, nil)
	}
	switch {
	case s.Open != "":
		return "", errors.Join(navigate("about:blank"), navigate(s.Open))
	case s.Window != nil:
		return "", f.call(ctx, "browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": s.Window[0], "height": s.Window[1]}}, nil)
	case s.Mouse != nil:
		return "", perform(mouseActions(s.Mouse))
	case s.Keys != "":
		return "", perform(keyActions(s.Keys))
	case s.Eval == "":
		return "", errors.New("only Chromium takes this step")
	}
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	err := f.call(ctx, "script.evaluate", object{"expression": s.expression(), "target": object{"context": f.tab}, "awaitPromise": true}, &answer)
	if problem := answer.ExceptionDetails.Text; problem != "" {
		return "", errors.New(problem)
	}
	return answer.Result.Value, err
}

func mouseActions(event *input.DispatchMouseEventParams) object {
	action := object{"type": "pointerMove", "x": int(event.X), "y": int(event.Y), "button": 0, "deltaX": int(event.DeltaX), "deltaY": int(event.DeltaY)}
	switch event.Type {
	case "mousePressed":
		action["type"] = "pointerDown"
	case "mouseReleased":
		action["type"] = "pointerUp"
	case "mouseWheel":
		action["type"] = "scroll"
		return object{"type": "wheel", "actions": []object{action}}
	}
	return object{"type": "pointer", "actions": []object{action}}
}

// webDriverKeys turns chromedp's codes into WebDriver's.
var webDriverKeys = strings.NewReplacer("\b", "\ue003", "\t", "\ue004", "\r", "\ue006", "\u0305", "\ue010", "\u0306", "\ue011",
	"\u0302", "\ue012", "\u0304", "\ue013", "\u0303", "\ue014", "\u0301", "\ue015")

func keyActions(keys string) object {
	var actions []object
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return object{"type": "key", "actions": actions}
}
