// Package audit writes the record of a run.
//
// A record is a file of JSON lines, each holding the SHA-256 of the line before it. The hash of the latest
// line is signed and kept apart, as the head. Start with [Create]. [sallyport/audit/records] reads and
// verifies a record. docs/reference/formats.md gives the format.
package audit

import (
	"net/http"
	"time"
)

// An Event is one thing that happened in a run. The [Encoder] redacts and shortens a copy of it.
type Event struct {
	Type    string         `json:"type"`
	Layer   string         `json:"layer,omitempty"`
	Verdict string         `json:"verdict,omitempty"`
	Reason  string         `json:"reason,omitempty"`
	Rule    string         `json:"rule,omitempty"`
	Method  string         `json:"method,omitempty"` // of HTTP or of CDP
	URL     string         `json:"url,omitempty"`
	Page    string         `json:"page,omitempty"` // the address of the page that caused it
	Message string         `json:"message,omitempty"`
	Status  int            `json:"status,omitempty"`
	Write   bool           `json:"write,omitempty"`
	Header  http.Header    `json:"header,omitempty"`
	Detail  map[string]any `json:"detail,omitempty"`
}

// An Entry is one line of a record: an event and its place in the chain.
type Entry struct {
	Version int       `json:"v"`
	Seq     uint64    `json:"seq"` // the line's number, from 1
	Time    time.Time `json:"time"`
	Prev    string    `json:"prev"` // hex SHA-256 of the line before, without its newline
	Event
}
