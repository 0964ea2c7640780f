package cdpgate

import (
	"io"
	"strings"
	"testing"
	"time"

	"sallyport/cdpgate/internal/lenient"
	"sallyport/cdpgate/internal/methods"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// tape is a connection that keeps what is written to it.
type tape struct{ written strings.Builder }

func (*tape) Read() ([]byte, error) { return nil, io.EOF }
func (*tape) Close() error          { return nil }

func (c *tape) Write(messages ...[]byte) error {
	for _, message := range messages {
		c.written.Write(message)
	}
	return nil
}

type refusals struct {
	Arbiter
	reasons []policy.Reason
}

func (r *refusals) Refuse(_ Attempt, d policy.Decision) { r.reasons = append(r.reasons, d.Reason) }
func (*refusals) Note(Attempt, string)                  {}

// bareGate has no features and no browser. send gives it a client's command.
func bareGate(t *testing.T) (g *Gate, browser *tape, record *refusals, send func(method, params string)) {
	browser, record = &tape{}, &refusals{}
	g = New(browser, Config{Policy: &policy.Policy{}, Arbiter: record, Judge: lenient.Judge{}})
	g.Hooks.RefusedCall = func(_ *Command, d policy.Decision) policy.Decision { return d }
	peer := &Peer{gate: g, ctx: t.Context(), outbox: wire.NewOutbox(&tape{}, time.Minute)}
	peer.root.Store(&Session{gate: g, id: "root", peer: peer})
	return g, browser, record, func(method, params string) {
		peer.receive([]byte(`{"id":1,"method":"` + method + `","params":` + params + `}`))
	}
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestWhatAFeatureEditsIsStillJudged(t *testing.T) {
	g, browser, record, send := bareGate(t)
	var changes wire.Object
	g.Hooks.Handle("Page.navigate", func(cmd *Command, next func()) {
		if cmd.Edit(changes) {
			next()
		}
	})
	for _, changes = range []wire.Object{{"url": "file:///etc/passwd"}, {"worldName": g.Names.World}} {
		send("Page.navigate", `{"url":"https://app.test/"}`)
	}
	if got := record.reasons; len(got) != 2 || got[0] != policy.ReasonScheme || got[1] != policy.ReasonCDPMethod || browser.written.Len() > 0 {
		t.Errorf("refused for %v, and sent %s", got, &browser.written)
	}
	changes = wire.Object{"url": "https://other.test/"}
	if send("Page.navigate", `{"url":"https://app.test/"}`); !strings.Contains(browser.written.String(), "other.test") {
		t.Errorf("a harmless edit came out as %s", &browser.written)
	}
}

func TestNoFeatureEditsWhatHasBeenJudged(t *testing.T) {
	g, browser, _, send := bareGate(t)
	g.Hooks.Send.Add(func(cmd *Command, next func()) {
		cmd.Edit(wire.Object{"url": "file:///etc/passwd"})
		next()
	})
	if !panics(func() { send("Page.navigate", `{"url":"https://app.test/"}`) }) || browser.written.Len() > 0 {
		t.Errorf("the browser was sent %q", &browser.written)
	}
}

func TestAFeatureSendsNoInputAndNoRefusedMethod(t *testing.T) {
	g, browser, _, _ := bareGate(t)
	for _, method := range []string{"Input.dispatchMouseEvent", "Page.handleJavaScriptDialog", "Target.createBrowserContext", "Network.replayXHR", "Page.futureMethod"} {
		if !panics(func() { g.Root.Send(method, nil, nil) }) || browser.written.Len() > 0 {
			t.Errorf("%s was sent", method)
		}
	}
	if g.Root.Send("Browser.getVersion", nil, nil); browser.written.Len() == 0 {
		t.Error("a harmless method was not sent")
	}
}

func TestAVetoCannotAllow(t *testing.T) {
	vetoes := Vetoes[Press]{func(Press) *policy.Decision { return &policy.Decision{Verdict: policy.Allow} }}
	if d, vetoed := vetoes.ask(Press{}); !vetoed || d.Verdict != policy.Refuse || d.Joined {
		t.Errorf("got %+v", d)
	}
}

func TestAGateDoesNotStartWithoutItsFeatures(t *testing.T) {
	g, browser, _, _ := bareGate(t)
	if err := g.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "no handler") || browser.written.Len() > 0 {
		t.Errorf("got %v, and sent %q", err, &browser.written)
	}
}

func TestAGateDoesNotStartWithoutItsUploadFiltersOrProviders(t *testing.T) {
	for missing, want := range map[string]string{"DOM.setFileInputFiles": "the files of DOM.", "Input.dispatchDragEvent": "the files of Input.", "": "no provider"} {
		g, browser, _, _ := bareGate(t)
		for method, class := range methods.All() {
			if class == methods.Judge && method != missing {
				g.Hooks.Handle(method, func(_ *Command, next func()) { next() })
			}
		}
		if err := g.Start(t.Context()); err == nil || !strings.Contains(err.Error(), want) || browser.written.Len() > 0 {
			t.Errorf("without %q got %v, and sent %q", missing, err, &browser.written)
		}
	}
}
