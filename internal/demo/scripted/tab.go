package scripted

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/wire"
)

const (
	pageTimeout  = time.Minute // for a page to show what is waited for
	pollInterval = 50 * time.Millisecond
	maxMessage   = 1 << 20
)

type params = map[string]any

// tab drives one page, a command at a time. After an error it does nothing more, so that a script reads as a list of steps.
type tab struct {
	ctx     context.Context
	client  *cdpclient.Client
	session string
	err     error
}

func openTab(ctx context.Context, url string) (*tab, error) {
	conn, err := cdpclient.Dial(ctx, url, maxMessage)
	if err != nil {
		return nil, errors.New("cannot connect to $SALLYPORT_CDP_URL")
	}
	t := &tab{ctx: ctx, client: cdpclient.New(conn)}
	go t.client.Run(nil)
	var made struct{ TargetID, SessionID string }
	t.call("Target.createTarget", params{"url": "about:blank"}, &made)
	t.call("Target.attachToTarget", params{"targetId": made.TargetID, "flatten": true}, &made)
	t.session = made.SessionID
	return t, nil
}

// call has no timeout of its own: a held press takes as long as the person does.
func (t *tab) call(method string, p params, result any) {
	if t.err == nil {
		t.err = t.client.Call(t.ctx, t.session, method, p, result)
	}
}

// evaluate stores the expression's value in value, unless that is nil.
func (t *tab) evaluate(expression string, value any) {
	var answer struct {
		Result           struct{ Value any }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	answer.Result.Value = value
	t.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true}, &answer)
	if answer.ExceptionDetails != nil {
		t.err = errors.New(answer.ExceptionDetails.Exception.Description)
	}
}

func (t *tab) waitUntil(condition string) {
	for deadline := time.Now().Add(pageTimeout); t.err == nil; time.Sleep(pollInterval) {
		var met bool
		t.evaluate("Boolean("+condition+")", &met)
		if met {
			return
		}
		if errors.As(t.err, new(*wire.Error)) {
			t.err = nil // A navigation took the page away under the script.
		}
		if t.err == nil && time.Now().After(deadline) {
			t.err = fmt.Errorf("waited %s for %s", pageTimeout, condition)
		}
	}
}

func (t *tab) waitForText(text string) {
	t.waitUntil(fmt.Sprintf("document.body?.innerText.includes(%q)", text))
}

func (t *tab) visit(url string) {
	t.call("Page.navigate", params{"url": url}, nil)
	t.waitUntil(fmt.Sprintf("location.href === %q && document.readyState === 'complete'", url))
}

func (t *tab) heading() (text string) {
	t.evaluate("document.querySelector('h1').innerText", &text)
	return text
}

func (t *tab) typeInto(selector, text string) {
	t.evaluate(fmt.Sprintf("document.querySelector(%q).focus()", selector), nil)
	t.call("Input.insertText", params{"text": text}, nil)
}

// choose sets a control that takes no typing.
func (t *tab) choose(selector, value string) {
	t.evaluate(fmt.Sprintf("{ const e = document.querySelector(%q); e.value = %q; e.dispatchEvent(new Event('input', {bubbles: true})) }", selector, value), nil)
}

func (t *tab) attach(selector, file string) {
	var input struct{ Result struct{ ObjectID string } }
	t.call("Runtime.evaluate", params{"expression": fmt.Sprintf("document.querySelector(%q)", selector)}, &input)
	t.call("DOM.setFileInputFiles", params{"objectId": input.Result.ObjectID, "files": []string{file}}, nil)
}

func (t *tab) click(selector string) {
	var at struct{ X, Y float64 }
	t.evaluate(fmt.Sprintf(`{ const e = document.querySelector(%q); e.scrollIntoView({block: 'center'});
		const r = e.getBoundingClientRect(); ({x: r.x + r.width / 2, y: r.y + r.height / 2}) }`, selector), &at)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		t.call("Input.dispatchMouseEvent", params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
	}
}
