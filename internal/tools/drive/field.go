package drive

import (
	"context"
	"fmt"

	"sallyport/internal/text/plaintext"
)

type finder = func(context.Context) (element, error)

// Type replaces what a field holds, and then presses Enter if asked to.
func (b *Browser) Type(ctx context.Context, ref, text string, enter bool) error {
	return b.act(ctx, fmt.Sprint("type ", b.identity(ref), enter, text), func(ctx context.Context) error {
		return b.fill(ctx, func(ctx context.Context) (element, error) { return b.resolve(ctx, ref) }, text, enter)
	})
}

func (b *Browser) fill(ctx context.Context, find finder, text string, enter bool) error {
	var e element
	var field struct {
		Problem string
		Picked  bool // a date, a colour or the like, whose keys depend on the locale
	}
	focus := func(ctx context.Context, step string) error {
		if err := e.run(ctx, &field, step, text); err != nil || field.Problem == "" {
			return err
		}
		return fmt.Errorf("%s %s", e, plaintext.Line(field.Problem, maxMessage))
	}
	err := b.heldAfter(ctx, func(ctx context.Context) (err error) {
		if e, _, err = b.reach(ctx, find, false); err != nil {
			return err
		}
		return focus(ctx, "selectAll")
	}, func(ctx context.Context) error {
		switch {
		case field.Picked:
			return e.change(ctx, "value", text)
		case text == "":
			return b.send(ctx, keystroke("Delete")...)
		}
		return b.send(ctx, Gesture{Kind: "text", Text: text})
	})
	if err != nil || !enter {
		return err
	}
	waited := false
	return b.heldAfter(ctx, func(ctx context.Context) error {
		if waited { // The focus may have moved meanwhile.
			return focus(ctx, "takeFocus")
		}
		waited = true
		return nil
	}, func(ctx context.Context) error { return b.send(ctx, keystroke("Enter")...) })
}

// change sets a control whose picker is the browser's own, which input does not reach.
func (e element) change(ctx context.Context, property string, value any) error {
	return runScript(ctx, changeScript, e.Frame, e.Backend, nil, property, value)
}

// changeScript is apart from page.js because the gate takes a script that names an action for one,
// and would ask about what the page writes by itself after every look at it.
const changeScript = `function (property, value) {
  this.focus();
  this[property] = value;
  this.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  this.dispatchEvent(new Event("change", { bubbles: true }));
}`
