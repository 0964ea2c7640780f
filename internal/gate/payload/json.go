package payload

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 100 //limit:json-depth

// IsJSON holds for an object or an array.
func IsJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && isJSONValue(text)
}

// lenient takes what most servers take: a name twice, and the escape of half a character.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func isJSONValue(text string) bool {
	return utf8.ValidString(text) && jsontext.Value(text).IsValid(lenient...)
}

func (p *Payload) readJSON(text string) {
	p.format = jsonText
	if !p.flatten(jsontext.NewDecoder(bytes.NewBufferString(text), lenient...), "", nil, 0) {
		p.Partial = true
	}
}

// flatten adds the next value under paths like items[0].amount, and reports whether all of it fitted.
func (p *Payload) flatten(tokens *jsontext.Decoder, path string, at *step, depth int) bool {
	token, err := tokens.ReadToken()
	if err != nil || depth > maxDepth || len(path) > maxName {
		return false
	}
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		return p.addJSON(path, token.String(), leaf{at, typeNames[kind]})
	}
	count := 0
	for ; tokens.PeekKind() != '}' && tokens.PeekKind() != ']'; count++ {
		child, next := path+"["+strconv.Itoa(count)+"]", &step{at, count}
		if kind == '{' {
			key, err := tokens.ReadToken()
			if err != nil {
				return false
			}
			if child, next.key = key.String(), key.String(); path != "" {
				child = path + "." + child
			}
		}
		if !p.flatten(tokens, child, next, depth+1) {
			return false
		}
	}
	closing, err := tokens.ReadToken()
	return err == nil && (count > 0 || depth == 0 || p.addJSON(path, kind.String()+closing.String(), leaf{at, typeNames[kind]}))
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

var typeNames = map[jsontext.Kind]string{'n': "null", 'f': "boolean", 't': "boolean", '"': "string", '0': "number", '{': "object", '[': "array"}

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
