package arbiter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sallyport/audit/redact"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// maxUnfolded is how many of a write's other values stay in view beside those that were typed or pick its function.
const maxUnfolded = 8

// describeWrite leads with what was pressed, and goes on to what will be sent.
func (a *Arbiter) describeWrite(w *write, from *pagestate.Mention) approval.Question {
	q := approval.Question{
		Kind: approval.KindRequest, Site: w.URL.Host, Rule: w.judged.Rule, Fields: []approval.Field{},
		Page: a.address(cmp.Or(w.Header.Get("Referer"), w.Header.Get("Origin"))),
	}
	if from.Tab != nil {
		q.Page, q.Supplied = a.address(from.Tab.URL()), from.Tab.Supplied()
	}
	a.addWrite(&q, w, from)
	q.Request, q.Summary = &q.Held[0], "Send "+a.sent(w)
	if from.Act == nil || from.Act.Pressed == nil {
		return q
	}
	read := from.Act.Pressed
	q.Control = &approval.Control{Role: read.Control.Role, Name: a.shown(read.Control.Name), Context: a.shown(read.Control.Context)}
	q.Title, q.Supplied = a.shown(read.Title), q.Supplied || read.Supplied
	if signsIn(from) {
		q.Kind = approval.KindSignIn
	}
	if dialog := from.Act.Dialog; dialog != "" {
		q.Warnings = append(q.Warnings, "The agent answered OK to: "+a.shown(dialog))
	}
	q.Warnings = append(q.Warnings, a.problems(*read)...)
	if name := plaintext.Line(q.Control.Name, mask.MaxName); name != "" {
		q.Summary = fmt.Sprintf("After %q: send %s", name, a.sent(w))
	}
	return q
}

// sent names a write in a few words.
func (a *Arbiter) sent(w *write) string {
	text := w.Method + " "
	if w.Method == payload.Message {
		text = "a WebSocket message to "
	}
	text += plaintext.Line(a.config.Passwords.Endpoint(w.URL), mask.MaxName)
	if picks := w.RuleOperations[0].Picks(); picks != "" && !w.Opaque() {
		text += " (" + plaintext.Line(a.shown(picks), mask.MaxName) + ")"
	}
	return text
}

// addWrite puts a write into a question. Each after the first has a heading among the fields, so that whatever shows fields shows them all.
func (a *Arbiter) addWrite(q *approval.Question, w *write, from *pagestate.Mention) {
	q.Held = append(q.Held, approval.Request{Method: w.Method, URL: a.config.Passwords.Endpoint(w.URL)})
	if n := len(q.Held); n > 1 {
		q.Summary = strings.TrimSuffix(q.Summary, andMore(n-2)) + andMore(n-1)
		q.Fields = append(q.Fields, approval.Field{Label: fmt.Sprint("Write ", n), Value: a.sent(w), Heads: true})
	}
	var shown []dom.Field
	if from.Act != nil && from.Act.Pressed != nil {
		shown = from.Act.Pressed.Fields
	}
	q.Fields, q.Attachments = append(q.Fields, a.writeFields(w, shown)...), append(q.Attachments, w.Attachments...)
	if w.Partial {
		q.Warnings = append(q.Warnings, "Not all of this request could be decoded. Its body has the SHA-256 "+w.Digest+".")
	}
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", and %d more", n)
}

// writeFields lists the typed values first, then the others that the page shows, under the labels that it gave them.
func (a *Arbiter) writeFields(w *write, shown []dom.Field) []approval.Field {
	onPage := map[string]dom.Field{}
	for _, f := range shown {
		onPage[f.Name] = f
	}
	var typed, visible, rest []approval.Field
	for i, entry := range w.Fields {
		known := onPage[dom.PageName(entry.Name)]
		field := a.field(entry, known.Secret)
		field.JSON = a.jsonPlace(w, i)
		if field.Label = cmp.Or(a.shown(known.Label), field.Label); field.Typed && !w.Describes(entry) {
			typed = append(typed, field)
			continue
		}
		if field.Typed = false; known.Type != "" && known.Type != "hidden" && entry.Value != "" {
			visible = append(visible, field)
			continue
		}
		picks := strings.HasPrefix(entry.Name, payload.HeaderPrefix) || w.RuleOperations[0].Fields[entry.Name] != nil
		field.Folded = len(rest) >= maxUnfolded && !picks
		rest = append(rest, field)
	}
	if w.Text != "" {
		typed = append(typed, a.field(dom.Entry{Name: "(text in the body)", Value: w.Text}, false))
	}
	for _, header := range w.Headers {
		field := a.field(dom.Entry{Name: payload.HeaderPrefix + header.Name, Value: redact.Header(header.Name, header.Value)}, false)
		field.Typed, field.Folded = false, true
		rest = append(rest, field)
	}
	return slices.Concat(typed, visible, rest)
}

func (a *Arbiter) jsonPlace(w *write, field int) *approval.JSONPlace {
	path, kind := w.JSONPlace(field)
	if name := w.Fields[field].Name; kind == "" || a.shown(name) != name { // A password may lie across several keys.
		return nil
	}
	return &approval.JSONPlace{Path: path, Type: kind, Order: field}
}

func pictureOf(from *pagestate.Mention, w *write) func(context.Context) []byte {
	switch {
	case from.Tab == nil:
		return nil
	case from.Act != nil && from.Act.Picture != nil && !policy.Navigates(w.Header): // A tab that is leaving its page finds no control.
		return from.Act.Picture
	}
	return from.Tab.Picture
}
