// Package encode turns an event into a line of the record: redacted, and cut to fit.
package encode

import (
	"bytes"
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
	"sallyport/internal/text/plaintext"
)

const (
	maxField = 8 << 10 // bytes of a URL, a message or any other value //limit:record-value
	maxLabel = 256     // bytes of a type, a method, a name and the like
	maxDepth = 8       // levels in Detail
)

// Event is the record's encoder: e redacted, as JSON that fits a line. It cannot fail: whatever a page puts
// into an event, the event is recorded.
func Event(e audit.Event) []byte {
	// Escapes can make a field six times longer, so the limit shrinks until the line fits.
	for limit := maxField; ; limit /= 2 {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false) // so that grep finds a URL with its "&"
		if err := encoder.Encode(cleanEvent(e, limit)); err != nil {
			e.Detail = map[string]any{"unencodable": true} // only Detail can fail
			continue
		}
		if body := plaintext.JSON(bytes.TrimSpace(out.Bytes())); len(body) <= format.MaxBody {
			return body
		}
	}
}

// cleanEvent returns a redacted copy of e with no value longer than limit.
func cleanEvent(e audit.Event, limit int) audit.Event {
	for _, label := range []*string{&e.Type, &e.Layer, &e.Verdict, &e.Reason, &e.Rule, &e.Method} {
		*label = cut(*label, maxLabel)
	}
	e.URL = cut(redact.URL(e.URL), limit)
	e.Page = cut(redact.URL(e.Page), limit)
	e.Message = cut(redact.Text(e.Message), limit)
	if len(e.Header) > 0 {
		e.Header = (&cleaner{limit: limit, room: 2 * limit}).header(e.Header)
	}
	if len(e.Detail) > 0 {
		c := cleaner{limit: limit, room: 3 * limit, typing: strings.HasPrefix(e.Method, "Input.")}
		e.Detail = c.object(e.Detail, 0)
	}
	return e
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

func (c *cleaner) object(in map[string]any, depth int) map[string]any {
	out := make(map[string]any, min(len(in), 32))
	// Lists come last, so that a long one cannot use up the room of the ids that link one line to another.
	var names, lists []string
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if _, isList := in[name].([]any); isList {
			lists = append(lists, name)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range append(names, lists...) {
		if c.room <= 0 {
			out[redact.CutMark] = true
			break
		}
		short := c.take(redact.Text(name), maxLabel)
		if redact.HasSecretWord(name) || c.typing && slices.Contains(keystrokeNames, name) {
			out[short] = redact.Mark
		} else {
			out[short] = c.value(in[name], depth+1)
		}
	}
	return out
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
		return c.take(redact.Text(v), c.limit)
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
	if err != nil || format.DecodeJSON(data, &out) != nil {
		return fmt.Sprintf("[unencodable %T]", in)
	}
	return out
}
