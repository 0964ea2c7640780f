// Package notes tells the record what the agent did in a page, and what became of the page.
package notes

import (
	_ "embed"

	"sallyport/cdpgate"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
	"sallyport/internal/guard/pagewatch"
	"sallyport/policy"
)

var (
	//go:embed field.js
	fieldSource string
	// ConfirmationSource is the page script that finds a text like "Your order has been placed".
	//
	//go:embed confirmation.js
	ConfirmationSource string
)

// crashRecorder is what an Arbiter may also be.
type crashRecorder interface{ RendererCrashed(cdpgate.Attempt) }

type notes struct {
	gate    *cdpgate.Gate
	secrets *credentials.Secrets
}

type report struct {
	Page string `json:"page"`
	Text string `json:"text"`
}

// Install records presses, fields, scripts that act, crashes and, in a dry run, confirmations.
func Install(g *cdpgate.Gate, pages pagewatch.PageObserver, secrets *credentials.Secrets) {
	n := notes{g, secrets}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: fieldSource, Start: "followFields"})
	frames.OnReport(g, "field", n.onField)
	if g.Policy.ReadOnly || g.Policy.Commits.Mode == policy.ModeRefuse {
		g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: ConfirmationSource, Start: "followConfirmations"})
		frames.OnReport(g, "confirmation", func(_ cdpgate.ElementRef, r report) { pages.Confirmed(r.Page, r.Text) })
	}
	g.Hooks.Handle("Input.dispatchMouseEvent Input.emulateTouchFromMouseEvent", n.onMouse)
	g.Hooks.PressAimed.Add(n.onPress)
	g.Hooks.PressPassed.Add(func(p cdpgate.Press) {
		if p.Control.Element == 0 && p.Control.Role == "button" && !p.Command.Peer().IsPerson() {
			pages.Pressed()
		}
	})
	agentscript.OnAct(g, func(cmd *cdpgate.Command, _ *cdpgate.Tab) {
		if !cmd.Isolated() { // A client's own helpers run in isolated worlds.
			cmd.Note("")
		}
	})
	g.Hooks.Event.Add(n.onEvent)
}

// Input records a client's input. A person's has a line of its own.
func Input(g *cdpgate.Gate, cmd *cdpgate.Command, detail map[string]any) {
	if !cmd.Peer().IsPerson() {
		attempt := cmd.Attempt("")
		attempt.Detail = detail
		g.Arbiter.Note(attempt, "")
	}
}

// onMouse records a button that activates nothing. Any other is recorded with its control.
func (n notes) onMouse(cmd *cdpgate.Command, next func()) {
	var e cdpgate.MouseEvent
	if !cmd.Decode(&e) {
		return
	}
	if e.Type == "mousePressed" && !e.Activates() {
		Input(n.gate, cmd, map[string]any{"x": e.X, "y": e.Y})
	}
	next()
}

// onPress records where a press landed. Of keys, only one that activates a control is worth a line.
func (n notes) onPress(p cdpgate.Press) {
	detail := map[string]any{"x": p.At.X, "y": p.At.Y}
	if p.Key != "" {
		if p.Control.Role != "button" && p.Control.Role != "link" {
			return
		}
		clear(detail)
	}
	if p.Control.Role != "" {
		detail["role"] = p.Control.Role
	}
	if p.Control.Name != "" {
		detail["name"] = n.secrets.Text(p.Control.Name)
	}
	Input(n.gate, p.Command, detail)
}

// onField records which field the agent has begun to change. What a page or a person changes is not the agent's.
func (n notes) onField(from cdpgate.ElementRef, r report) {
	if g, t := n.gate, from.Session.Tab(); t != nil && !g.Hooks.TakenOver() && g.Senders.Current(t) != nil {
		g.Arbiter.Note(cdpgate.Attempt{What: "field", Page: t.URL(), Detail: map[string]any{"name": n.secrets.Text(r.Text)}}, "")
	}
}

// onEvent reports a page or frame that lost its renderer. A worker says the same at every ordinary stop.
func (n notes) onEvent(e cdpgate.Event) {
	if e.Method != "Inspector.targetCrashed" {
		return
	}
	recorder, hears := n.gate.Arbiter.(crashRecorder)
	if info := e.Session.Info(); hears && (info.Type == "page" || info.Type == "iframe") {
		recorder.RendererCrashed(cdpgate.Attempt{What: e.Method, Page: info.URL})
	}
}
