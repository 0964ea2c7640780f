package payload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxDepth = 100 //limit:json-depth

// IsJSON holds for an object or an array.
func IsJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && isJSONValue(text)
}

func isJSONValue(text string) bool { return utf8.ValidString(text) && json.Valid([]byte(text)) }

func (p *Payload) readJSON(text string) {
	p.format = jsonText
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	if !p.flatten(tokens, "", nil, 0) {
		p.Partial = true
	}
}

// flatten adds the next value under paths like items[0].amount, and reports whether all of it fitted.
func (p *Payload) flatten(tokens *json.Decoder, path string, at *step, depth int) bool {
	token, err := tokens.Token()
	if err != nil || depth > maxDepth || len(path) > maxName {
		return false
	}
	opening, isContainer := token.(json.Delim)
	switch {
	case token == nil:
		return p.addJSON(path, "null", leaf{at, "null"})
	case !isContainer:
		return p.addJSON(path, fmt.Sprint(token), leaf{at, typeOf(token)})
	}
	count := 0
	for ; tokens.More(); count++ {
		child, next := fmt.Sprintf("%s[%d]", path, count), &step{at, count}
		if opening == '{' {
			key, err := tokens.Token()
			if err != nil {
				return false
			}
			if child, next.key = fmt.Sprint(key), key; path != "" {
				child = path + "." + child
			}
		}
		if !p.flatten(tokens, child, next, depth+1) {
			return false
		}
	}
	closing, err := tokens.Token()
	return err == nil && (count > 0 || depth == 0 || p.addJSON(path, fmt.Sprintf("%v%v", opening, closing), leaf{at, typeOf(opening)}))
}

// step is the last key or index on the way to a value. A field's name cannot tell {"a.b": 1} from {"a": {"b": 1}}.
type step struct {
	parent *step
	key    any
}

type leaf struct {
	at   *step
	kind string
}

func typeOf(token json.Token) string {
	switch token := token.(type) {
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	case json.Delim:
		return map[json.Delim]string{'{': "object", '[': "array"}[token]
	}
	return "string"
}

func (p *Payload) addJSON(name, value string, l leaf) bool {
	if !p.add(name, value) {
		return false
	}
	p.leaves = append(p.leaves, l)
	return true
}

// JSONPlace gives the keys and indexes that lead to one of Fields, and its type. kind is "" unless it is from a JSON body.
func (p Payload) JSONPlace(field int) (path []any, kind string) {
	end := len(p.selectors) + len(p.query) + len(p.body) // Framing comes before the JSON, and nothing after it.
	if field >= end || field < end-len(p.leaves) {
		return nil, ""
	}
	l := p.leaves[len(p.leaves)-(end-field)]
	for at := l.at; at != nil; at = at.parent {
		path = append(path, at.key)
	}
	slices.Reverse(path)
	return path, l.kind
}
