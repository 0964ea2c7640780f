package payload

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

const maxDepth = 100

// isJSON holds for an object or an array.
func isJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && isJSONValue(text)
}

func isJSONValue(text string) bool { return utf8.ValidString(text) && json.Valid([]byte(text)) }

func (p *Payload) readJSON(text string) {
	p.format = jsonText
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	if !p.flatten(tokens, "", 0) {
		p.Partial = true
	}
}

// flatten adds the next value under paths like items[0].amount, and reports whether all of it fitted.
func (p *Payload) flatten(tokens *json.Decoder, path string, depth int) bool {
	token, err := tokens.Token()
	if err != nil || depth > maxDepth || len(path) > maxName {
		return false
	}
	opening, isContainer := token.(json.Delim)
	switch {
	case token == nil:
		return p.add(path, "null")
	case !isContainer:
		return p.add(path, fmt.Sprint(token))
	}
	count := 0
	for ; tokens.More(); count++ {
		child := fmt.Sprintf("%s[%d]", path, count)
		if opening == '{' {
			key, err := tokens.Token()
			if err != nil {
				return false
			}
			if child = fmt.Sprint(key); path != "" {
				child = path + "." + child
			}
		}
		if !p.flatten(tokens, child, depth+1) {
			return false
		}
	}
	closing, err := tokens.Token()
	return err == nil && (count > 0 || depth == 0 || p.add(path, fmt.Sprintf("%v%v", opening, closing)))
}
