package cdpgate

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Several clients hide a CDP error from their caller, and try again. The gate recognises them by
// what they send, and gives the reason in a form that they pass on. A wrong guess changes only
// how a refusal is worded.

const (
	// retryWithin is how long a client's own second try at a refused commit is expected.
	retryWithin = 5 * time.Second
	maxSniffed  = 16 << 10 // bytes of a command that are searched for a client's marks
	maxActions  = 1024     // Playwright's locator actions that are followed at once
)

type clientKind = int32

const (
	unknownClient clientKind = iota
	playwright
	browserUse
	devtoolsMCP
)

// How long each client waits for a click, with a margin. Python's browser-use waits for about commits.hold's default.
const (
	libraryWaits  = 25 * time.Second // Playwright and Puppeteer
	serverWaits   = 4 * time.Second  // their MCP servers
	seleniumWaits = 50 * time.Second // its least patient bindings
	// browserUseWaits is for all but its mouse.
	browserUseWaits = 12 * time.Second
)

// Marks in the commands of each client.
var (
	playwrightWorld   = []byte(`__playwright_utility_world`)
	playwrightScript  = []byte(`utilityScript.evaluate(`)
	playwrightLookup  = []byte(`success: !!element`) // begins each try of a locator's action
	playwrightResult  = []byte(`success: r.success`) // reads that look-up's result
	playwrightElement = []byte(`(r) => r.element`)   // takes its element, which is released when the try ends
	browserUseTargets = []byte(`"filter": [{"type": "page"}, {"type": "iframe"}]`)
	browserUseClick   = []byte(`"function() { this.click(); }"`)
	chromedriverNames = []byte(`window.cdc_`)
	devtoolsMCPSource = []byte(`chrome-devtools-mcp%2F`) // in the source address of its scripts
)

// habits is what the gate knows of how one client takes a refusal.
type habits struct {
	kind  atomic.Int32
	waits atomic.Int64 // a time.Duration

	mu      sync.Mutex
	actions map[string]*tab // Playwright's tries under way, by their element's object id; nil for a look-up's result
	retry   expectedRetry
	alert   *session // where an alert of the gate's making awaits its answer
	alerted string   // the last one's text
}

// expectedRetry is a refusal that also answers the client's next try. Left to reach the page,
// that try could open a new question.
type expectedRetry struct {
	tab   *tab
	text  string
	until time.Time
}

func (cmd *command) has(mark []byte) bool {
	return bytes.Contains(cmd.Params[:min(len(cmd.Params), maxSniffed)], mark)
}

// observe sees each command of a client first, and says whether it has answered it.
func (c *client) observe(cmd *command) (answered bool) {
	if cmd.Method == "Page.setInterceptFileChooserDialog" && cmd.has([]byte("true")) { // Playwright MCP sends it for every page.
		c.habits.waits.Store(int64(serverWaits))
	}
	switch h := &c.habits; h.kind.Load() {
	case playwright:
		return h.followPlaywright(cmd)
	case browserUse:
		return h.answerAlert(cmd) || h.refuseScriptedClick(cmd)
	case devtoolsMCP:
		return h.answerAlert(cmd)
	default:
		h.recognise(cmd)
		return false
	}
}

func (h *habits) recognise(cmd *command) {
	switch {
	case cmd.Method == "Page.addScriptToEvaluateOnNewDocument" && cmd.has(playwrightWorld):
		h.kind.Store(playwright)
		h.waits.CompareAndSwap(0, int64(libraryWaits))
	case cmd.Method == "Page.addScriptToEvaluateOnNewDocument" && cmd.has(puppeteerSource):
		h.waits.CompareAndSwap(0, int64(libraryWaits))
	case cmd.Method == "Page.addScriptToEvaluateOnNewDocument" && cmd.has(chromedriverNames):
		h.waits.Store(int64(seleniumWaits))
	case cmd.Method == "Target.setDiscoverTargets" && cmd.has(browserUseTargets):
		h.kind.Store(browserUse)
	case cmd.Method == "Runtime.callFunctionOn" && cmd.has(devtoolsMCPSource):
		h.kind.Store(devtoolsMCP)
		h.waits.Store(int64(serverWaits))
	}
}

// refuseCommit answers a command whose commit was refused. The refusal is already recorded.
func (cmd *command) refuseCommit(d policy.Decision) {
	cmd.client.spending.noteRefusal()
	cmd.refusal = &d
	h, text := &cmd.client.habits, explain(d)
	switch t := cmd.client.gate.tabOf(cmd.session); h.kind.Load() {
	case playwright:
		if cmd.throws {
			cmd.throw(text)
			return
		}
		if strings.HasPrefix(cmd.Method, "Input.") && h.acting(t) { // A click whose dialog is refused is not retried.
			h.expectRetry(t, text)
		}
	case browserUse:
		if cmd.Method == "Input.dispatchMouseEvent" {
			h.expectRetry(t, text)
		}
		h.raiseAlert(cmd.session, text)
	case devtoolsMCP:
		h.raiseAlert(cmd.session, text)
	}
	cmd.fail(&wire.Error{Code: wire.CodeServer, Message: text})
}

func (h *habits) expectRetry(t *tab, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retry = expectedRetry{t, text, time.Now().Add(retryWithin)}
}

// takeRetry returns the refusal that awaits a second try in the command's tab, once.
func (h *habits) takeRetry(cmd *command) (text string, found bool) {
	t := cmd.client.gate.tabOf(cmd.session)
	h.mu.Lock()
	defer h.mu.Unlock()
	retry := h.retry
	if retry.tab != t {
		return "", false
	}
	h.retry = expectedRetry{}
	return retry.text, time.Now().Before(retry.until)
}

// followPlaywright ends a locator's retries, which stop only for an exception in a script.
// Input from page.mouse or an element handle is not retried, so nothing is expected after it.
func (h *habits) followPlaywright(cmd *command) (answered bool) {
	switch cmd.Method {
	case "Runtime.callFunctionOn":
		cmd.throws = cmd.has(playwrightScript)
		switch {
		case cmd.has(playwrightResult):
			h.follow(lastArgument(cmd), nil)
		case cmd.has(playwrightElement):
			h.beginAction(cmd)
		case cmd.has(playwrightLookup):
			text, found := h.takeRetry(cmd)
			if found {
				cmd.client.spending.end() // The locator gives up, so another press is the agent's own.
				cmd.throw(text)
			}
			return found
		}
	case "Runtime.releaseObject":
		var released remoteObject
		if wire.Decode(cmd.Params, &released) == nil {
			h.mu.Lock()
			delete(h.actions, released.ID)
			h.mu.Unlock()
		}
	}
	return false
}

type remoteObject struct {
	ID string `json:"objectId"`
}

func lastArgument(cmd *command) (objectID string) {
	var call struct {
		Arguments []remoteObject `json:"arguments"`
	}
	if wire.Decode(cmd.Params, &call) != nil || len(call.Arguments) == 0 {
		return ""
	}
	return call.Arguments[len(call.Arguments)-1].ID
}

func (h *habits) beginAction(cmd *command) {
	result, t := lastArgument(cmd), cmd.client.gate.tabOf(cmd.session)
	h.mu.Lock()
	_, forAction := h.actions[result] // waitForSelector takes an element too, and keeps it.
	h.mu.Unlock()
	if !forAction {
		return
	}
	cmd.overhear = func(m wire.Message) {
		var reply struct {
			Element remoteObject `json:"result"`
		}
		if m.Result(&reply) == nil && reply.Element.ID != "" {
			h.follow(reply.Element.ID, t)
		}
	}
}

func (h *habits) follow(objectID string, t *tab) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.actions == nil || len(h.actions) == maxActions { // Those of closed pages are never released.
		h.actions = map[string]*tab{}
	}
	h.actions[objectID] = t
}

func (h *habits) acting(t *tab) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.actions {
		if in == t {
			return true
		}
	}
	return false
}

// throw answers a script call as if the script had thrown.
func (cmd *command) throw(text string) {
	thrown := wire.Object{"type": "string", "value": text}
	cmd.answer(wire.Reply(cmd.ID, cmd.Session, wire.Object{
		"result":           thrown,
		"exceptionDetails": wire.Object{"exceptionId": 1, "text": "Uncaught", "lineNumber": 0, "columnNumber": 0, "exception": thrown},
	}))
}

// refuseScriptedClick fails the click by script that browser-use makes when the mouse has failed.
func (h *habits) refuseScriptedClick(cmd *command) (answered bool) {
	scripted := cmd.Method == "Runtime.callFunctionOn" && cmd.has(browserUseClick)
	if !scripted && cmd.Method != "Input.dispatchMouseEvent" { // With the mouse, another action begins.
		return false
	}
	text, found := h.takeRetry(cmd)
	if answered = found && scripted; answered {
		cmd.fail(&wire.Error{Code: wire.CodeServer, Message: text})
	}
	return answered
}

// raiseAlert tells the client of an alert that the page never showed. Both clients give its text to their model.
func (h *habits) raiseAlert(s *session, text string) {
	h.mu.Lock()
	repeated := h.alert == s && h.alerted == text // A press and its release are both refused.
	h.alert, h.alerted = s, text
	h.mu.Unlock()
	if !repeated {
		s.tell("Page.javascriptDialogOpening", wire.Object{
			"type": "alert", "message": text, "url": s.client.gate.pageURL(s), "defaultPrompt": "", "hasBrowserHandler": false,
		})
	}
}

// answerAlert takes the answer to the gate's alert, unless the page has opened a dialog since.
func (h *habits) answerAlert(cmd *command) (answered bool) {
	if cmd.Method != "Page.handleJavaScriptDialog" {
		return false
	}
	h.mu.Lock()
	ours := h.alert == cmd.session
	if ours {
		h.alert = nil
	}
	h.mu.Unlock()
	if !ours || cmd.client.gate.showsDialog(cmd.session) {
		return false
	}
	cmd.session.tell("Page.javascriptDialogClosed", wire.Object{"result": true, "userInput": ""})
	cmd.succeed()
	return true
}

func (g *Gate) showsDialog(s *session) bool {
	t := g.tabOf(s)
	g.mu.Lock()
	defer g.mu.Unlock()
	return t != nil && t.dialog != nil
}
