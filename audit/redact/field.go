package redact

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/internal/gate/payload"
)

const shortestCredential = 8

var formMember = regexp.MustCompile(`^([^\s&="]{1,64})=([^\s&]+)`)

// Field returns a value in a body without its credentials, also where it is JSON or a form itself.
// It spares more than [Parameter] does, since the ids in a body say what a write was about.
func Field(name, value string) string {
	if isCredential(name, value) {
		return Mark
	}
	value = redactMembers(value)
	if decoded := unescape(value); decoded != value {
		if kept := redactMembers(decoded); kept != decoded {
			value = kept
		}
	}
	if slices.ContainsFunc(strings.Fields(value), func(word string) bool { return len(word) > shortestCredential && knownPrefix.MatchString(word) }) {
		return Mark
	}
	return value
}

func isCredential(name, value string) bool {
	return len(value) >= shortestCredential && secretName(name)
}

func redactMembers(text string) string {
	parts := strings.Split(redactJSONMembers(text), "&")
	for i, part := range parts {
		if m := formMember.FindStringSubmatch(part); m != nil && isCredential(unescape(m[1]), m[2]) {
			parts[i] = m[1] + "=" + Mark + part[len(m[0]):]
		}
	}
	return strings.Join(parts, "&")
}

// redactJSONMembers drops the rest of the text where it cannot tell the end of a credential.
func redactJSONMembers(text string) string {
	return replaceMembers(text, secretName, func(m member) (string, bool) {
		return m.head + `"` + Mark + `"`, isCredential(m.name, strings.Trim(m.value, `"`))
	})
}

// Passwords puts a mark in place of each password in a value that is itself JSON. It is for a question,
// so it hides nothing else of what is sent.
func Passwords(value, mark string) string {
	if !payload.IsJSON(value) {
		return value
	}
	return replaceMembers(value, payload.IsSecret, func(m member) (string, bool) {
		return `"` + m.name + `":"` + mark + `"`, !strings.Contains(m.head, `\`) && strings.HasPrefix(m.value, `"`)
	})
}

// member is a name and a value in a text that holds JSON, perhaps cut short or inside a string.
type member struct {
	name  string
	head  string // as written, from the name's first quote up to the value
	value string // the rest of the text, if its end cannot be told
}

// replaceMembers offers replace each member whose name is wanted, at any depth. It is false to keep one.
func replaceMembers(text string, wanted func(name string) bool, replace func(member) (string, bool)) string {
	var kept strings.Builder
	copied := 0
	for from := 0; ; {
		at := jsonMember.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return kept.String() + text[copied:]
		}
		start, name, colon := from+at[0], text[from+at[2]:from+at[3]], from+at[1]
		if from += at[3]; !wanted(name) { // If this was the gap between two strings, its last quote opens a name.
			continue
		}
		rest := strings.TrimLeftFunc(text[colon:], unicode.IsSpace)
		m := member{name, text[start : len(text)-len(rest)], strings.TrimRightFunc(rest, unicode.IsSpace)}
		if decoder := json.NewDecoder(strings.NewReader(rest)); decoder.Decode(new(json.RawMessage)) == nil {
			m.value = rest[:decoder.InputOffset()]
		}
		if with, ok := replace(m); ok {
			kept.WriteString(text[copied:start] + with)
			copied = start + len(m.head) + len(m.value)
			from = copied
		}
	}
}
