package cdptest

import (
	"cmp"
	"fmt"
	"testing"
)

// Mouse returns the parameters of an event of the left button.
func Mouse(kind string, x, y float64) Params {
	return Params{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
}

// Click presses and releases the left button, and returns the first error.
func (s *Session) Click(x, y float64) error {
	_, down := s.Call("Input.dispatchMouseEvent", Mouse("mousePressed", x, y))
	_, up := s.Call("Input.dispatchMouseEvent", Mouse("mouseReleased", x, y))
	return cmp.Or(down, up)
}

// StartClick is Click for one that may be held. Its result comes on the channel.
func (s *Session) StartClick(x, y float64) <-chan error {
	done := make(chan error, 1)
	go func() { done <- s.Click(x, y) }()
	return done
}

// Middle returns where in the viewport an element is.
func (s *Session) Middle(t testing.TB, selector string) (x, y float64) {
	t.Helper()
	at := s.Eval(t, fmt.Sprintf(`(r => [r.x + r.width/2, r.y + r.height/2])(document.querySelector(%q).getBoundingClientRect())`, selector)).([]any)
	return at[0].(float64), at[1].(float64)
}

// AwaitPaint waits until the page is drawn. Before that, Chromium drops input, even after the load event.
func (s *Session) AwaitPaint(t testing.TB) {
	t.Helper()
	s.Eval(t, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
}
