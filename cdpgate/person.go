package cdpgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	// inputSettles is how long input is waited for. A press may be held for as long as its question is open.
	inputSettles = time.Second
	inputBacklog = 5 * time.Second // for earlier input, before more is turned away
)

// Errors of PersonInput.
var (
	ErrNoPage      = errors.New("no page is open, or it has been handed back")
	ErrPageBusy    = errors.New("the page has not taken your last input; answer its question or dialog first")
	ErrReloaded    = errors.New("nothing was typed: the agent had been in this page, so it was loaded afresh first; type again")
	ErrNotFromSite = errors.New("nothing was typed: this page has no web address, so it cannot be loaded afresh")
	ErrTabChanged  = errors.New("nothing was typed: another tab came to the front while you typed; click its field to type there")
)

// hands is a person's client of one gate. Its commands take the same way as an agent's, on the gate's
// own sessions, and the brake does not hold them. The turn's mu guards it.
type hands struct {
	*client
	pressed  bool
	typingIn *tab          // if their last click or key was a character
	last     chan struct{} // closed when the last input is answered; nil once that is known
	fields   map[spot]*typedField
	tabs     map[*tab]bool
}

// PersonInput carries out one thing that the person does, in the tab in front. It must have passed Check.
// A press that the policy refuses is no error: the record says why.
func (g *Gate) PersonInput(ctx context.Context, in pagestate.Input) error {
	turn := g.config.Pause.currentTurn()
	if turn == nil || g.config.Commits == nil {
		return ErrNoPage
	}
	turn.mu.Lock()
	defer turn.mu.Unlock()
	t := g.frontTab()
	if t == nil || turn.ctx.Err() != nil {
		return ErrNoPage
	}
	h := turn.hands[g]
	if h == nil {
		c := &client{Client: Client{ClockPausable: func() bool { return true }}, gate: g, ctx: turn.ctx, person: true}
		h = &hands{client: c, fields: map[spot]*typedField{}, tabs: map[*tab]bool{}}
		turn.hands[g] = h
	}
	h.tabs[t] = true
	return h.do(ctx, t, in)
}

func (h *hands) do(ctx context.Context, t *tab, in pagestate.Input) error {
	mouse := wire.Object{"x": in.X, "y": in.Y, "modifiers": in.Modifiers, "button": "left", "clickCount": max(in.Clicks, 1)}
	switch in.Type {
	case "accept", "dismiss":
		return h.answerDialog(ctx, t, in)
	case "up":
		if h.pressed { // It follows its press, however long that is held.
			h.pressed, mouse["type"] = false, "mouseReleased"
			h.input(ctx, t, "Input.dispatchMouseEvent", mouse)
		}
		return nil
	case "move", "wheel":
		if mouse["type"], mouse["clickCount"] = "mouseMoved", 0; in.Type == "wheel" {
			mouse["type"], mouse["deltaX"], mouse["deltaY"] = "mouseWheel", in.DeltaX, in.DeltaY
		}
		if !h.pressed {
			mouse["button"] = "none"
		}
		if h.settled(ctx, t, 0) {
			h.input(ctx, t, "Input.dispatchMouseEvent", mouse)
		}
		return nil
	case "back":
		return h.goBack(ctx, t)
	case "reload":
		return h.reload(ctx, t)
	}
	if !h.settled(ctx, t, inputBacklog) {
		return ErrPageBusy
	}
	typingIn := h.typingIn
	if h.typingIn = nil; in.Type == "text" || in.Type == "key" && !pagestate.IsNamedKey(in.Key) {
		if h.typingIn = cmp.Or(typingIn, t); h.typingIn != t {
			return ErrTabChanged
		}
	}
	if in.Type != "down" {
		return h.typeKey(ctx, t, in)
	}
	if err := h.record(t, "click", h.describe(ctx, t, point{in.X, in.Y})); err != nil {
		return err
	}
	h.pressed, mouse["type"] = true, "mousePressed"
	h.input(ctx, t, "Input.dispatchMouseEvent", mouse)
	return nil
}

// describe says what a click lands on, as far as the page tells in a moment.
// It leaves out the place, which would spell out a PIN on an on-screen keypad.
func (h *hands) describe(ctx context.Context, t *tab, p point) wire.Object {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	detail := wire.Object{}
	at, _ := h.gate.underPointer(ctx, t.page, p)
	if at.role != "" {
		detail["role"] = at.role
	}
	if at.element != 0 {
		if r, err := t.read(ctx, at); err == nil && !pagestate.CouldBeKey(r.Control.Name) {
			detail["name"] = r.Control.Name
		}
	}
	return detail
}

func (h *hands) record(t *tab, method string, detail wire.Object) error {
	if d := h.gate.config.Takeover.PersonActs(pagestate.PersonAction{Method: method, Page: t.URL(), Detail: detail}); d.Verdict != policy.Allow {
		return errors.New(explain(d))
	}
	return nil
}

func (h *hands) command(t *tab, method string, params wire.Object) *command {
	return &command{
		Command: wire.Command{Method: method, Params: wire.Encode(params)},
		client:  h.client, session: t.page.own, arrived: time.Now(), answered: make(chan struct{}),
	}
}

func (h *hands) input(ctx context.Context, t *tab, method string, params wire.Object) {
	cmd := h.command(t, method, params)
	held := h.last != nil && !closed(h.last)
	h.last = cmd.answered
	if handlers[method](cmd); !held {
		h.settled(ctx, t, inputSettles)
	}
}

// settled waits for the page to take the last input, which it does not while it shows a dialog.
func (h *hands) settled(ctx context.Context, t *tab, within time.Duration) bool {
	const look = 20 * time.Millisecond
	for deadline := time.Now().Add(within); !t.showsDialog(); {
		if h.last == nil || closed(h.last) {
			h.last = nil
			return true
		}
		if !time.Now().Before(deadline) || ctx.Err() != nil {
			break
		}
		select {
		case <-h.last:
			h.last = nil
		case <-time.After(look):
		}
	}
	return false
}

func (t *tab) showsDialog() bool {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	return t.dialog != nil
}

func (h *hands) answerDialog(ctx context.Context, t *tab, in pagestate.Input) error {
	if !t.showsDialog() {
		return nil
	}
	params := wire.Object{"accept": in.Type == "accept"}
	if in.Text != "" {
		if err := h.admitTyping(ctx, t); err != nil {
			return err
		}
		params["promptText"] = in.Text
		h.gate.config.Takeover.PersonTypes(ctx, pagestate.Typing{Tab: t, Field: pagestate.TypedField{Label: "a prompt", Secret: true}, Text: in.Text})
	}
	if err := h.record(t, in.Type, wire.Object{}); err != nil {
		return err
	}
	cmd := h.command(t, "Page.handleJavaScriptDialog", params)
	handlers[cmd.Method](cmd)
	select {
	case <-cmd.answered:
	case <-time.After(inputSettles):
	}
	return nil
}

// reload waits for no earlier input, since it is the way out of a page that is stuck. Nor does goBack.
func (h *hands) reload(ctx context.Context, t *tab) error {
	if err := h.record(t, "reload", wire.Object{}); err != nil {
		return err
	}
	if err := t.loadAfresh(ctx); err != nil {
		return fmt.Errorf("reload the page: %w", err)
	}
	return nil
}

func (h *hands) goBack(ctx context.Context, t *tab) error {
	var history struct {
		Current int `json:"currentIndex"`
		Entries []struct {
			ID  int    `json:"id"`
			URL string `json:"url"`
		} `json:"entries"`
	}
	ctx, cancel := context.WithTimeout(ctx, inputBacklog)
	defer cancel()
	if err := h.gate.link.Call(ctx, t.page.own.id, "Page.getNavigationHistory", nil, &history); err != nil {
		return fmt.Errorf("read the tab's history: %w", err)
	}
	// There is no way forward again from a blank page.
	if history.Current < 1 || history.Current > len(history.Entries) || !isWeb(history.Entries[history.Current-1].URL) {
		return nil
	}
	if err := h.record(t, "back", wire.Object{}); err != nil {
		return err
	}
	t.endLeave()
	t.gate.senders.End(t)
	t.forwardAct(h.command(t, "Page.navigateToHistoryEntry", wire.Object{"entryId": history.Entries[history.Current-1].ID}), nil)
	return nil
}
