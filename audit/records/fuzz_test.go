package records

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/internal/format"
)

// chained returns a closed record of these events, with its head.
func chained(events ...audit.Event) (record []byte, signed format.Head) {
	signed = format.Head{Run: "r", Hash: format.ChainStart("r"), Closed: true}
	for _, e := range events {
		signed.Seq++
		line := format.AppendLine(nil, signed.Seq, time.Unix(0, 0), signed.Hash, encode.Event(e))
		record, signed.Hash = append(append(record, line...), '\n'), format.HashLine(line)
	}
	return record, signed
}

// FuzzVerify splices any bytes into a record. No change to a signed line may verify.
func FuzzVerify(f *testing.F) {
	record, closed := chained(audit.Event{Type: "start"}, audit.Event{Type: format.TypeLost, Detail: map[string]any{"events": 2}}, audit.Event{Type: "request", URL: "https://a.test/"})
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(len(record)), uint16(0), []byte("{"))
	f.Add(uint16(1), uint16(0), []byte(`"v":1,`))
	f.Add(uint16(0), uint16(len(record)), record[:bytes.IndexByte(record, '\n')+1])
	f.Fuzz(func(t *testing.T, at, removed uint16, added []byte) {
		from := min(int(at), len(record))
		edited := slices.Concat(record[:from], added, record[min(from+int(removed), len(record)):])
		_, err := checkChain(bytes.NewReader(edited), closed)
		if (err == nil) != bytes.Equal(edited, record) || err != nil && strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Fatalf("%v for\n%s", err, edited)
		}
		killed := closed
		killed.Closed = false
		if _, err := checkChain(bytes.NewReader(edited), killed); err == nil && !bytes.HasPrefix(edited, record) {
			t.Fatalf("a killed run's record verifies as\n%s", edited)
		}
	})
}

// FuzzEncode checks that any event becomes one printable line that fits, verifies and reads back.
func FuzzEncode(f *testing.F) {
	const maxLabel = 256 // as the encoder cuts a type
	f.Add("request", "https://u:p@a.test/?token=1#x", []byte(`{"a":[1e999,{"b":"\u001b"}]}`), uint8(0))
	f.Add("Input.\n", "\x00\xff\u2028\u009b", []byte(`{"text":"x","seq":9}`), uint8(13))
	f.Fuzz(func(t *testing.T, label, text string, detail []byte, doublings uint8) {
		if len(text)<<(doublings%16) <= 2*format.MaxLine {
			text = strings.Repeat(text, 1<<(doublings%16))
		}
		e := audit.Event{Type: label, Method: label, Rule: text, URL: text, Message: text, Header: http.Header{label: {text}}}
		if encode.DecodeJSON(detail, &e.Detail) != nil {
			e.Detail = map[string]any{label: json.Number(detail)}
		}
		record, signed := chained(e)
		line := record[:len(record)-1]
		if len(record) > format.MaxLine || !utf8.Valid(line) || bytes.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%d bytes: %.300q", len(record), line)
		}
		if _, err := checkChain(bytes.NewReader(record), signed); err != nil {
			t.Fatal(err)
		}
		var entry audit.Entry
		if err := json.Unmarshal(line, &struct {
			*audit.Entry
			Detail json.RawMessage `json:"detail"`
		}{Entry: &entry}); err != nil || len(label) <= maxLabel && utf8.ValidString(label) && entry.Type != label {
			t.Fatalf("%q reads back as %q, %v", label, entry.Type, err)
		}
	})
}
