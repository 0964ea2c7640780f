package cdpgate

import (
	"strings"

	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
)

// follow keeps the live picture and the replay's pictures with what a client does.
func (cmd *command) follow() {
	g := cmd.client.gate
	switch cmd.Method {
	case "Page.navigate", "Page.reload", "Page.navigateToHistoryEntry", "Page.bringToFront", "Page.captureScreenshot":
		g.tabOf(cmd.session).turnedTo()
	case "Target.activateTarget":
		var named targetInfo
		_ = wire.Decode(cmd.Params, &named) // The browser reports a mistake.
		g.mu.Lock()
		if t := g.targets[named.ID]; t != nil {
			g.toFront(t)
		}
		g.mu.Unlock()
	case "Page.close", "Target.closeTarget", "Target.disposeBrowserContext", "Browser.close":
		g.snapshot(lastSnapshotTimeout)
	case "DOM.setFileInputFiles", "Page.handleJavaScriptDialog", "Page.setDocumentContent":
		g.tabOf(cmd.session).actedIn()
	default:
		if strings.HasPrefix(cmd.Method, "Input.") {
			g.tabOf(cmd.session).actedIn()
		}
	}
}

func (t *tab) turnedTo() {
	if t != nil {
		t.gate.mu.Lock()
		defer t.gate.mu.Unlock()
		t.gate.toFront(t.page)
	}
}

func (t *tab) actedIn() {
	t.turnedTo()
	t.stirred(snapshotSettle)
}

// onPageChanged is for what a page loads. Only the tab in front has its picture taken for that.
func (g *Gate) onPageChanged(s *session, loading bool) {
	if g.config.Pictures == nil {
		return
	}
	switch t := g.tabOf(s); {
	case t == nil || t != g.frontTab():
	case loading && s.target == t.page: // A picture would slow the load, and its end brings another.
		t.stirred(snapshotMaxWait)
	default:
		t.stirred(snapshotSettle)
	}
}

// notePress records where a press landed. Of keys, only one that activates a control is worth a line.
func (cmd *command) notePress(s *stroke) {
	detail := map[string]any{"x": s.at.X, "y": s.at.Y}
	if s.key != "" {
		if s.spot.role != "button" && s.spot.role != "link" {
			return
		}
		clear(detail)
	}
	if s.spot.role != "" {
		detail["role"] = s.spot.role
	}
	if s.spot.name != "" {
		detail["name"] = cmd.client.gate.scrubbed(s.spot.name)
	}
	cmd.noteInput(detail)
}

// onField records which field the agent has begun to change. What a page or a person changes is not the agent's.
func (g *Gate) onField(s *session, report page.Report) {
	t := g.tabOf(s)
	if t == nil || g.takenOver() {
		return
	}
	if g.senders.Current(t) != nil {
		g.config.Arbiter.Note(Attempt{What: "field", Page: t.URL(), Detail: map[string]any{"name": g.scrubbed(report.Text)}}, "")
	}
}
