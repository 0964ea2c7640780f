// Package outline turns a page into a short text for a model, with a reference for each control.
// It reads through CDP, runs no script in the page, and knows nothing of the gates.
//
// Visibility is judged from styles and boxes, not from pixels, so text that another box covers or a mask hides stays in. A
// control that appears on hover is missing until then, and a code in a field that nothing marks as secret is shown.
package outline

import (
	"context"
	"slices"
)

// Session sends CDP commands to one target.
type Session interface {
	Call(ctx context.Context, method string, params, result any) error
}

// Frame is a frame of the page. Frames of one process share a Session.
type Frame struct {
	ID, Parent, URL string
	Session         Session
}

// Element is a control that an outline shows.
type Element struct {
	Ref     string // such as e3, shown as [e3]
	Frame   Frame
	Backend int64 // the CDP backend node id, in Frame's session; for a hidden checkbox, that of its label
	Locator Locator
	// Value is a field's text, a select's chosen options, or "checked", "unchecked" or "mixed".
	// A field's text is as the page holds it: pass it to Sanitize before it is shown.
	Value string
	// Secret marks a password or code field, whose Value is never given.
	Secret, Disabled bool
	Markup           Markup

	notes []string // as they are shown
}

// Markup holds the attributes that declare a node's role.
type Markup struct{ Role, Type string }

// Outline is one reading of a page. It does not change.
type Outline struct {
	pages    []string
	elements []Element
}

// Pages returns the number of pages, which is at least 1.
func (o *Outline) Pages() int { return len(o.pages) }

// Page returns page n, counted from 1, or "" if there is none.
func (o *Outline) Page(n int) string {
	if n < 1 || n > len(o.pages) {
		return ""
	}
	return o.pages[n-1]
}

// Elements returns the controls of all pages, in reading order.
// Their references are consecutive, so the next reading starts at firstRef plus their number.
func (o *Outline) Elements() []Element { return slices.Clone(o.elements) }

// Element returns the control with this reference.
func (o *Outline) Element(ref string) (Element, bool) {
	i := slices.IndexFunc(o.elements, func(e Element) bool { return e.Ref == ref })
	if i < 0 {
		return Element{}, false
	}
	return o.elements[i], true
}
