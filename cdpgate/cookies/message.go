package cookies

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/internal/text/weburl"
)

// Hide returns a message of the browser with stand-ins for its HttpOnly values.
// It goes by shapes and member names, not by method, so an event that is new to us is covered too.
func (mask *Mask) Hide(message []byte) ([]byte, error) {
	if !mentions(message) {
		return message, nil
	}
	mask.mu.Lock()
	defer mask.mu.Unlock()
	if mask.paused = nil; !mask.diverted {
		mask.paused = pausedAt(message)
	}
	return mask.value("", message)
}

// pausedAt is nil for all but a paused request. Only there does the browser fill in the Cookie header for the address beside it.
func pausedAt(message []byte) *url.URL {
	var event struct {
		Method string `json:"method"`
		Params struct {
			Request struct {
				URL string `json:"url"`
			} `json:"request"`
		} `json:"params"`
	}
	if !bytes.Contains(message, []byte("Fetch.requestPaused")) || wire.Decode(message, &event) != nil || event.Method != "Fetch.requestPaused" {
		return nil
	}
	u, err := weburl.Parse(event.Params.Request.URL)
	if err != nil || u.Hostname() == "" {
		return nil
	}
	return u
}

// mentions is the cheap test. It passes over the empty lists of cookies that most events have.
func mentions(data []byte) bool {
	for _, k := range []byte("kK") {
		for rest, at := data, 0; ; rest = data[at:] {
			i := bytes.IndexByte(rest, k)
			if i < 0 {
				break
			}
			if at += i + 1; at < 4 || at+3 > len(data) || !bytes.EqualFold(data[at-4:at+2], []byte("cookie")) {
				continue
			}
			if next := data[at+2:]; strings.IndexByte(`": L`, next[0]) >= 0 || bytes.HasPrefix(next, []byte(`s":[{`)) {
				return true
			}
		}
	}
	return false
}

var errShape = errors.New("a cookie has a shape that the protocol does not give it")

// value hides what one JSON value holds. name is that of its member, or of its list's.
func (mask *Mask) value(name string, data []byte) ([]byte, error) {
	isCookie := name == "cookie" || name == "cookies"
	switch data[0] {
	case '"':
		return mask.text(name, data)
	case '{':
		if isCookie || mentions(data) {
			return mask.object(data, isCookie)
		}
	case '[':
		if isCookie || isCookieHeader(name) || mentions(data) {
			return mask.list(name, data)
		}
	}
	return data, nil
}

func (mask *Mask) text(name string, data []byte) ([]byte, error) {
	switch {
	case isCookieHeader(name):
		return rewrite(data, func(text string) string { return mask.header(name, text) })
	case name == "cookieLine" || name == "rawCookieLine":
		return rewrite(data, mask.responseLine)
	case name == "headersText" || name == "requestHeadersText":
		return rewrite(data, mask.headersText)
	}
	return data, nil
}

func rewrite(data []byte, change func(string) string) ([]byte, error) {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return nil, errShape
	}
	if changed := change(text); changed != text {
		return wire.Encode(changed), nil
	}
	return data, nil
}

func (mask *Mask) list(name string, data []byte) ([]byte, error) {
	var raw []json.RawMessage
	err := json.Unmarshal(data, &raw)
	items := make([][]byte, len(raw))
	for i := 0; err == nil && i < len(raw); i++ {
		items[i], err = mask.value(name, raw[i])
	}
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]")), err
}

type member struct {
	name  string
	value json.RawMessage
}

// membersOf keeps the order, in which a request's cookies come before its headers.
func membersOf(object []byte) ([]member, error) {
	var members []member
	d := json.NewDecoder(bytes.NewReader(object))
	_, err := d.Token()
	for err == nil && d.More() {
		var key json.Token
		var m member
		if key, err = d.Token(); err == nil {
			m.name, _ = key.(string)
			err = d.Decode(&m.value)
		}
		members = append(members, m)
	}
	if err == nil {
		_, err = d.Token()
	}
	return members, err
}

func (mask *Mask) object(data []byte, isCookie bool) ([]byte, error) {
	members, err := membersOf(data)
	if err != nil {
		return nil, err
	}
	var header string // if the object is one header
	for _, m := range members {
		if m.name == "name" || m.name == "headerName" {
			_ = json.Unmarshal(m.value, &header) // What is no text names no header.
		}
	}
	out := []byte("{")
	for i, m := range members {
		var value []byte
		switch {
		case isCookie && m.name == "value":
			value, err = mask.cookieValue(data, m.value)
		case isCookieHeader(header) && (m.name == "value" || m.name == "initialValue" || m.name == "activationValue"):
			value, err = mask.text(header, m.value)
		default:
			value, err = mask.value(m.name, m.value)
		}
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, wire.Encode(m.name)...), ':'), value...)
	}
	return append(out, '}'), nil
}

// cookieValue returns what a client sees as the value of a Network.Cookie.
func (mask *Mask) cookieValue(object, value []byte) ([]byte, error) {
	var c cookie
	if wire.Decode(object, &c) != nil {
		return nil, errShape
	}
	label := mask.key.Label(c.Name, c.Value)
	if c.HTTPOnly != nil && !*c.HTTPOnly {
		mask.ordinary.put(label, true)
		return value, nil
	}
	standIn := label
	if !c.OpaquePartition {
		if c.Expires != nil {
			c.Cookie.Expires = *c.Expires
		}
		standIn = mask.key.Hide(c.Cookie)
		mask.hidden.put(label, standIn)
	}
	return wire.Encode(standIn), nil
}
