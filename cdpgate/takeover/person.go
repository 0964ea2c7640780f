package takeover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	// inputSettles is how long input is waited for. A press may be held for as long as its question is open.
	inputSettles = time.Second
	inputBacklog = 5 * time.Second // for earlier input, before more is turned away
)

// Errors of Input.
var (
	ErrNoPage      = errors.New("no page is open, or it has been handed back")
	ErrPageBusy    = errors.New("the page has not taken your last input; answer its question or dialog first")
	ErrReloaded    = errors.New("nothing was typed: the agent had been in this page, so it was loaded afresh first; type again")
	ErrNotFromSite = errors.New("nothing was typed: this page has no web address, so it cannot be loaded afresh")
	ErrTabChanged  = errors.New("nothing was typed: another tab came to the front while you typed; click its field to type there")
)

// person is the person at work in one browser. The gate decides their input as it does a client's, and the pause does not hold it.
// The turn's mu guards it.
type person struct {
	browser  *Browser
	peer     *cdpgate.Peer
	pressed  bool
	typingIn *cdpgate.Tab    // if their last click or key was a character
	last     <-chan struct{} // closed when the last input is answered; nil once that is known
	fields   map[cdpgate.ElementRef]*typedField
	tabs     map[*cdpgate.Tab]bool
}

// Input carries out one thing that the person does, in the tab in front. It must have passed Check.
// A press that the policy refuses is no error: the record says why.
func (b *Browser) Input(ctx context.Context, in liveinput.Input) error {
	current := b.config.Pause.Turn()
	if current == nil {
		return ErrNoPage
	}
	state := cdpgate.Local[turn](current)
	state.mu.Lock()
	defer state.mu.Unlock()
	t := b.config.Camera.FrontTab()
	if t == nil || current.Context().Err() != nil {
		return ErrNoPage
	}
	if state.people == nil {
		state.people = map[*Browser]*person{}
	}
	p := state.people[b]
	if p == nil {
		p = &person{browser: b, peer: b.gate.NewPerson(current.Context()), fields: map[cdpgate.ElementRef]*typedField{}, tabs: map[*cdpgate.Tab]bool{}}
		state.people[b] = p
	}
	p.tabs[t] = true
	return p.do(ctx, t, in)
}

func (p *person) do(ctx context.Context, t *cdpgate.Tab, in liveinput.Input) error {
	mouse := wire.Object{"x": in.X, "y": in.Y, "modifiers": in.Modifiers, "button": "left", "clickCount": max(in.Clicks, 1)}
	switch in.Type {
	case "accept", "dismiss":
		return p.answerDialog(ctx, t, in)
	case "up":
		if p.pressed { // It follows its press, however long that is held.
			p.pressed, mouse["type"] = false, "mouseReleased"
			p.input(ctx, t, "Input.dispatchMouseEvent", mouse)
		}
		return nil
	case "move", "wheel":
		if mouse["type"], mouse["clickCount"] = "mouseMoved", 0; in.Type == "wheel" {
			mouse["type"], mouse["deltaX"], mouse["deltaY"] = "mouseWheel", in.DeltaX, in.DeltaY
		}
		if !p.pressed {
			mouse["button"] = "none"
		}
		if p.settled(ctx, t, 0) {
			p.input(ctx, t, "Input.dispatchMouseEvent", mouse)
		}
		return nil
	case "back":
		return p.goBack(ctx, t)
	case "reload":
		return p.reload(ctx, t)
	}
	if !p.settled(ctx, t, inputBacklog) {
		return ErrPageBusy
	}
	typingIn := p.typingIn
	if p.typingIn = nil; in.Type == "text" || in.Type == "key" && !liveinput.IsNamedKey(in.Key) {
		if p.typingIn = cmp.Or(typingIn, t); p.typingIn != t {
			return ErrTabChanged
		}
	}
	if in.Type != "down" {
		return p.typeKey(ctx, t, in)
	}
	if err := p.browser.record(t, "click", describe(ctx, t, cdpgate.Point{X: in.X, Y: in.Y})); err != nil {
		return err
	}
	p.pressed, mouse["type"] = true, "mousePressed"
	p.input(ctx, t, "Input.dispatchMouseEvent", mouse)
	return nil
}

// describe says what a click lands on, as far as the page tells in a moment.
// It leaves out the place, which would spell out a PIN on an on-screen keypad.
func describe(ctx context.Context, t *cdpgate.Tab, p cdpgate.Point) wire.Object {
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	detail := wire.Object{}
	at, _ := t.Page().UnderPointer(ctx, p)
	if at.Role != "" {
		detail["role"] = at.Role
	}
	if at.Element != 0 {
		if r, err := t.Read(ctx, at); err == nil && !liveinput.CouldBeKey(r.Control.Name) {
			detail["name"] = r.Control.Name
		}
	}
	return detail
}

func (b *Browser) record(t *cdpgate.Tab, method string, detail wire.Object) error {
	if d := b.config.Judge.PersonActs(liveinput.PersonAction{Method: method, Page: t.URL(), Detail: detail}); d.Verdict != policy.Allow {
		return errors.New(cdpgate.Explain(d))
	}
	return nil
}

func (p *person) input(ctx context.Context, t *cdpgate.Tab, method string, params wire.Object) {
	held := p.last != nil && !frames.IsClosed(p.last)
	if p.last = p.peer.Do(t, method, params); !held {
		p.settled(ctx, t, inputSettles)
	}
}

// settled waits for the page to take the last input, which it does not while it shows a dialog.
func (p *person) settled(ctx context.Context, t *cdpgate.Tab, within time.Duration) bool {
	const look = 20 * time.Millisecond
	for deadline := time.Now().Add(within); !frames.ShowsDialog(t); {
		if p.last == nil || frames.IsClosed(p.last) {
			p.last = nil
			return true
		}
		if !time.Now().Before(deadline) || ctx.Err() != nil {
			break
		}
		select {
		case <-p.last:
			p.last = nil
		case <-time.After(look):
		}
	}
	return false
}

func (p *person) answerDialog(ctx context.Context, t *cdpgate.Tab, in liveinput.Input) error {
	if !frames.ShowsDialog(t) {
		return nil
	}
	params := wire.Object{"accept": in.Type == "accept"}
	if in.Text != "" {
		if err := p.browser.admitTyping(ctx, t); err != nil {
			return err
		}
		params["promptText"] = in.Text
		p.browser.config.Judge.PersonTypes(ctx, pagestate.Typing{Tab: t, Field: pagestate.TypedField{Label: "a prompt", Secret: true}, Text: in.Text})
	}
	if err := p.browser.record(t, in.Type, wire.Object{}); err != nil {
		return err
	}
	select {
	case <-p.peer.Do(t, "Page.handleJavaScriptDialog", params):
	case <-time.After(inputSettles):
	}
	return nil
}

// reload waits for no earlier input, since it is the way out of a page that is stuck. Nor does goBack.
func (p *person) reload(ctx context.Context, t *cdpgate.Tab) error {
	if err := p.browser.record(t, "reload", wire.Object{}); err != nil {
		return err
	}
	if err := p.browser.loadAfresh(ctx, t); err != nil {
		return fmt.Errorf("reload the page: %w", err)
	}
	return nil
}

func (p *person) goBack(ctx context.Context, t *cdpgate.Tab) error {
	var history struct {
		Current int `json:"currentIndex"`
		Entries []struct {
			ID  int    `json:"id"`
			URL string `json:"url"`
		} `json:"entries"`
	}
	ctx, cancel := context.WithTimeout(ctx, inputBacklog)
	defer cancel()
	if err := t.Page().Call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return fmt.Errorf("read the tab's history: %w", err)
	}
	// There is no way forward again from a blank page.
	if history.Current < 1 || history.Current > len(history.Entries) || !cdpgate.IsWeb(history.Entries[history.Current-1].URL) {
		return nil
	}
	if err := p.browser.record(t, "back", wire.Object{}); err != nil {
		return err
	}
	p.browser.endActs(t)
	p.peer.Do(t, "Page.navigateToHistoryEntry", wire.Object{"entryId": history.Entries[history.Current-1].ID})
	return nil
}
