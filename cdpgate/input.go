package cdpgate

import (
	"cmp"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// InLane adds a filter that runs in the input's turn, just before the gate handles it. It must call next at once or never.
// mayWait says that it may take a while to make up its mind.
func (cmd *Command) InLane(mayWait bool, filter func(t *Tab, next func())) {
	cmd.inLane.Add(filter)
	cmd.waits = cmd.waits || mayWait
}

// inOrder runs an input command after all earlier input to its tab. One that cannot
// wait for a person runs at once if nothing is ahead of it.
func (cmd *Command) inOrder(mayWait bool, job func(*Tab)) {
	t := cmd.Tab()
	run := func() { cmd.inLane.run(t, func() { job(t) }) }
	switch {
	case cmd.session.target == nil: // Chromium takes no input on such a session.
		cmd.forward()
	case t == nil:
		cmd.Fail(targetClosed)
	case !mayWait && !cmd.waits && t.input.Idle():
		run()
	default:
		cmd.Queue(&t.input, run)
	}
}

func passInput(cmd *Command) { cmd.inOrder(false, func(*Tab) { cmd.forward() }) }

// actInput is for input that is no press, and may still make the page write.
func actInput(cmd *Command) { cmd.inOrder(false, func(t *Tab) { t.forwardInput(cmd) }) }

func (t *Tab) forwardInput(cmd *Command) {
	t.begin(cmd.peer, &pagestate.Act{}, ElementRef{})
	t.forwardAct(cmd, nil)
}

// MouseEvent is the parameters of Input.dispatchMouseEvent and Input.emulateTouchFromMouseEvent.
type MouseEvent struct {
	Point
	Type   string `json:"type"`
	Button string `json:"button"`
	Clicks int    `json:"clickCount"`
}

// Activates is true for a button that can activate a control.
func (e MouseEvent) Activates() bool { return e.Button == "left" || e.Button == "middle" }

func dispatchMouseEvent(cmd *Command, e MouseEvent) {
	switch {
	case e.Type == "mousePressed" && e.Activates():
		cmd.inOrder(true, func(t *Tab) { t.pointer = t.down(cmd, Gesture{At: e.Point, Mouse: true, Repeat: e.Clicks > 1}) })
	case e.Type == "mouseReleased" && e.Activates():
		cancel := wire.Object{"type": e.Type, "button": e.Button, "x": -1, "y": -1, "clickCount": 0}
		cmd.inOrder(true, func(t *Tab) { t.up(cmd, &e.Point, cancel) })
	default:
		passInput(cmd)
	}
}

func dispatchTouchEvent(cmd *Command, e struct {
	Type   string  `json:"type"`
	Points []Point `json:"touchPoints"`
},
) {
	cmd.inOrder(true, func(t *Tab) {
		switch p := t.pointer; {
		case e.Type == "touchStart" && len(e.Points) > 0:
			t.pointer = t.down(cmd, Gesture{At: e.Points[0]})
		case e.Type == "touchEnd":
			t.up(cmd, nil, wire.Object{"type": "touchCancel", "touchPoints": []Point{}})
		case p != nil && !p.delivered():
			p.withhold(cmd)
		default:
			cmd.forward()
		}
	})
}

// synthesizeTapGesture is a press and its release in one, so only the page's guard checks it again.
func synthesizeTapGesture(cmd *Command, at Point) {
	cmd.inOrder(true, func(t *Tab) { t.down(cmd, Gesture{At: at, Tap: true}) })
}

// KeyEvent is the parameters of Input.dispatchKeyEvent.
type KeyEvent struct {
	Native    int    `json:"nativeVirtualKeyCode"`
	Type      string `json:"type"`
	Key       string `json:"key"`
	Code      string `json:"code"`
	Text      string `json:"text"`
	Number    int    `json:"windowsVirtualKeyCode"`
	Repeat    bool   `json:"autoRepeat"`
	Modifiers int    `json:"modifiers"`
}

// Alt is true if the Alt key is down.
func (e KeyEvent) Alt() bool { return e.Modifiers&1 != 0 }

// ActivatingKey is "Enter" or " " if any part of the event could be taken for that key.
func (e KeyEvent) ActivatingKey() string {
	switch {
	case e.Key == "Enter" || strings.HasSuffix(e.Code, "Enter") || e.Number == '\r' || strings.ContainsAny(e.Text, "\r\n"):
		return "Enter"
	case cmp.Or(e.Text, e.Key) == " " || e.Code == "Space" || e.Number == ' ':
		return " "
	}
	return ""
}

func dispatchKeyEvent(cmd *Command, e KeyEvent) {
	// With a native code, a key that the page leaves alone goes on to the browser's own shortcuts, and F12 opens DevTools.
	if e.Native != 0 && !cmd.edit(wire.Object{"nativeVirtualKeyCode": nil}) {
		return
	}
	key := e.ActivatingKey()
	cmd.types = key != "Enter" && (e.Type == "keyUp" || e.Text >= " " && e.Text == e.Key && !e.Alt())
	if key == "" {
		actInput(cmd)
		return
	}
	cmd.inOrder(true, func(t *Tab) {
		switch p := t.keys[key]; {
		case e.Type == "keyDown" || e.Type == "rawKeyDown":
			t.keys[key] = t.down(cmd, Gesture{Key: key, Repeat: e.Repeat})
		case p == nil && e.Type == "char":
			t.down(cmd, Gesture{Key: key})
		case p == nil:
			t.forwardAct(cmd, nil)
		case !p.delivered():
			p.withhold(cmd)
		default:
			p.deliver(cmd, nil)
		}
		if e.Type == "keyUp" {
			delete(t.keys, key)
		}
	})
}
