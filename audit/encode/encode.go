// Package encode turns an event into a line of the record: redacted, and cut to fit.
package encode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"sallyport/audit"
	"sallyport/audit/internal/format"
	"sallyport/audit/redact"
)

const (
	maxField = 8 << 10 // bytes of a URL, a message or any other value //limit:record-value
	maxLabel = 256     // bytes of a type, a method, a name and the like
	maxDepth = 8       // levels in Detail

	usualLine = 256 // bytes
)

// Event is the record's encoder: e redacted, as JSON that fits a line. It cannot fail: whatever a page puts
// into an event, the event is recorded.
func Event(e audit.Event) []byte {
	// Escapes can make a field six times longer, so the limit shrinks until the line fits.
	for limit := maxField; ; limit /= 2 {
		if l := cleanLine(e, limit); l.err != nil {
			e.Detail = map[string]any{"unencodable": true} // only Detail can fail
		} else if len(l.text) <= format.MaxBody {
			return l.text
		}
	}
}

// cleanLine writes e as its tags say, redacted, and with no value longer than limit.
func cleanLine(e audit.Event, limit int) line {
	l := line{text: append(make([]byte, 0, usualLine), `{"type":`...)}
	l.string(cut(e.Type, maxLabel))
	l.stringMember("layer", cut(e.Layer, maxLabel))
	l.stringMember("verdict", cut(e.Verdict, maxLabel))
	l.stringMember("reason", cut(e.Reason, maxLabel))
	l.stringMember("rule", cut(e.Rule, maxLabel))
	l.stringMember("method", cut(e.Method, maxLabel))
	l.stringMember("url", cut(redact.URL(e.URL), limit))
	l.stringMember("page", cut(redact.URL(e.Page), limit))
	l.stringMember("message", cut(redact.Text(e.Message), limit))
	if e.Status != 0 {
		l.member("status")
		l.value(e.Status)
	}
	if e.Write {
		l.member("write")
		l.value(true)
	}
	if len(e.Header) > 0 {
		l.member("header")
		l.value((&cleaner{limit: limit, room: 2 * limit}).header(e.Header))
	}
	if len(e.Detail) > 0 {
		c := cleaner{limit: limit, room: 3 * limit, typing: strings.HasPrefix(e.Method, "Input.")}
		l.member("detail")
		l.value(c.object(e.Detail, 0))
	}
	l.text = append(l.text, '}')
	return l
}

// cut shortens s to limit bytes and a marker, at the start of a character.
func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for back := 1; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit] + redact.CutMark
}

// A cleaner copies a header or a Detail, redacting it, until its room is used up.
type cleaner struct {
	limit  int
	room   int
	typing bool // the event is about an input command, whose parameters are keystrokes
}

var keystrokeNames = strings.Fields("text unmodifiedText key keys code keyIdentifier windowsVirtualKeyCode nativeVirtualKeyCode")

func (c *cleaner) take(s string, limit int) string {
	s = cut(s, limit)
	c.room -= len(s) + len(`"",`)
	return s
}

func (c *cleaner) header(in http.Header) http.Header {
	out := make(http.Header, min(len(in), 32))
	for _, name := range slices.Sorted(maps.Keys(in)) {
		short := c.take(name, maxLabel)
		for _, value := range in[name] {
			if c.room <= 0 {
				out[redact.CutMark] = []string{}
				return out
			}
			out[short] = append(out[short], c.take(redact.Header(name, value), c.limit/4))
		}
	}
	return out
}

func (c *cleaner) object(in map[string]any, depth int) object {
	out := make(object, 0, len(in))
	for name, value := range in {
		out = append(out, member{name, value})
	}
	// Lists come last, so that a long one cannot use up the room of the ids that link one line to another.
	slices.SortFunc(out, func(a, b member) int { return cmp.Or(a.rank()-b.rank(), byName(a, b)) })
	for i, m := range out {
		if c.room <= 0 {
			out = append(out[:i], member{redact.CutMark, true})
			break
		}
		out[i].name = c.take(redact.Text(m.name), maxLabel)
		if redact.HasSecretWord(m.name) || c.typing && slices.Contains(keystrokeNames, m.name) {
			out[i].value = redact.Mark
		} else {
			out[i].value = c.value(m.value, depth+1)
		}
	}
	slices.Reverse(out) // Of names that have become equal, the last stays.
	slices.SortStableFunc(out, byName)
	return slices.CompactFunc(out, func(a, b member) bool { return a.name == b.name })
}

func byName(a, b member) int { return strings.Compare(a.name, b.name) }

func (m member) rank() int {
	if _, isList := m.value.([]any); isList {
		return 1
	}
	return 0
}

func (c *cleaner) value(in any, depth int) any {
	c.room -= 4
	if depth > maxDepth {
		return redact.CutMark
	}
	switch v := in.(type) {
	case nil, bool, int, int64, uint64:
		return v
	case json.Number:
		if len(v) > maxLabel {
			return c.take(string(v), maxLabel)
		}
		return v
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
		return v
	case string:
		if clean := c.take(redact.Text(v), c.limit); clean != v {
			return clean
		}
		return in // which saves a copy
	case error:
		return c.value(fmt.Sprint(v), depth)
	case http.Header:
		return c.header(v)
	case map[string]any:
		return c.object(v, depth)
	case []any:
		out := []any{}
		for _, item := range v {
			if c.room <= 0 {
				return append(out, redact.CutMark)
			}
			out = append(out, c.value(item, depth+1))
		}
		return out
	default:
		return c.value(plainValue(v), depth)
	}
}

// plainValue turns any Go value into maps, slices and scalars, so that no string in it escapes redaction.
func plainValue(in any) any {
	if address, ok := in.(interface{ Redacted() string }); ok { // *url.URL, whose JSON would take it apart
		return address.Redacted()
	}
	var out any
	data, err := json.Marshal(in)
	if err != nil || DecodeJSON(data, &out) != nil {
		return fmt.Sprintf("[unencodable %T]", in)
	}
	return out
}
