package payload

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
)

// maxTrials bounds the places in a body at which Replace looks for a value.
const maxTrials = 64

// BodyFields returns the body's own fields, if it is a form or JSON that every server reads alike.
func (p Payload) BodyFields() []dom.Entry {
	if p.Partial || p.compressed || !slices.Contains([]format{urlEncoded, multipartForm, jsonText}, p.format) {
		return nil
	}
	return p.parameters()[len(p.query):]
}

// SameName reports whether two names end alike, as password and user[password] do.
func SameName(a, b string) bool {
	return a == b || FoldName(LastSegment(a)) != "" && FoldName(LastSegment(a)) == FoldName(LastSegment(b))
}

// Replace gives the field at an index of BodyFields another value, and changes no other byte.
// It decodes what it returns, and fails unless that field is the only difference.
func Replace(r Head, body []byte, index int, value string) ([]byte, bool) {
	before := DecodeBytes(r, body)
	want := slices.Clone(before.BodyFields())
	if index >= len(want) {
		return nil, false
	}
	old, encoded := want[index].Value, []byte(before.encode(value))
	want[index].Value = value
	for _, spelling := range slices.Compact([]string{old, before.encode(old)}) {
		for from, trials := 0, 0; trials < maxTrials; trials++ {
			at := bytes.Index(body[from:], []byte(spelling))
			if at < 0 || spelling == "" {
				break
			}
			at, from = from+at, from+at+len(spelling)
			changed := slices.Concat(body[:at], encoded, body[from:])
			if after := DecodeBytes(r, changed); slices.Equal(after.BodyFields(), want) && slices.Equal(after.Attachments, before.Attachments) {
				return changed, true
			}
		}
	}
	return nil, false
}

// encode writes a value as this body's format and charset need it.
func (p Payload) encode(value string) string {
	if p.format == jsonText {
		quoted, _ := json.Marshal(value) // a string always encodes
		return strings.TrimSuffix(string(quoted[1:]), `"`)
	}
	if value = p.encoders()[0](value); p.format == urlEncoded {
		return url.QueryEscape(value)
	}
	return value
}
