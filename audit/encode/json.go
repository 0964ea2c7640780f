package encode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"sallyport/internal/text/plaintext"
)

// An object is a JSON object whose members are in the order in which they are written.
type object []member

type member struct {
	name  string
	value any
}

// A line collects JSON. Every request has two lines, so what most lines hold is written without reflection.
type line struct {
	text []byte
	err  error
}

// member starts a member of the object that is open.
func (l *line) member(name string) {
	l.separate()
	l.string(name)
	l.text = append(l.text, ':')
}

func (l *line) separate() {
	if last := l.text[len(l.text)-1]; last != '{' && last != '[' {
		l.text = append(l.text, ',')
	}
}

// stringMember leaves out an empty one.
func (l *line) stringMember(name, value string) {
	if value != "" {
		l.member(name)
		l.string(value)
	}
}

func (l *line) string(s string) {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			l.marshal(s)
			return
		}
	}
	l.text = append(append(append(l.text, '"'), s...), '"')
}

func (l *line) value(in any) {
	switch v := in.(type) {
	case string:
		l.string(v)
	case bool:
		l.text = strconv.AppendBool(l.text, v)
	case int:
		l.text = strconv.AppendInt(l.text, int64(v), 10)
	case int64:
		l.text = strconv.AppendInt(l.text, v, 10)
	case uint64:
		l.text = strconv.AppendUint(l.text, v, 10)
	case object:
		l.text = append(l.text, '{')
		for _, m := range v {
			l.member(m.name)
			l.value(m.value)
		}
		l.text = append(l.text, '}')
	case []any:
		l.text = append(l.text, '[')
		for _, item := range v {
			l.separate()
			l.value(item)
		}
		l.text = append(l.text, ']')
	default:
		l.marshal(v)
	}
}

func (l *line) marshal(value any) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // so that grep finds a URL with its "&"
	if err := encoder.Encode(value); err != nil {
		l.err = err
	}
	l.text = append(l.text, plaintext.JSON(bytes.TrimSpace(out.Bytes()))...)
}

// DecodeJSON keeps large integers exact.
func DecodeJSON(data []byte, into any) error {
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
