package credentials

import (
	"bytes"
	"encoding/base64"

	"sallyport/cdpgate/wire"
)

// ScrubMessage passes each string of a message through clean, and also what it holds if it is base64.
// Working on strings keeps the message JSON, whatever clean looks for.
func ScrubMessage(message []byte, clean func([]byte) []byte) []byte {
	var out []byte
	copied := 0
	for at := 0; at < len(message); at++ {
		if message[at] != '"' {
			continue
		}
		start := at
		for at++; at < len(message) && message[at] != '"'; at++ {
			if message[at] == '\\' {
				at++
			}
		}
		end := min(at+1, len(message))
		if scrubbed, changed := scrubString(message[start:end], clean); changed {
			out, copied = append(append(out, message[copied:start]...), scrubbed...), end
		}
	}
	if out == nil {
		return message
	}
	return append(out, message[copied:]...)
}

func scrubString(quoted []byte, clean func([]byte) []byte) (_ []byte, changed bool) {
	text := bytes.Trim(quoted, `"`)
	if bytes.IndexByte(quoted, '\\') >= 0 {
		var unescaped string
		if wire.Decode(quoted, &unescaped) != nil {
			return []byte(`""`), true
		}
		text = []byte(unescaped)
	}
	scrubbed := text
	if body, err := base64.StdEncoding.AppendDecode(nil, text); err == nil {
		if cleaned := clean(body); !bytes.Equal(cleaned, body) {
			scrubbed = base64.StdEncoding.AppendEncode(nil, cleaned)
		}
	}
	if scrubbed = clean(scrubbed); bytes.Equal(scrubbed, text) {
		return nil, false
	}
	return wire.Encode(string(scrubbed)), true
}
