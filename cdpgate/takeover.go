package cdpgate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
	"sallyport/policy"
)

const (
	byPerson = "take-over" // holds the brake
	// minScrubbed is the shortest typed text that is looked for: a shorter one would be found in ids and names.
	minScrubbed  = 6
	clearTimeout = 5 * time.Second
)

// turn is one take-over, across the gates that share a brake.
type turn struct {
	ctx context.Context // ends with the hand-back
	end func()

	mu    sync.Mutex
	hands map[*Gate]*hands
	typed *placeholders.Scrubber // set before ctx ends
}

var overtakenRefusal = refusal(policy.ReasonTakenOver,
	"A person took the page over while this input waited.", "Nothing was done. Look at the page again before you retry.")

// TakeOver holds every client, and keeps from them all that the browsers say, until HandBack.
func (b *Pause) TakeOver(gates []*Gate) {
	b.Hold(byPerson)
	t := &turn{hands: map[*Gate]*hands{}}
	t.ctx, t.end = context.WithCancel(context.Background())
	b.turns.Add(1)
	b.turn.Store(t)
	for _, g := range gates {
		g.yield()
	}
}

// HandBack takes the person's secrets out of the pages, calls last, and only then gives the clients back their scripts and lets them go on.
// After an error the person still has the pages.
func (b *Pause) HandBack(gates []*Gate, typed func() []pagestate.Typed, last func() error) error {
	t := b.turn.Load()
	if t == nil {
		return nil
	}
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
	for _, g := range gates {
		for _, c := range secrets {
			g.scrubFromNowOn(c)
		}
		if err := g.clearPages(t.hands[g], secrets); err != nil {
			return fmt.Errorf("a page did not answer, so its password fields could not be emptied (%w); answer its question, reload it, or stop the run", err)
		}
	}
	if err := last(); err != nil {
		return err
	}
	for _, g := range gates {
		g.restore()
	}
	t.typed = placeholders.PasswordScrubber(all...)
	b.turns.Add(1)
	b.turn.Store(nil)
	t.end()
	b.Release(byPerson)
	return nil
}

func (b *Pause) currentTurn() *turn {
	if b == nil {
		return nil
	}
	return b.turn.Load()
}

func (b *Pause) turnsSoFar() int64 {
	if b == nil {
		return 0
	}
	return b.turns.Load()
}

// AwaitHandBack returns once no person has the page, or ctx has ended.
func (g *Gate) AwaitHandBack(ctx context.Context) error {
	b := g.config.Pause
	for t := b.currentTurn(); t != nil && ctx.Err() == nil; t = b.currentTurn() {
		select {
		case <-t.ctx.Done():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// takenOver is true while a person works the page.
func (g *Gate) takenOver() bool { return g.config.Pause.currentTurn() != nil }

// FrontPage is the address of the tab that a person's input goes to, or "".
func (g *Gate) FrontPage() string {
	if t := g.frontTab(); t != nil {
		return t.URL()
	}
	return ""
}

func (g *Gate) allSessions() []*session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.sessions))
}

// yield ends whatever the agent had under way in a browser.
func (g *Gate) yield() {
	g.withdraw()
	for _, t := range g.tabs() {
		t.endLeave()
		g.senders.End(t)
	}
	for _, s := range g.allSessions() {
		if s.client != nil {
			go g.runFor(s)
		}
	}
}

// runFor releases a new target that waits for a client's set-up, which cannot come during a take-over.
func (g *Gate) runFor(s *session) {
	g.mu.Lock()
	waits := s.holding || s.target == nil && s.parent != nil
	g.mu.Unlock()
	if waits && g.mayRun(s.client.ctx, s.target) {
		g.link.Send(s.id, "Runtime.runIfWaitingForDebugger", nil, nil)
		g.letGo(s)
	}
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

// clearPages empties password and code fields, and the consoles, which a client could have replayed. h may be nil.
func (g *Gate) clearPages(h *hands, secrets []placeholders.Credential) error {
	values := []string{}
	for _, c := range secrets {
		values = append(values, c.Password)
	}
	var pending []wire.Pending
	empty := func(own *session, where, id string) {
		pending = append(pending, g.link.Begin(own.id, "Runtime.callFunctionOn", wire.Object{
			"functionDeclaration": g.ownScript(emptySecrets), where: id, "arguments": []wire.Object{{"value": values}}, "silent": true,
		}))
	}
	for _, t := range g.tabs() {
		t.dismissDialog() // The page runs nothing while one shows, and the agent has not heard of it.
	}
	if h == nil {
		return nil // They did nothing in this browser.
	}
	for at, f := range h.fields {
		if f.Secret {
			empty(at.own, "objectId", f.object)
		}
	}
	for t := range h.tabs {
		g.mu.Lock()
		frames, sessions := t.frames(), t.sessions()
		g.mu.Unlock()
		for _, at := range frames {
			empty(at.own, "uniqueContextId", at.world)
		}
		for _, s := range sessions {
			g.link.Send(s.id, "Runtime.discardConsoleEntries", nil, nil)
			g.link.Send(s.id, "Log.clear", nil, nil)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), clearTimeout)
	defer cancel()
	for _, p := range pending {
		_ = p.Wait(ctx, nil) // The browser's own errors say that the document has gone.
	}
	return ctx.Err()
}

// ownScript labels a function, so that no client's debugger is told of it.
func (g *Gate) ownScript(function string) string {
	return function + "\n//# sourceURL=" + g.names.Script + "\n"
}
