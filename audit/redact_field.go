package audit

import (
	"encoding/json"
	"regexp"
	"strings"
)

const shortestCredential = 8

var formMember = regexp.MustCompile(`(?:^|&)([^\s&="]{1,64})=([^\s&]+)`)

// RedactField returns a value in a body without its credentials, also where it is JSON or a form itself.
// It spares more than [RedactParameter] does, since the ids in a body say what a write was about.
func RedactField(name, value string) string {
	if isCredential(name, value) {
		return redacted
	}
	value = redactMembers(value)
	if decoded := unescape(value); decoded != value {
		if kept := redactMembers(decoded); kept != decoded {
			value = kept
		}
	}
	if knownPrefix.MatchString(value) {
		return redacted
	}
	return value
}

func isCredential(name, value string) bool {
	return len(value) >= shortestCredential && secretName(name)
}

func redactMembers(text string) string {
	return formMember.ReplaceAllStringFunc(redactJSONMembers(text), func(member string) string {
		if name, value, _ := strings.Cut(member, "="); isCredential(unescape(name), value) {
			return name + "=" + redacted
		}
		return member
	})
}

// redactJSONMembers drops the rest of the text where it cannot tell the end of a credential.
func redactJSONMembers(text string) string {
	var kept strings.Builder
	copied := 0
	for _, at := range jsonMember.FindAllStringSubmatchIndex(text, -1) {
		name, start := text[at[2]:at[3]], at[1]
		if at[0] < copied || !secretName(name) {
			continue
		}
		end, decoder := len(text), json.NewDecoder(strings.NewReader(text[start:]))
		if decoder.Decode(new(json.RawMessage)) == nil {
			end = start + int(decoder.InputOffset())
		}
		if value := strings.TrimSpace(text[start:end]); isCredential(name, strings.Trim(value, `"`)) {
			kept.WriteString(text[copied:start] + strings.Replace(text[start:end], value, `"`+redacted+`"`, 1))
			copied = end
		}
	}
	return kept.String() + text[copied:]
}
