package credentials

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzScrub(f *testing.F) {
	for _, seed := range []string{`{"a":"x hunter2"}`, `{"hunter\u0032":["\\","\"hunter2\""]}`, `{"body":"aHVudGVyMg=="}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		clean := ScrubMessage(message, func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("hunter2"), []byte(`"`)) })
		if !json.Valid(message) {
			return
		}
		if !json.Valid(clean) {
			t.Fatalf("%q became %q", message, clean)
		}
		tokens := json.NewDecoder(bytes.NewReader(clean))
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if text, _ := token.(string); strings.Contains(text, "hunter2") {
				t.Fatalf("%q still holds the secret", clean)
			}
		}
	})
}
