package cdpgate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sallyport/cdpgate/wire"
)

const (
	withdrawTimeout = 3 * time.Second  // for a page to confirm the withdrawal; a stuck one is reloaded all the same
	reloadTimeout   = 15 * time.Second // for its site to answer
)

// reloading is a reload that the gate makes for a person. The gate's mu guards it.
type reloading struct {
	empty    bool // the page is only to be emptied
	answered bool // its request has been dealt with
	shown    chan struct{}
}

// admitTyping returns nil if a person's text may go into a tab. Otherwise it makes that so for their next try.
func (h *hands) admitTyping(ctx context.Context, t *tab) error {
	if !t.AgentModified() {
		return nil
	}
	if !isWeb(t.URL()) {
		return ErrNotFromSite
	}
	if err := h.record(t, "reload", wire.Object{"before": "typing"}); err != nil {
		return err
	}
	if err := t.loadAfresh(ctx); err != nil {
		return fmt.Errorf("nothing was typed, since the page could not be loaded afresh: %w", err)
	}
	return ErrReloaded
}

// loadAfresh reloads a tab, and with it every tab from which the agent's script could reach into the new page.
func (t *tab) loadAfresh(ctx context.Context) error {
	g := t.gate
	// Not the request's end: a tab must not be left empty.
	ctx = context.WithoutCancel(ctx)
	g.withdraw()
	reaching := []*target{t.page}
	g.mu.Lock()
	for i := 0; i < len(reaching) && g.mayBePlanted(); i++ {
		for _, other := range g.plantedBeside(reaching[i]) {
			if other.history.sharesOrigin(&reaching[i].history) && !slices.Contains(reaching, other) {
				reaching = append(reaching, other)
			}
		}
	}
	g.mu.Unlock()
	// The others are emptied first. Reloaded one by one, each could be planted again from the next.
	var emptied []*tab
	var err error
	for _, page := range reaching[1:] {
		g.mu.Lock()
		fromWeb := page.history.fromWeb
		g.mu.Unlock()
		switch other := g.tabOf(page.own); {
		case other == nil:
		case fromWeb:
			emptied, err = append(emptied, other), errors.Join(err, other.reload(ctx, true))
		default: // A blank page or a blob has the origin of whoever made it, and this one has none.
			err = errors.Join(err, other.blank(ctx))
		}
	}
	for _, next := range append([]*tab{t}, emptied...) {
		err = errors.Join(err, next.reload(ctx, false))
	}
	t.awaitPicture(ctx)
	return err
}

// awaitPicture gives a new page a moment to be drawn, since Chromium drops input until then.
func (t *tab) awaitPicture(ctx context.Context) {
	const drawn = `new Promise((done) => {
  const look = () => requestAnimationFrame(document.readyState === "loading" ? look : () => requestAnimationFrame(done));
  look();
})`
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	if at, err := t.gate.enter(ctx, t.page.own, t.page.id); err == nil {
		_ = t.gate.evaluate(ctx, at, wire.Object{"expression": t.gate.ownScript(drawn), "awaitPromise": true}, nil) // It may have gone on.
	}
}

func (t *tab) blank(ctx context.Context) error {
	return t.replacePage(ctx, &reloading{}, step{"Page.navigate", wire.Object{"url": "about:blank"}})
}

// reload pauses the page's request, so that a POST is never sent again.
func (t *tab) reload(ctx context.Context, empty bool) error {
	link, own := t.gate.link, t.page.own
	// It holds for navigations at once. Its answer waits for the page, which may be stuck.
	link.Send(own.id, "Fetch.enable", wire.Object{"patterns": []wire.Object{{"resourceType": "Document"}}}, nil)
	defer link.Send(own.id, "Fetch.disable", nil, nil)
	return t.replacePage(ctx, &reloading{empty: empty}, step{"Page.reload", nil})
}

// replacePage navigates, and waits for the next page.
func (t *tab) replacePage(ctx context.Context, r *reloading, navigate step) error {
	g, own := t.gate, t.page.own
	r.shown = make(chan struct{})
	t.dismissDialog()
	t.awaitWithdrawal()
	t.endLeave()
	g.senders.End(t)
	g.mu.Lock()
	t.reloading = r
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	err := g.link.Call(ctx, own.id, navigate.method, navigate.params, nil)
	if err == nil {
		select {
		case <-r.shown:
		case <-t.closed:
		case <-ctx.Done():
		}
	}
	g.mu.Lock()
	unanswered := !r.answered
	t.reloading = nil
	g.mu.Unlock()
	if closed(r.shown) || closed(t.closed) {
		return nil
	}
	if unanswered { // It could yet be sent as it is.
		g.link.Send(own.id, "Page.stopLoading", nil, nil)
	}
	if ctx.Err() != nil {
		return errors.New("it did not load within 15 s")
	}
	return err
}

// noteReloaded is for a tab's next page, which may be one that was on its way before the reload. The caller holds g.mu.
func (t *tab) noteReloaded(url string) {
	if r := t.reloading; r != nil && (r.answered || !isWeb(url)) {
		close(r.shown)
		t.reloading = nil
	}
}

func (t *tab) awaitWithdrawal() {
	const look = 5 * time.Millisecond
	g := t.gate
	for deadline := time.Now().Add(withdrawTimeout); time.Now().Before(deadline); time.Sleep(look) {
		g.mu.Lock()
		done := g.isWithdrawn(t.page)
		g.mu.Unlock()
		if done {
			return
		}
	}
}

func (t *tab) dismissDialog() {
	if t.takeDialog(nil) != nil {
		t.gate.link.Send(t.page.own.id, "Page.handleJavaScriptDialog", wire.Object{"accept": false}, nil)
	}
}

// answerReload takes a paused request of a tab that is being reloaded, and is false for any other.
func (g *Gate) answerReload(s *session, p pausedRequest) bool {
	t := g.tabOf(s)
	g.mu.Lock()
	var r *reloading
	if t != nil && p.Frame == t.page.id {
		r = t.reloading
	}
	if r != nil {
		r.answered = true
	}
	g.mu.Unlock()
	if r == nil {
		return false
	}
	var status int
	var header http.Header
	var body []byte
	switch {
	case r.empty: // The sandbox gives it an opaque origin.
		status, header = http.StatusOK, http.Header{"Content-Type": {"text/html"}, "Content-Security-Policy": {"sandbox"}, "Cache-Control": {"no-store"}}
	case p.Request.Method == http.MethodGet:
		g.link.Send(s.id, "Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil)
		return true
	case g.config.Posted != nil:
		var form []byte
		for _, part := range p.Request.Body {
			form = append(form, part.Bytes...)
		}
		status, header, body = g.config.Posted(p.Request.URL, form)
	}
	if status == 0 { // The site's answer was not kept, so its address is asked for with a GET.
		status, header = http.StatusSeeOther, http.Header{"Location": {p.Request.URL}}
	}
	headers := []wire.Object{}
	for name, values := range header {
		for _, value := range values {
			headers = append(headers, wire.Object{"name": name, "value": value})
		}
	}
	g.link.Send(s.id, "Fetch.fulfillRequest", wire.Object{
		"requestId": p.ID, "responseCode": status, "responsePhrase": "OK", "responseHeaders": headers, "body": append([]byte{}, body...),
	}, nil)
	return true
}
