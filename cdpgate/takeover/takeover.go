// Package takeover lets a person work a page while the agent is paused, and keeps what they type from the agent.
//
// The person's input (person.go, keys.go) is decided by the gate like a client's. Meanwhile clients are told nothing (buffer.go),
// what they left standing is out of force (orders.go, withdraw.go), and a page that they may have
// modified (history.go) is loaded afresh before it takes any text (reload.go).
//
// Besides the risks that docs/sign-in.md lists, these remain:
//   - The query, cookies, storage and extra headers that the agent chose stay, because a sign-in needs them. A site that turns
//     one of them into script runs the agent's script.
//   - A site that sets document.domain lets an opener from its other subdomains into the page.
//   - The page is not reloaded at the hand-back, since that would end a sign-in that lives in its memory.
//   - Typed text is not scrubbed from DevTools messages if it is under 6 bytes, is no secret, or was reshaped by the site.
//   - A CPU profile that the agent started goes on, and an allowed download lands in its folder at once.
package takeover

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/capture"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/popups"
	"sallyport/cdpgate/senders"
	"sallyport/cdpgate/wire"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/guard/placeholders"
)

const (
	// minScrubbed is the shortest typed text that is looked for: a shorter one would be found in ids and names.
	minScrubbed  = 6
	clearTimeout = 5 * time.Second
)

// Config is what a take-over needs.
type Config struct {
	Judge liveinput.TakeoverJudge
	// Posted, if set, returns the page with which a site last answered the POST of a form to an address, or the status 0.
	Posted func(address string, form []byte) (status int, header http.Header, body []byte)
	// KeptProfile is true if the browser may hold service workers and cached replies from an earlier run.
	KeptProfile bool

	Pause    *pause.Pause
	Commands *pause.Commands
	Camera   *capture.Camera
	Secrets  *credentials.Secrets
	Senders  *senders.Tracker
	Popups   *popups.Judge
}

// Browser is one browser's part in a take-over.
type Browser struct {
	config   Config
	gate     *cdpgate.Gate
	scripted atomic.Bool // a client that is not our own has sent a command

	// mu also guards each history, each sessionState and each reload. It is never held while writing to the browser.
	mu        sync.Mutex
	withdrawn bool // what the clients left standing is out of force
}

// turn is one take-over, across the browsers that share a pause.
type turn struct {
	mu     sync.Mutex
	people map[*Browser]*person
	typed  *placeholders.Scrubber // set before the turn ends
}

// Install follows what a take-over will need to know, and provides Tab.AgentModified.
func Install(g *cdpgate.Gate, c Config) *Browser {
	b := &Browser{config: c, gate: g}
	g.Hooks.AgentModified = b.agentModified
	g.Hooks.Connect = append(g.Hooks.Connect, b.bufferFor)
	g.Hooks.ClientEvent.Add(func(e cdpgate.Event, next func()) {
		if !b.withholds(e) {
			next()
		}
	})
	g.Hooks.Command.Add(hideUnseenRequests)
	g.Hooks.Command.Add(b.readOrder)
	g.Hooks.Handle("Page.removeScriptToEvaluateOnLoad "+removeScript, b.cancelScript)
	g.Hooks.Handle("Page.reload", b.noteReloadScript)
	g.Hooks.Send.Add(b.onSend)
	g.Hooks.Attached.Add(b.onAttached)
	g.Hooks.SetUp.Add(b.onSetUp)
	g.Hooks.Document.Add(b.onDocument)
	g.Hooks.Event.Add(b.onEvent)
	c.Popups.Claim = b.answerReload
	return b
}

func (b *Browser) onSend(cmd *cdpgate.Command, next func()) {
	if peer := cmd.Peer(); !peer.IsPerson() && !peer.Own {
		b.scripted.Store(true)
	}
	b.keepOrder(cmd)
	next()
}

func (b *Browser) onAttached(a cdpgate.Attached) {
	if a.Session.Peer() == nil {
		b.beginHistory(a)
	} else if a.Waiting && b.config.Pause.TakenOver() {
		go a.Session.Resume() // Its client's set-up cannot come now.
	}
}

func (b *Browser) onDocument(d cdpgate.Document) {
	if d.Tab != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.notePage(d.Tab.Page(), d.Frame)
		noteReloaded(d.Tab, d.URL)
	}
}

func (b *Browser) onEvent(e cdpgate.Event) {
	switch e.Method {
	case "Runtime.executionContextCreated":
		cdpgate.On(e, func(p createdWorld) { b.onWorld(e.Session.Top(), p) })
	case "Page.frameStartedNavigating":
		cdpgate.On(e, func(p frames.StartedNavigation) { b.onNavigationStarted(e.Session.Top(), p) })
	case "Network.responseReceived":
		if b.config.Pause.TakenOver() {
			cdpgate.On(e, func(p response) { b.onResponse(e.Session.Top(), p) })
		}
	case "Page.javascriptDialogOpening":
		if t := e.Session.Tab(); t != nil && b.isReloading(t) { // A page cannot keep itself from being loaded afresh.
			t.DismissDialog(true)
		}
	}
}

// Begin holds every client, and keeps from them all that the browsers say, until HandBack.
func Begin(p *pause.Pause, browsers []*Browser) {
	p.BeginTurn()
	for _, b := range browsers {
		b.withdraw()
		for _, t := range b.gate.Tabs() {
			b.endActs(t)
		}
		for _, s := range b.gate.Sessions() {
			if s.Peer() != nil {
				go s.Resume()
			}
		}
	}
}

// endActs keeps what a tab sends next from being taken for the work of its last press.
func (b *Browser) endActs(t *cdpgate.Tab) {
	t.EndGrant()
	b.gate.Senders.End(t)
}

// HandBack takes the person's secrets out of the pages, calls last, and only then gives the clients back their scripts and lets them go on.
// After an error the person still has the pages.
func HandBack(p *pause.Pause, browsers []*Browser, typed func() []liveinput.Typed, last func() error) error {
	current := p.Turn()
	if current == nil {
		return nil
	}
	t := cdpgate.Local[turn](current)
	t.mu.Lock()
	defer t.mu.Unlock()
	var all, secrets []placeholders.Credential
	for _, text := range typed() {
		if c := (placeholders.Credential{Name: "typed", Password: text.Text}); len(text.Text) >= minScrubbed {
			if all = append(all, c); text.Secret {
				secrets = append(secrets, c)
			}
		}
	}
	for _, b := range browsers {
		for _, c := range secrets {
			b.config.Secrets.Add(c)
		}
		if err := b.clearPages(t.people[b], secrets); err != nil {
			return fmt.Errorf("a page did not answer, so its password fields could not be emptied (%w); answer its question, reload it, or stop the run", err)
		}
	}
	if err := last(); err != nil {
		return err
	}
	for _, b := range browsers {
		b.restore()
	}
	t.typed = placeholders.PasswordScrubber(all...)
	p.EndTurn(current)
	return nil
}

// emptySecrets runs in the gate's world, on a field or on none.
const emptySecrets = `function (secrets) {
  const inputs = new Set(this instanceof HTMLInputElement ? [this] : []);
  const search = (root) => {
    for (const e of root.querySelectorAll("*")) {
      if (e.shadowRoot) search(e.shadowRoot);
      if (e instanceof HTMLInputElement && (e.type === "password" || secrets.includes(e.value))) inputs.add(e);
    }
  };
  if (inputs.size === 0) search(document);
  for (const input of inputs) {
    if (input.value === "") continue;
    input.value = "";
    input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  }
  // Taking a field out of its document drops its steps from the undo history, from which a redo would type the text again.
  for (const input of inputs) {
    const focused = input.matches(":focus");
    input.parentNode?.insertBefore(input, input.nextSibling);
    if (focused) input.focus({ preventScroll: true });
  }
}`

// clearPages empties password and code fields, and the consoles, which a client could have replayed. p may be nil.
func (b *Browser) clearPages(p *person, secrets []placeholders.Credential) error {
	values := []string{}
	for _, c := range secrets {
		values = append(values, c.Password)
	}
	var pending []wire.Pending
	empty := func(s *cdpgate.Session, where, id string) {
		pending = append(pending, s.Begin("Runtime.callFunctionOn", wire.Object{
			"functionDeclaration": b.gate.Names.Function(emptySecrets), where: id, "arguments": []wire.Object{{"value": values}}, "silent": true,
		}))
	}
	for _, t := range b.gate.Tabs() {
		t.DismissDialog(false) // The page runs nothing while one shows, and the agent has not heard of it.
	}
	if p == nil {
		return nil // They did nothing in this browser.
	}
	for at, f := range p.fields {
		if f.Secret {
			empty(at.Session, "objectId", f.object)
		}
	}
	for t := range p.tabs {
		for _, at := range frames.Of(b.gate, t) {
			empty(at.Session, "uniqueContextId", at.World)
		}
		for _, s := range frames.Sessions(b.gate, t) {
			s.Send("Runtime.discardConsoleEntries", nil, nil)
			s.Send("Log.clear", nil, nil)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), clearTimeout)
	defer cancel()
	for _, reply := range pending {
		_ = reply.Wait(ctx, nil) // The browser's own errors say that the document has gone.
	}
	return ctx.Err()
}
