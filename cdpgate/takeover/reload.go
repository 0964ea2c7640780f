package takeover

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
)

const (
	withdrawTimeout = 3 * time.Second  // for a page to confirm the withdrawal; a stuck one is reloaded all the same
	reloadTimeout   = 15 * time.Second // for its site to answer
)

// reload is one that the gate makes for a person.
type reload struct {
	empty    bool // the page is only to be emptied
	answered bool // its request has been dealt with
	shown    chan struct{}
}

// reloading holds a tab's reload, while it has one.
type reloading struct{ *reload }

func (b *Browser) isReloading(t *cdpgate.Tab) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cdpgate.Local[reloading](t).reload != nil
}

// admitTyping returns nil if a person's text may go into a tab. Otherwise it makes that so for their next try.
func (b *Browser) admitTyping(ctx context.Context, t *cdpgate.Tab) error {
	if !t.AgentModified() {
		return nil
	}
	if !cdpgate.IsWeb(t.URL()) {
		return ErrNotFromSite
	}
	if err := b.record(t, "reload", wire.Object{"before": "typing"}); err != nil {
		return err
	}
	if err := b.loadAfresh(ctx, t); err != nil {
		return fmt.Errorf("nothing was typed, since the page could not be loaded afresh: %w", err)
	}
	return ErrReloaded
}

// loadAfresh reloads a tab, and with it every tab from which the agent's script could reach into the new page.
func (b *Browser) loadAfresh(ctx context.Context, t *cdpgate.Tab) error {
	// Not the request's end: a tab must not be left empty.
	ctx = context.WithoutCancel(ctx)
	b.withdraw()
	// The others are emptied first. Reloaded one by one, each could be modified again from the next.
	var emptied []*cdpgate.Tab
	var err error
	for _, page := range b.reaching(t.Page()) {
		b.mu.Lock()
		fromWeb := historyOf(page).fromWeb
		b.mu.Unlock()
		switch other := page.Tab(); {
		case other == nil:
		case fromWeb:
			emptied, err = append(emptied, other), errors.Join(err, b.reload(ctx, other, true))
		default: // A blank page or a blob has the origin of whoever made it, and this one has none.
			err = errors.Join(err, b.replacePage(ctx, other, &reload{}, "Page.navigate", wire.Object{"url": "about:blank"}))
		}
	}
	for _, next := range append([]*cdpgate.Tab{t}, emptied...) {
		err = errors.Join(err, b.reload(ctx, next, false))
	}
	b.awaitPicture(ctx, t)
	return err
}

// reaching lists the other pages that are not clean, and can reach into this one or into one that can.
func (b *Browser) reaching(page *cdpgate.Session) []*cdpgate.Session {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := []*cdpgate.Session{page}
	for i := 0; i < len(all) && b.mayBeModified(); i++ {
		for _, other := range b.modifiedBeside(all[i]) {
			if historyOf(other).sharesOrigin(historyOf(all[i])) && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all[1:]
}

// awaitPicture gives a new page a moment to be drawn, since Chromium drops input until then.
func (b *Browser) awaitPicture(ctx context.Context, t *cdpgate.Tab) {
	const drawn = `new Promise((done) => {
  const look = () => requestAnimationFrame(document.readyState === "loading" ? look : () => requestAnimationFrame(done));
  look();
})`
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	if at, err := t.Page().Enter(ctx); err == nil {
		_ = at.Evaluate(ctx, wire.Object{"expression": b.gate.Names.Label(drawn), "awaitPromise": true}, nil) // It may have gone on.
	}
}

// reload pauses the page's request, so that a POST is never sent again.
func (b *Browser) reload(ctx context.Context, t *cdpgate.Tab, empty bool) error {
	// It holds for navigations at once. Its answer waits for the page, which may be stuck.
	t.Page().Send("Fetch.enable", frames.PauseDocuments, nil)
	defer t.Page().Send("Fetch.disable", nil, nil)
	return b.replacePage(ctx, t, &reload{empty: empty}, "Page.reload", nil)
}

// replacePage navigates, and waits for the next page.
func (b *Browser) replacePage(ctx context.Context, t *cdpgate.Tab, r *reload, method string, params any) error {
	current := cdpgate.Local[reloading](t)
	r.shown = make(chan struct{})
	t.DismissDialog(false)
	b.awaitWithdrawal(t.Page())
	b.endActs(t)
	b.mu.Lock()
	current.reload = r
	b.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	err := t.Page().Call(ctx, method, params, nil)
	if err == nil {
		select {
		case <-r.shown:
		case <-t.Ended():
		case <-ctx.Done():
		}
	}
	b.mu.Lock()
	unanswered := !r.answered
	current.reload = nil
	b.mu.Unlock()
	if frames.IsClosed(r.shown) || frames.IsClosed(t.Ended()) {
		return nil
	}
	if unanswered { // It could yet be sent as it is.
		t.Page().Send("Page.stopLoading", nil, nil)
	}
	if ctx.Err() != nil {
		return errors.New("it did not load within 15 s")
	}
	return err
}

// noteReloaded is for a tab's next page, which may be one that was on its way before the reload. The caller holds the browser's mu.
func noteReloaded(t *cdpgate.Tab, url string) {
	if current := cdpgate.Local[reloading](t); current.reload != nil && (current.answered || !cdpgate.IsWeb(url)) {
		close(current.shown)
		current.reload = nil
	}
}

func (b *Browser) awaitWithdrawal(page *cdpgate.Session) {
	const look = 5 * time.Millisecond
	for deadline := time.Now().Add(withdrawTimeout); time.Now().Before(deadline); time.Sleep(look) {
		b.mu.Lock()
		done := b.isWithdrawn(page)
		b.mu.Unlock()
		if done {
			return
		}
	}
}

// answerReload takes a paused request of a tab that is being reloaded, and is false for any other.
func (b *Browser) answerReload(s *cdpgate.Session, p frames.PausedRequest) bool {
	t := s.Tab()
	if t == nil || p.Frame != t.ID() {
		return false
	}
	b.mu.Lock()
	r := cdpgate.Local[reloading](t).reload
	if r != nil {
		r.answered = true
	}
	b.mu.Unlock()
	var status int
	var header http.Header
	var body []byte
	switch {
	case r == nil:
		return false
	case r.empty: // The sandbox gives it an opaque origin.
		status, header = http.StatusOK, http.Header{"Content-Type": {"text/html"}, "Content-Security-Policy": {"sandbox"}, "Cache-Control": {"no-store"}}
	case p.Request.Method == http.MethodGet:
		s.Send("Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil)
		return true
	case b.config.Posted != nil:
		var form []byte
		for _, part := range p.Request.Body {
			form = append(form, part.Bytes...)
		}
		status, header, body = b.config.Posted(p.Request.URL, form)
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
	s.Send("Fetch.fulfillRequest", wire.Object{
		"requestId": p.ID, "responseCode": status, "responsePhrase": "OK", "responseHeaders": headers, "body": append([]byte{}, body...),
	}, nil)
	return true
}
