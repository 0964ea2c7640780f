package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sallyport/internal/text/plaintext"
)

const (
	maxLine     = 64 << 10      // bytes in a line, with its newline
	maxBody     = maxLine - 256 // what the chain's own fields leave
	maxField    = 8 << 10       // bytes of a URL, a message or any other value
	maxLabel    = 256           // bytes of a type, a method, a name and the like
	maxDepth    = 8             // levels in Detail
	cutMarker   = "…[cut]"
	typeLost    = "lost"
	timeInLines = "2006-01-02T15:04:05.000000Z"
)

// appendLine wraps an encoded event, which is a JSON object with at least one member, in the chain's fields.
func appendLine(out []byte, seq uint64, at time.Time, prev string, body []byte) []byte {
	out = strconv.AppendInt(append(out, `{"v":`...), formatVersion, 10)
	out = strconv.AppendUint(append(out, `,"seq":`...), seq, 10)
	out = at.UTC().AppendFormat(append(out, `,"time":"`...), timeInLines)
	out = append(append(append(out, `","prev":"`...), prev...), `",`...)
	return append(out, body[1:]...)
}

// encodeEvent returns e redacted, as JSON of at most maxBody bytes. It cannot fail: whatever a page puts
// into an event, the event is recorded.
func encodeEvent(e Event) []byte {
	// Escapes can make a field six times longer, so the limit shrinks until the line fits.
	for limit := maxField; ; limit /= 2 {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false) // so that grep finds a URL with its "&"
		if err := encoder.Encode(cleanEvent(e, limit)); err != nil {
			e.Detail = map[string]any{"unencodable": true} // only Detail can fail
			continue
		}
		if body := plaintext.JSON(bytes.TrimSpace(out.Bytes())); len(body) <= maxBody {
			return body
		}
	}
}

// cleanEvent returns a redacted copy of e with no value longer than limit.
func cleanEvent(e Event, limit int) Event {
	for _, label := range []*string{&e.Type, &e.Layer, &e.Verdict, &e.Reason, &e.Rule, &e.Method} {
		*label = cut(*label, maxLabel)
	}
	e.URL = cut(RedactURL(e.URL), limit)
	e.Page = cut(RedactURL(e.Page), limit)
	e.Message = cut(RedactText(e.Message), limit)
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
	return s[:limit] + cutMarker
}

// A cleaner copies a header or a Detail, redacting it, until its room is used up.
type cleaner struct {
	limit  int
	room   int
	typing bool // the event is about an input command, whose parameters are keystrokes
}

var keystrokeNames = wordSet("text unmodifiedText key keys code keyIdentifier windowsVirtualKeyCode nativeVirtualKeyCode")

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
				out[cutMarker] = []string{}
				return out
			}
			out[short] = append(out[short], c.take(RedactHeader(name, value), c.limit/4))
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
			out[cutMarker] = true
			break
		}
		short := c.take(RedactText(name), maxLabel)
		if containsSecretWord(name) || c.typing && keystrokeNames[name] {
			out[short] = redacted
		} else {
			out[short] = c.value(in[name], depth+1)
		}
	}
	return out
}

func (c *cleaner) value(in any, depth int) any {
	c.room -= 4
	if depth > maxDepth {
		return cutMarker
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
		return c.take(RedactText(v), c.limit)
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
				return append(out, cutMarker)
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
	if err != nil || decodeJSON(data, &out) != nil {
		return fmt.Sprintf("[unencodable %T]", in)
	}
	return out
}

// decodeJSON keeps large integers exact.
func decodeJSON(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if decoder.InputOffset() != int64(len(data)) {
		return fmt.Errorf("text after the value, at byte %d", decoder.InputOffset())
	}
	return nil
}
