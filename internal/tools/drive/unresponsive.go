package drive

import (
	"context"
	"errors"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	answerLimit = 30 * time.Second // for a page to answer one command //limit:page-answer
	answerSteps = 30               // in which that is counted
)

var (
	errUnresponsive = refuse(policy.ReasonUpstream, "The page does not answer: its script is stuck, or its site is slow. "+
		"Call browser_read later, or browser_open to leave it.")
	errGivenUp = refuse(policy.ReasonUpstream, "The page stopped answering during this action, so its tab was closed. The action may have taken effect, "+
		"and nothing more of it will be delivered. Call browser_open, and check what was done before you repeat it.")
)

// answerOverdue is true once the page has had its time to answer, and false if ctx ends first.
func (b *Browser) answerOverdue(ctx context.Context, step time.Duration) bool {
	for spent := step; spent < step*answerSteps; {
		// The gate holds this during a pause or a take-over. The browser answers it whatever its pages do.
		if err := b.call(ctx, "", "Browser.getVersion", nil, nil); ctx.Err() != nil || errors.Is(err, wire.ErrClosed) {
			return false
		}
		began := time.Now()
		open, _ := b.openQuestions()
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return false
		}
		if spent += min(time.Since(began), 5*step); len(open) > 0 { // The page may wait for a request that is held.
			spent = 0
		}
	}
	return true
}

// markStuck makes the session's calls fail at once, until its page answers again.
func (s *session) markStuck() {
	b := s.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.stuck {
		return
	}
	s.stuck = true
	go func() {
		_ = b.call(s.alive, s.id, "Page.getFrameTree", nil, nil) // Any answer will do.
		b.mu.Lock()
		defer b.mu.Unlock()
		s.stuck = false
	}()
}

// closeStuck closes the tabs that do not answer. Input cannot be taken back in another way.
func (b *Browser) closeStuck(ctx context.Context) {
	b.mu.Lock()
	stuck := map[string]bool{}
	for _, s := range b.sessions {
		if s.stuck {
			stuck[s.tab.id] = true
		}
	}
	if len(stuck) == 0 && len(b.tabs) > 0 { // It has answered just too late.
		stuck[b.tabs[len(b.tabs)-1].id] = true
	}
	b.mu.Unlock()
	closing, closed := context.WithCancel(context.WithoutCancel(ctx)) // It goes on if the caller leaves.
	go func() {
		defer closed()
		for id := range stuck {
			b.closeTab(closing, id)
		}
	}()
	go func() {
		if b.answerOverdue(closing, answerLimit/answerSteps) {
			b.Close() // The run's owner then ends the browser.
		}
	}()
	select {
	case <-closing.Done():
	case <-ctx.Done():
	}
}

// closeTab returns once the tab or the connection has gone.
func (b *Browser) closeTab(ctx context.Context, id string) {
	_ = b.call(ctx, "", "Target.closeTarget", object{"targetId": id}, nil) // It fails if the tab has gone.
	for {
		b.mu.Lock()
		gone, changed := b.tab(id) == nil, b.changed
		b.mu.Unlock()
		if gone {
			return
		}
		select {
		case <-changed:
		case <-b.Done():
			return
		}
	}
}

// responsive is unpaused for a caller who is leaving the page. It closes tabs until one answers.
func (b *Browser) responsive(ctx context.Context) (*tab, error) {
	for {
		t, err := b.unpaused(ctx)
		if err == nil {
			b.mu.Lock()
			leaving := t.leaving && !t.page.stuck // It answers nothing then, but can be sent elsewhere.
			b.mu.Unlock()
			if leaving || !errors.Is(t.page.Call(ctx, "Page.getFrameTree", nil, nil), errUnresponsive) {
				return t, nil
			}
		} else if !errors.Is(err, errUnresponsive) {
			return nil, err
		}
		b.closeStuck(ctx)
	}
}
