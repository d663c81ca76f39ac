module github.com/hpclog/hpclog/tests/browser

go 1.26.0

require (
	github.com/chromedp/cdproto v0.162.1
	github.com/chromedp/chromedp v0.24.8
	github.com/coder/websocket v1.8.17
)

require github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
