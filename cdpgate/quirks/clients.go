package quirks

import (
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/marks"
)

// The gate knows a client by what it sends. A wrong guess changes only how long a question keeps it waiting, and how a refusal is worded.

type clientKind = int32

const (
	unknownClient clientKind = iota
	playwright
	browserUse
	devtoolsMCP
)

// How long each client waits for a click, with a margin. Python's browser-use waits for about commits.hold's default.
const (
	libraryWaits  = 25 * time.Second // Playwright and Puppeteer //limit:hold-library
	serverWaits   = 4 * time.Second  // their MCP servers //limit:hold-mcp-server
	seleniumWaits = 50 * time.Second // its least patient bindings //limit:hold-selenium
	// browserUseWaits is for all but its mouse.
	browserUseWaits = 12 * time.Second
)

// Marks in the commands of each client.
const (
	playwrightWorld   = `__playwright_utility_world`
	browserUseTargets = `"filter": [{"type": "page"}, {"type": "iframe"}]`
	chromedriverNames = `window.cdc_`
	devtoolsMCPSource = `chrome-devtools-mcp%2F` // in the source address of its scripts
)

// habits is what the gate knows of how one client takes a refusal.
type habits struct {
	kind atomic.Int32

	mu      sync.Mutex
	actions map[string]*cdpgate.Tab // Playwright's tries under way, by their element's object id; nil for a look-up's result
	retry   expectedRetry
	alert   *cdpgate.Session // where an alert of the gate's making awaits its answer
	alerted string           // the last one's text
}

// Timeout is how long a command's client is known to wait for it, or 0.
func Timeout(cmd *cdpgate.Command) time.Duration {
	if cdpgate.Local[habits](cmd.Peer()).kind.Load() == browserUse && cmd.Method() != "Input.dispatchMouseEvent" {
		return browserUseWaits
	}
	return cmd.Peer().Timeout()
}

// observe sees each command of a client first, and may answer it.
func observe(cmd *cdpgate.Command, next func()) {
	if cmd.Method() == "Page.setInterceptFileChooserDialog" && marks.Has(cmd, "true") { // Playwright MCP sends it for every page.
		cmd.Peer().Waits.Store(int64(serverWaits))
	}
	var answered bool
	switch h := cdpgate.Local[habits](cmd.Peer()); h.kind.Load() {
	case playwright:
		answered = h.followPlaywright(cmd)
	case browserUse:
		answered = h.answerAlert(cmd) || h.refuseScriptedClick(cmd)
	case devtoolsMCP:
		answered = h.answerAlert(cmd)
	default:
		h.recognise(cmd)
	}
	if !answered {
		next()
	}
}

func (h *habits) recognise(cmd *cdpgate.Command) {
	const leavesScript = "Page.addScriptToEvaluateOnNewDocument"
	switch method, waits := cmd.Method(), &cmd.Peer().Waits; {
	case method == leavesScript && marks.Has(cmd, playwrightWorld):
		h.kind.Store(playwright)
		waits.CompareAndSwap(0, int64(libraryWaits))
	case method == leavesScript && marks.Has(cmd, marks.Puppeteer):
		waits.CompareAndSwap(0, int64(libraryWaits))
	case method == leavesScript && marks.Has(cmd, chromedriverNames):
		waits.Store(int64(seleniumWaits))
	case method == "Target.setDiscoverTargets" && marks.Has(cmd, browserUseTargets):
		h.kind.Store(browserUse)
	case method == "Runtime.callFunctionOn" && marks.Has(cmd, devtoolsMCPSource):
		h.kind.Store(devtoolsMCP)
		waits.Store(int64(serverWaits))
	}
}
