package drive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

// How long an action waits for each thing. Time during which a write's question is open does not count.
const (
	leaveLimit        = 30 * time.Second // for the next document to come
	writeLimit        = 15 * time.Second
	loadLimit         = 10 * time.Second // for it to load
	readLimit         = 5 * time.Second
	popupLimit        = 1500 * time.Millisecond
	bestEffortTimeout = 3 * time.Second // for one answer that can be done without
	maxQuietWaits     = 4               // a page that keeps starting requests is taken as it is
	maxCutShort       = 3               // further waits, before those, that a new request may end at once
)

// act does something to the page and waits for what follows. what is equal for a call and its repeat.
func (b *Browser) act(ctx context.Context, what string, do func(context.Context) error) error {
	// To act again would send the write twice, so a repeat goes on waiting for the first.
	if b.unfinished != what {
		b.mu.Lock()
		b.traffic.begin()
		b.alerts = nil
		b.mu.Unlock()
		b.unfinished, b.cancelled, b.again = "", nil, do
		if err := do(ctx); errors.Is(err, errUnresponsive) {
			b.closeStuck(ctx)
			return errGivenUp
		} else if err != nil && !errors.Is(err, errInputUnanswered) {
			return err
		}
	}
	b.unfinished = ""
	err := b.settle(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, writes := b.traffic.pending(); err != nil && (writes || ctx.Err() != nil) {
		b.unfinished = what
	}
	return err
}

// settle waits until the action's navigation and requests have ended and the DOM is at rest, or until a dialog shows.
func (b *Browser) settle(ctx context.Context) error {
	since := time.Now()
	for round := range maxCutShort + maxQuietWaits {
		if err := b.awaitTraffic(ctx, &since); err != nil {
			return err
		}
		t, err := b.front(ctx)
		if err != nil {
			return err
		}
		quiet, cutShort := context.WithCancel(ctx)
		b.mu.Lock()
		started, arrived := b.traffic.started, b.traffic.arrived
		// The quiet has to follow the request, so the rest of this wait would be lost. A page that is starting can use it.
		if round < maxCutShort && !arrived {
			b.traffic.onStart = cutShort
		}
		b.mu.Unlock()
		err = b.awaitQuiet(quiet, t, arrived)
		cutShort()
		if ctx.Err() != nil || errors.Is(err, wire.ErrClosed) {
			return errors.Join(ctx.Err(), b.ended())
		}
		b.mu.Lock()
		still := err == nil && started == b.traffic.started && t.prepared && b.tabs[len(b.tabs)-1] == t && b.waitLimit() <= time.Since(since)
		b.mu.Unlock()
		if still || errors.Is(err, ErrDialog) {
			break
		}
	}
	if err := b.awaitTraffic(ctx, &since); err != nil {
		return err
	}
	return b.outcome(ctx)
}

func (b *Browser) ended() error {
	select {
	case <-b.Done():
		return wire.ErrClosed
	default:
		return nil
	}
}

// waitLimit is the longest limit of what is under way. The caller holds b.mu.
func (b *Browser) waitLimit() time.Duration {
	if len(b.tabs) == 0 {
		return 0
	}
	t := b.tabs[len(b.tabs)-1]
	switch reads, writes := b.traffic.pending(); {
	case t.dialog != nil:
		return 0
	case t.leaving:
		return leaveLimit
	case writes:
		return b.writeLimit
	case t.loading && b.traffic.arrived:
		return loadLimit
	case reads:
		return readLimit
	case b.traffic.popup == popupAsked:
		return popupLimit
	}
	return 0
}

func (b *Browser) awaitTraffic(ctx context.Context, since *time.Time) error {
	for wasAsked := false; ; {
		open, answered := b.openQuestions()
		b.mu.Lock()
		b.traffic.noteQuestions(open)
		waitLimit, changed := b.waitLimit(), b.changed
		_, writes := b.traffic.pending()
		b.mu.Unlock()
		asked := writes && (slices.ContainsFunc(open, func(q approval.Question) bool { return !q.Background }) || b.questions == nil)
		if asked || wasAsked {
			*since = time.Now()
		}
		wasAsked = asked
		left := waitLimit - time.Since(*since)
		if left <= 0 {
			return nil
		}
		select {
		case <-changed:
		case <-answered:
		case <-time.After(left):
		case <-ctx.Done():
			return ctx.Err()
		case <-b.Done():
			return wire.ErrClosed
		}
	}
}

func (b *Browser) awaitQuiet(ctx context.Context, t *tab, isNew bool) error {
	ctx, cancel := context.WithTimeout(ctx, bestEffortTimeout)
	defer cancel()
	world, err := t.page.world(ctx, t.id)
	if err != nil {
		return err
	}
	return t.page.run(ctx, callPage, object{"executionContextId": world}, nil, "rest", isNew)
}

// outcome is the error of an action whose waiting is over.
func (b *Browser) outcome(ctx context.Context) error {
	t, err := b.front(ctx)
	if err != nil {
		return err
	}
	b.mu.Lock()
	refused, popup, stuck := b.traffic.refused, b.traffic.popup, t.leaving && t.dialog == nil
	if refused == b.traffic.untold {
		b.traffic.untold = nil
	}
	_, writes := b.traffic.pending()
	if writes = writes && t.dialog == nil; writes {
		b.traffic.markOverdue()
	}
	b.mu.Unlock()
	switch {
	case refused != nil:
		return b.explain(ctx, refused)
	case writes: // An error would invite a second write. WriteOverdue tells of it.
		return nil
	case stuck: // Until it ends, the page answers nothing.
		return errors.Join(fmt.Errorf("the next page did not come within %s", leaveLimit), t.page.Call(ctx, "Page.stopLoading", nil, nil))
	case popup == popupAsked:
		return refuse(policy.ReasonPopup, "The page asked for a new tab, and none stayed open. Unless it was for an allowed download, "+
			"its host is not in allow.popups. Open its address in this tab instead.")
	}
	return nil
}
