// Package hub lets one console speak for several `serve`s, and the commands speak to that console.
// It holds no run and judges no answer: it names the person, and each server applies its own rules to them.
package hub

import (
	"net/http"
	"net/url"
)

// The headers with which a hub calls a server.
const (
	SecretHeader = "Sallyport-Hub-Secret" //nolint:gosec // A header's name.
	callerHeader = "Sallyport-Hub-Caller"
)

// Caller is the person for whom a hub calls, as the hub has authenticated them.
type Caller struct {
	Name, Means, Role string
	Session           string // tells one person's sessions apart; it is no secret
}

func (c Caller) header(secret string) http.Header {
	fields := url.Values{"name": {c.Name}, "means": {c.Means}, "role": {c.Role}, "session": {c.Session}}
	return http.Header{SecretHeader: {secret}, callerHeader: {fields.Encode()}}
}

// CallerOf reads what a request claims. Believe it only after checking SecretHeader.
func CallerOf(h http.Header) Caller {
	fields, err := url.ParseQuery(h.Get(callerHeader))
	if err != nil {
		return Caller{}
	}
	return Caller{fields.Get("name"), fields.Get("means"), fields.Get("role"), fields.Get("session")}
}
