package journal

import (
	"fmt"
	"regexp"
	"slices"

	"sallyport/audit/redact"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
)

const (
	maxUnaskedFields = 40      //limit:recorded-fields
	maxUnaskedText   = 200     // runes of a name or a value //limit:recorded-text
	maxUnaskedBytes  = 4 << 10 // of them all, which leaves the line room for the rest
)

var (
	encodedRun = regexp.MustCompile(fmt.Sprintf(`[A-Za-z0-9+/_%%=-]{%d,}`, mask.MinDerived))
	plainWords = regexp.MustCompile(`^[_/-]*(?:(?:[A-Z]?[a-z]+|[A-Z]+|\d+|\d\dT\d\d)(?:[_/-]+|$))+$`) // or a date, or a reference
)

// noteUnasked adds to a line the fields of a write that no question shows, masked as a question's are.
func (j *Journal) noteUnasked(detail map[string]any, r *arbiter.Request) {
	var recorded []any
	room := maxUnaskedBytes
	add := func(label, value string) {
		// Masked first and cut after, so that no cut leaves half a secret unrecognised.
		label, value = plaintext.Line(redact.Text(label), maxUnaskedText), plaintext.Line(redact.Text(value), maxUnaskedText)
		recorded, room = append(recorded, map[string]any{"label": label, "value": value}), room-len(label)-len(value)
		detail["fields"] = recorded
	}
	content := unaskedContent(r)
	if content == nil {
		add(payload.WholeBody, "(not read: it is large, streamed or compressed, or holds a stored sign-in)")
		return
	}
	entries := slices.Clip(content.Fields)
	for _, file := range content.Attachments {
		entries = append(entries, dom.Entry{Name: file.Field, Value: fmt.Sprintf("%s, %d bytes", file.Name, file.Size)})
	}
	for i, entry := range entries {
		if i == maxUnaskedFields || room <= 0 {
			add("…", fmt.Sprintf("(%d more are not kept)", len(entries)-i))
			break
		}
		f := j.config.Passwords.Field(entry, false)
		f.Typed = j.config.Typing.Holds(entry.Value)
		f = j.typed.fields([]approval.Field{f})[0]
		value := j.recordedValue(f)
		if entry.Name == payload.WholeBody { // It has no names to tell a secret by.
			value = fmt.Sprintf("(%d bytes that are not fields)", len(entry.Value))
		} else if j.config.Passwords.Known() && !j.config.Typing.Is(entry.Value) {
			value = withoutEncoded(value)
		}
		add(f.Label, value)
	}
	if content.Partial {
		add(payload.WholeBody, "(not all of it could be decoded)")
	}
}

// unaskedContent never waits for a body: a write that a rule allows streams as it does in a plain browser.
func unaskedContent(r *arbiter.Request) *payload.Payload {
	switch {
	case r.HasSecret:
		return nil
	case r.Decoded != nil:
		return r.Decoded.Payload
	case r.Content != nil:
		return r.Content
	case !r.BodyAtHand() || r.Header.Get("Content-Encoding") != "":
		return nil
	}
	body, err := r.Spool()
	if err != nil {
		return nil
	}
	return new(payload.Decode(r.Head(), body))
}

// withoutEncoded hides what could be a password's hash or its base64, which a page may send under any name.
func withoutEncoded(value string) string {
	return encodedRun.ReplaceAllStringFunc(value, func(run string) string {
		if plainWords.MatchString(run) {
			return run
		}
		return "REDACTED"
	})
}
