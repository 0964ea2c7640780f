// Package wire reads and writes DevTools messages, and matches replies to commands.
package wire

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/chromedp/cdproto/cdp/jsonv2"
)

// Error codes that Chromium uses, and clients know.
const (
	CodeInvalid   = -32600
	CodeServer    = -32000
	CodeNoSession = -32001
)

// JavaScript strings may hold lone surrogates, and Chromium passes them on.
var surrogates = jsonv2.AllowInvalidUTF8(true)

// Value is undecoded JSON.
type Value = jsonv2.Value

// Object is a JSON object to be sent.
type Object = map[string]any

// Decode matches names exactly and refuses repeated ones, so that it reads what Chromium would.
func Decode(data []byte, into any) error { return jsonv2.Unmarshal(data, into, surrogates) }

// Encode is for values made here, which always have a JSON form.
func Encode(v any) Value {
	data, err := jsonv2.Marshal(v, surrogates)
	if err != nil {
		return Value("null")
	}
	return data
}

// Error is the error member of a reply.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Message is a reply or an event from the browser. Only its address is decoded.
type Message struct {
	Raw     []byte
	ID      int64  // of a reply
	Method  string // of an event
	Session string
	idEnd   int
}

var (
	idPrefix     = []byte(`{"id":`)
	methodPrefix = []byte(`{"method":"`)
	sessionKey   = []byte(`,"sessionId":"`)
	errShape     = errors.New("the browser sent a message that is neither a reply nor an event")
)

// Peek reads the address from a message's ends, where Chromium's serialiser puts it,
// so the cost does not grow with the payload. Any other layout is an error.
func Peek(raw []byte) (Message, error) {
	m := Message{Raw: raw}
	if rest, ok := bytes.CutSuffix(raw, []byte(`"}`)); ok {
		if quote := bytes.LastIndexByte(rest, '"'); bytes.HasSuffix(rest[:quote+1], sessionKey) {
			m.Session = string(rest[quote+1:])
		}
	}
	if rest, ok := bytes.CutPrefix(raw, methodPrefix); ok {
		if name, _, found := bytes.Cut(rest, []byte(`"`)); found && len(name) > 0 {
			m.Method = string(name)
			return m, nil
		}
	}
	if rest, ok := bytes.CutPrefix(raw, idPrefix); ok {
		digits, _, found := bytes.Cut(rest, []byte(","))
		if id, err := strconv.ParseInt(string(digits), 10, 32); found && err == nil {
			m.ID, m.idEnd = id, len(idPrefix)+len(digits)
			return m, nil
		}
	}
	return Message{}, errShape
}

// unaddressed is true for Chromium's answer to a command that it could not parse.
func unaddressed(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte(`{"error":`))
}

// Params decodes an event's parameters.
func (m Message) Params(into any) error {
	return Decode(m.Raw, &struct {
		Params any `json:"params"`
	}{into})
}

// Failure returns a reply's error, or nil.
func (m Message) Failure() *Error {
	if !bytes.HasPrefix(m.Raw[m.idEnd:], []byte(`,"error":`)) {
		return nil
	}
	var reply struct {
		Error Error `json:"error"`
	}
	if err := Decode(m.Raw, &reply); err != nil {
		return &Error{CodeServer, err.Error()}
	}
	return &reply.Error
}

// Result decodes a reply's result, or returns its error. into may be nil.
func (m Message) Result(into any) error {
	if failure := m.Failure(); failure != nil {
		return failure
	}
	if into == nil {
		return nil
	}
	return Decode(m.Raw, &struct {
		Result any `json:"result"`
	}{into})
}

// Readdress returns the message as a client must see it: a reply under the client's own id,
// and with no session if that is the client's root. It reuses Raw, so m is spent.
func (m Message) Readdress(id int64, root string) []byte {
	raw := m.Raw
	if m.Session != "" && m.Session == root {
		raw = append(raw[:len(raw)-len(sessionKey)-len(m.Session)-len(`"}`)], '}')
	}
	if m.Method != "" {
		return raw
	}
	head := strconv.AppendInt(bytes.Clone(idPrefix), id, 10)
	if len(head) > m.idEnd {
		return append(head, raw[m.idEnd:]...)
	}
	raw = raw[m.idEnd-len(head):]
	copy(raw, head)
	return raw
}

type envelope struct {
	ID      *int64 `json:"id,omitzero"`
	Method  string `json:"method,omitzero"`
	Params  any    `json:"params,omitzero"`
	Result  any    `json:"result,omitzero"`
	Error   *Error `json:"error,omitzero"`
	Session string `json:"sessionId,omitzero"`
}

// Reply makes a successful reply.
func Reply(id int64, session string, result any) []byte {
	return Encode(envelope{ID: &id, Result: result, Session: session})
}

// Failed makes an error reply.
func Failed(id int64, session string, failure *Error) []byte {
	return Encode(envelope{ID: &id, Error: failure, Session: session})
}

// Event makes an event.
func Event(method, session string, params any) []byte {
	return Encode(envelope{Method: method, Params: params, Session: session})
}
