package quirks

import (
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/wire"
)

// Several clients hide a CDP error from their caller, and try again. They get the reason in a form that they pass on.

const (
	// retryWithin is how long a client's own second try at a refused commit is expected.
	retryWithin     = 5 * time.Second
	browserUseClick = `"function() { this.click(); }"`
)

// expectedRetry is a refusal that also answers the client's next try. Left to reach the page,
// that try could open a new question.
type expectedRetry struct {
	tab   *cdpgate.Tab
	text  string
	until time.Time
}

func tellRefusal(cmd *cdpgate.Command, text string) {
	switch h, t := cdpgate.Local[habits](cmd.Peer()), cmd.Tab(); h.kind.Load() {
	case playwright:
		if *cdpgate.Local[hearsExceptions](cmd) {
			throw(cmd, text)
			return
		}
		if cmd.IsInput() && h.acting(t) { // A click whose dialog is refused is not retried.
			h.expectRetry(t, text)
		}
	case browserUse:
		if cmd.Method() == "Input.dispatchMouseEvent" {
			h.expectRetry(t, text)
		}
		h.raiseAlert(cmd.Session(), text)
	case devtoolsMCP:
		h.raiseAlert(cmd.Session(), text)
	}
	cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: text})
}

func (h *habits) expectRetry(t *cdpgate.Tab, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retry = expectedRetry{t, text, time.Now().Add(retryWithin)}
}

// takeRetry returns the refusal that awaits a second try in a tab, once.
func (h *habits) takeRetry(t *cdpgate.Tab) (text string, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	retry := h.retry
	if retry.tab != t {
		return "", false
	}
	h.retry = expectedRetry{}
	return retry.text, time.Now().Before(retry.until)
}

// refuseScriptedClick fails the click by script that browser-use makes when the mouse has failed.
func (h *habits) refuseScriptedClick(cmd *cdpgate.Command) (answered bool) {
	scripted := cmd.Method() == "Runtime.callFunctionOn" && marks.Has(cmd, browserUseClick)
	if !scripted && cmd.Method() != "Input.dispatchMouseEvent" { // With the mouse, another action begins.
		return false
	}
	text, found := h.takeRetry(cmd.Tab())
	if answered = found && scripted; answered {
		cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: text})
	}
	return answered
}

// raiseAlert tells the client of an alert that the page never showed. Both clients give its text to their model.
func (h *habits) raiseAlert(s *cdpgate.Session, text string) {
	h.mu.Lock()
	repeated := h.alert == s && h.alerted == text // A press and its release are both refused.
	h.alert, h.alerted = s, text
	h.mu.Unlock()
	if !repeated {
		s.Tell("Page.javascriptDialogOpening", wire.Object{
			"type": "alert", "message": text, "url": s.Info().URL, "defaultPrompt": "", "hasBrowserHandler": false,
		})
	}
}

// answerAlert takes the answer to the gate's alert, unless the page has opened a dialog since.
func (h *habits) answerAlert(cmd *cdpgate.Command) (answered bool) {
	if cmd.Method() != "Page.handleJavaScriptDialog" {
		return false
	}
	h.mu.Lock()
	ours := h.alert == cmd.Session()
	if ours {
		h.alert = nil
	}
	h.mu.Unlock()
	if !ours || frames.ShowsDialog(cmd.Tab()) {
		return false
	}
	cmd.Session().Tell("Page.javascriptDialogClosed", wire.Object{"result": true, "userInput": ""})
	cmd.Succeed()
	return true
}
