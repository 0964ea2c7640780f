package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
)

// Command is a message from a client, read strictly.
type Command struct {
	ID      int64
	Method  string
	Session string
	Params  Value // always an object
}

// ParseCommand refuses whatever Chromium might read differently: repeated or unknown members,
// comments, bad UTF-8. With an error, the ID is still set if one could be found, for the answer.
func ParseCommand(raw []byte) (Command, error) {
	var m struct {
		ID      *int64           `json:"id"`
		Method  string           `json:"method"`
		Session string           `json:"sessionId"`
		Params  Value            `json:"params"`
		Unknown map[string]Value `json:",inline"`
	}
	err := Decode(raw, &m)
	if len(m.Params) == 0 || m.Params.Kind() == 'n' {
		m.Params = Value("{}")
	}
	switch {
	case err != nil:
		// The decoder's own text would quote the message, which may hold keystrokes.
		err = errors.New("it is not strict JSON of a command's shape, or it repeats a key")
	case !utf8.Valid(raw):
		err = errors.New("it is not UTF-8")
	case len(m.Unknown) > 0:
		err = errors.New("it has members other than id, method, params and sessionId")
	case m.ID == nil || *m.ID > math.MaxInt32 || *m.ID < math.MinInt32:
		err = errors.New("it has no 32-bit integer id")
	case m.Method == "":
		err = errors.New("it names no method")
	case m.Params.Kind() != '{':
		err = errors.New("its params are not an object")
	case beyondChromium(m.Params):
		err = errors.New("it is nested more than 300 deep or has a number beyond 1.8e308, which Chromium cannot read")
	default:
		return Command{*m.ID, m.Method, m.Session, m.Params}, nil
	}
	var address struct {
		ID      int64  `json:"id"`
		Session string `json:"sessionId"`
	}
	_ = json.Unmarshal(raw, &address) // Lenient on purpose: this only addresses the refusal.
	return Command{ID: address.ID, Session: address.Session}, err
}

const maxDepth = 300

// beyondChromium finds valid JSON that Chromium would answer with an error that has no id.
func beyondChromium(params Value) bool {
	for at, depth := 0, 1; at < len(params); at++ { // The envelope is the first level.
		switch c := params[at]; {
		case c == '"':
			for at++; params[at] != '"'; at++ {
				if params[at] == '\\' {
					at++
				}
			}
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return true
			}
		case c >= '0' && c <= '9':
			number := params[at : at+bytes.IndexAny(params[at:], ",]} \t\r\n")]
			if _, err := strconv.ParseFloat(string(number), 64); err != nil {
				return true
			}
			at += len(number) - 1
		}
	}
	return false
}

// Edit returns params with the given members set; a nil value removes its member.
func Edit(params Value, changes Object) (Value, error) {
	members := map[string]Value{}
	if err := Decode(params, &members); err != nil {
		return nil, err
	}
	for name, value := range changes {
		if value == nil {
			delete(members, name)
		} else {
			members[name] = Encode(value)
		}
	}
	return Encode(members), nil
}
