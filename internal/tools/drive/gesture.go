package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// Gesture is one piece of input. X and Y are pixels of the viewport.
type Gesture struct {
	Kind                 string // move, down, up, wheel, keydown, keyup, text, back, forward or reload
	X, Y, DeltaX, DeltaY float64
	Button               string // left if empty; for a move, the button that is held, if any
	Clicks               int    // 1 if zero; 2 for the second half of a double click
	Modifiers            int    // Alt 1, Ctrl 2, Meta 4, Shift 8
	Key                  string // as in KeyboardEvent.key
	Text                 string
}

var (
	mouseEvents = map[string]string{"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased", "wheel": "mouseWheel"}
	buttonBits  = map[string]int{"left": 1, "right": 2, "middle": 4, "back": 8, "forward": 16}
	// silentKeys are those beyond what a person's take-over sends, by their Windows codes.
	silentKeys = map[string]int{"Shift": 16, "Control": 17, "Alt": 18, "Insert": 45, "Meta": 91, "ContextMenu": 93}
)

// Perform sends gestures in order, and waits for the page. If one is not valid, none is sent.
func (b *Browser) Perform(ctx context.Context, gestures []Gesture) error {
	for _, g := range gestures {
		if _, _, err := g.command(); err != nil {
			return err
		}
	}
	return b.act(ctx, fmt.Sprint("perform ", gestures), func(ctx context.Context) error {
		for rest := gestures; len(rest) > 0; {
			unit := firstPressRelease(rest)
			rest = rest[len(unit):]
			if err := b.held(ctx, func(ctx context.Context) error { return b.send(ctx, unit...) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// firstPressRelease is the first gesture or, if that is a press, all up to its release: the gate decides them as one.
func firstPressRelease(gestures []Gesture) []Gesture {
	first := gestures[0]
	release := map[string]string{"down": "up", "keydown": "keyup"}[first.Kind]
	if release != "" && silentKeys[first.Key] == 0 {
		for i, g := range gestures {
			if g.Kind == release && g.Key == first.Key {
				return gestures[:i+1]
			}
		}
	}
	return gestures[:1]
}

func keystroke(key string) []Gesture {
	return []Gesture{{Kind: "keydown", Key: key}, {Kind: "keyup", Key: key}}
}

func (b *Browser) send(ctx context.Context, gestures ...Gesture) error {
	t, err := b.front(ctx)
	if err != nil {
		return err
	}
	button := ""
	for i, g := range gestures {
		switch g.Kind {
		case "down":
			button = cmp.Or(g.Button, "left")
		case "up":
			button = ""
		case "move":
			g.Button = cmp.Or(g.Button, button)
		}
		method, params, err := g.command()
		if err == nil && method == "" {
			err = b.navigateHistory(ctx, g.Kind)
		} else if err == nil {
			err = t.page.Call(ctx, method, params, nil)
		}
		if i > 0 && b.dropIfClosed(t, err) { // The press closed its popup before the release was answered.
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// command has no method for a gesture that is no input.
func (g Gesture) command() (method string, params object, err error) {
	switch g.Kind {
	case "move", "down", "up", "wheel":
		params, err = g.mouseEvent()
		return "Input.dispatchMouseEvent", params, err
	case "keydown", "keyup":
		params, err = g.keyEvent()
		return "Input.dispatchKeyEvent", params, err
	case "text":
		return "Input.insertText", object{"text": g.Text}, nil
	case "back", "forward", "reload":
		return "", nil, nil
	}
	return "", nil, unsupported("gesture", g.Kind)
}

func unsupported(what, name string) error {
	return refuse(policy.ReasonUnsupportedAction, "This browser has no %s %q. Nothing was done.", what, plaintext.Line(name, maxName))
}

func (g Gesture) mouseEvent() (object, error) {
	if inside := g.X >= 0 && g.X < Width && g.Y >= 0 && g.Y < Height; !inside {
		return nil, refuse(policy.ReasonUnsupportedAction, "(%g, %g) is outside the viewport of %d by %d. Scroll first.", g.X, g.Y, Width, Height)
	}
	button := cmp.Or(g.Button, "left")
	if buttonBits[button] == 0 {
		return nil, unsupported("mouse button", button)
	}
	event := object{"type": mouseEvents[g.Kind], "x": g.X, "y": g.Y, "modifiers": g.Modifiers}
	switch {
	case g.Kind == "wheel":
		event["deltaX"], event["deltaY"] = g.DeltaX, g.DeltaY
	case g.Kind != "move":
		event["button"], event["clickCount"] = button, max(g.Clicks, 1)
	case g.Button != "":
		event["button"], event["buttons"] = button, buttonBits[button]
	}
	return event, nil
}

func (g Gesture) keyEvent() (object, error) {
	const alt = 1
	event, text, known := liveinput.Input{Key: g.Key, Modifiers: g.Modifiers}.KeyEvent()
	if !known || g.Key == "" {
		code := silentKeys[g.Key]
		if n, err := strconv.Atoi(strings.TrimPrefix(g.Key, "F")); err == nil && g.Key[0] == 'F' && n >= 1 && n <= 12 {
			code = 111 + n
		}
		if code == 0 {
			return nil, unsupported("key", g.Key)
		}
		event = object{"type": "rawKeyDown", "key": g.Key, "modifiers": g.Modifiers, "windowsVirtualKeyCode": code}
	}
	if text != "" && g.Modifiers&alt != 0 { // From an agent, Alt is a shortcut and never AltGr.
		event["type"], event["modifiers"] = "rawKeyDown", g.Modifiers
		delete(event, "text")
	}
	if g.Kind == "keyup" {
		event["type"] = "keyUp"
		delete(event, "text")
	}
	return event, nil
}

func (b *Browser) navigateHistory(ctx context.Context, kind string) error {
	t, err := b.unpaused(ctx)
	if err != nil {
		return err
	}
	if kind == "reload" {
		return t.page.Call(ctx, "Page.reload", nil, nil)
	}
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	if err := t.page.Call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	to := history.CurrentIndex + 1
	if kind == "back" {
		to = history.CurrentIndex - 1
	}
	if to < 0 || to >= len(history.Entries) {
		return errors.New("there is no page to go " + kind + " to")
	}
	return t.page.Call(ctx, "Page.navigateToHistoryEntry", object{"entryId": history.Entries[to].ID}, nil)
}
