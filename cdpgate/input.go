package cdpgate

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// inOrder runs an input command after all earlier input to its tab. One that cannot
// wait for a person runs at once if nothing is ahead of it.
func (cmd *command) inOrder(mayWait bool, job func(*tab)) {
	g := cmd.client.gate
	t := g.tabOf(cmd.session)
	switch {
	case g.config.Commits == nil || cmd.session.target == nil: // Chromium takes no input on such a session.
		cmd.forward()
	case t == nil:
		cmd.fail(targetClosed)
	case !mayWait && t.input.Idle():
		job(t)
	default:
		cmd.queue(&t.input, func() { job(t) })
	}
}

func passInput(cmd *command) { cmd.inOrder(false, func(*tab) { cmd.forward() }) }

// actInput is for input that is no press, and may still make the page write.
func actInput(cmd *command) { cmd.inOrder(false, func(t *tab) { t.forwardInput(cmd) }) }

func (t *tab) forwardInput(cmd *command) {
	t.begin(cmd.client, &pagestate.Act{})
	t.forwardAct(cmd, nil)
}

type mouseParams struct {
	point
	Type   string `json:"type"`
	Button string `json:"button"`
	Clicks int    `json:"clickCount"`
}

// dispatchMouseEvent also serves Input.emulateTouchFromMouseEvent.
func dispatchMouseEvent(cmd *command, p mouseParams) {
	activates := p.Button == "left" || p.Button == "middle"
	if p.Type == "mousePressed" && (!activates || cmd.client.gate.config.Commits == nil) { // Any other is noted with its control.
		cmd.noteInput(map[string]any{"x": p.X, "y": p.Y})
	}
	switch {
	case p.Type == "mousePressed" && activates:
		cmd.inOrder(true, func(t *tab) { t.pointer = t.down(cmd, gesture{at: p.point, mouse: true, repeat: p.Clicks > 1}) })
	case p.Type == "mouseReleased" && activates:
		cancel := wire.Object{"type": p.Type, "button": p.Button, "x": -1, "y": -1, "clickCount": 0}
		cmd.inOrder(true, func(t *tab) { t.up(cmd, &p.point, cancel) })
	default:
		passInput(cmd)
	}
}

func dispatchTouchEvent(cmd *command, p struct {
	Type   string  `json:"type"`
	Points []point `json:"touchPoints"`
},
) {
	cmd.inOrder(true, func(t *tab) {
		switch s := t.pointer; {
		case p.Type == "touchStart" && len(p.Points) > 0:
			t.pointer = t.down(cmd, gesture{at: p.Points[0]})
		case p.Type == "touchEnd":
			t.up(cmd, nil, wire.Object{"type": "touchCancel", "touchPoints": []point{}})
		case s != nil && !s.delivered():
			s.withhold(cmd)
		default:
			cmd.forward()
		}
	})
}

// synthesizeTapGesture is a press and its release in one, so only the page's guard checks it again.
func synthesizeTapGesture(cmd *command, p point) {
	cmd.inOrder(true, func(t *tab) { t.down(cmd, gesture{at: p, tap: true}) })
}

type keyParams struct {
	Native int    `json:"nativeVirtualKeyCode"`
	Type   string `json:"type"`
	Key    string `json:"key"`
	Code   string `json:"code"`
	Text   string `json:"text"`
	Number int    `json:"windowsVirtualKeyCode"`
	Repeat bool   `json:"autoRepeat"`

	Modifiers int      `json:"modifiers"`
	Commands  []string `json:"commands"`
}

const (
	altKey      = 1
	controlKeys = 2 | 4 // Ctrl and Meta
	shiftKey    = 8
	insertKey   = 45
)

// types is true for a key that puts a character, or the clipboard, into the page.
func (p keyParams) types() bool {
	pastes := slices.ContainsFunc(p.Commands, func(c string) bool { return strings.HasPrefix(strings.ToLower(c), "paste") }) ||
		p.Number == 'V' && p.Modifiers&controlKeys != 0 || p.Number == insertKey && p.Modifiers&shiftKey != 0
	character := utf8.RuneCountInString(p.Key) == 1 && (p.Modifiers&controlKeys == 0 || strings.EqualFold(p.Key, "v"))
	return p.Type != "keyUp" && (pastes || character || strings.ContainsFunc(p.Text, unicode.IsGraphic))
}

// activatingKey is "Enter" or " " if any part of the event could be taken for that key.
func (p keyParams) activatingKey() string {
	switch {
	case p.Key == "Enter" || strings.HasSuffix(p.Code, "Enter") || p.Number == '\r' || strings.ContainsAny(p.Text, "\r\n"):
		return "Enter"
	case cmp.Or(p.Text, p.Key) == " " || p.Code == "Space" || p.Number == ' ':
		return " "
	}
	return ""
}

func dispatchKeyEvent(cmd *command, p keyParams) {
	// With a native code, a key that the page leaves alone goes on to the browser's own shortcuts, and F12 opens DevTools.
	if p.Native != 0 && !cmd.edit(wire.Object{"nativeVirtualKeyCode": nil}) {
		return
	}
	if p.Key == "Tab" || p.Number == '\t' {
		cmd.client.spending.leaveField()
	}
	key := p.activatingKey()
	if key == "" {
		// An access key or an arrow may activate a control, and the browser may answer before the guard's report arrives.
		cmd.lingers = p.Type != "keyUp" && (p.Modifiers&altKey != 0 || p.Text == "")
		if p.types() && !cmd.client.person {
			typeInput(cmd, cmp.Or(p.Text, p.Key), p.Text)
		} else {
			actInput(cmd)
		}
		return
	}
	cmd.inOrder(true, func(t *tab) {
		s := t.keys[key]
		switch {
		case p.Type == "keyDown" || p.Type == "rawKeyDown":
			t.keys[key] = t.down(cmd, gesture{key: key, repeat: p.Repeat})
		case s == nil && p.Type == "char":
			t.down(cmd, gesture{key: key})
		case s != nil && !s.delivered():
			s.withhold(cmd)
		default:
			t.forwardStroke(cmd, s, nil)
		}
		if p.Text == " " && !cmd.client.person {
			t.gate.config.Pages.Typing(t, p.Text, true)
		}
		if p.Type == "keyUp" {
			delete(t.keys, key)
		}
	})
}

func insertText(cmd *command, p struct {
	Text string `json:"text"`
},
) {
	if cmd.client.person { // Their text meets neither the budget nor the breaker.
		actInput(cmd)
		return
	}
	cmd.noteInput(map[string]any{"characters": utf8.RuneCountInString(p.Text)})
	typeInput(cmd, p.Text, p.Text)
}

func (cmd *command) noteInput(detail map[string]any) {
	if cmd.client.person {
		return // It has a line of its own.
	}
	attempt := cmd.attempt("")
	attempt.Detail = detail
	cmd.client.gate.config.Arbiter.Note(attempt, "")
}
