package cdpgate

import (
	"bytes"
	"regexp"
	"strings"

	"sallyport/cdpgate/wire"
)

const (
	maxAddresses   = 4096 // recent requests, and as many older ones
	maxKeptAddress = 4096 // bytes; the network gate compares fewer
)

var (
	netError    = regexp.MustCompile(`("errorText":"|Failed to load resource: )net::ERR_[A-Z0-9_]+"`)
	unescapeURL = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\/`, `/`)
)

// addresses knows where the latest requests went, by their ids. Only the link's goroutine uses it.
type addresses struct{ recent, older map[string]string }

func (a *addresses) note(id, address []byte) {
	if a.recent == nil || len(a.recent) >= maxAddresses {
		a.recent, a.older = map[string]string{}, a.recent
	}
	a.recent[string(id)] = string(address[:min(len(address), maxKeptAddress)])
}

func (a *addresses) of(id []byte) string {
	address, ok := a.recent[string(id)]
	if !ok {
		address = a.older[string(id)]
	}
	return unescapeURL.Replace(address)
}

// stringAfter finds a value without decoding its message, which every request would pay for.
// key has quotes in it, so it cannot match within a string.
func stringAfter(raw []byte, key string) []byte {
	_, rest, _ := bytes.Cut(raw, []byte(key))
	for end := 0; end < len(rest); end++ {
		switch rest[end] {
		case '\\':
			end++
		case '"':
			return rest[:end]
		}
	}
	return nil
}

// followFailures gives an event about a failed request the error that plain Chromium would have had.
func (g *Gate) followFailures(m wire.Message) wire.Message {
	switch m.Method {
	case "Network.requestWillBeSent":
		g.addresses.note(stringAfter(m.Raw, `"requestId":"`), stringAfter(m.Raw, `"request":{"url":"`))
	case "Page.frameStartedNavigating": // A navigation's request has the id of its loader.
		g.addresses.note(stringAfter(m.Raw, `"loaderId":"`), stringAfter(m.Raw, `"url":"`))
	case "Network.loadingFailed":
		return g.nameFailure(m, `"requestId":"`)
	case "Log.entryAdded":
		return g.nameFailure(m, `"networkRequestId":"`)
	}
	return m
}

// nameFailure replaces the error that the browser made of the network gate's broken connection with the gate's own.
func (g *Gate) nameFailure(m wire.Message, idKey string) wire.Message {
	at := netError.FindSubmatchIndex(m.Raw)
	if at == nil || g.config.FailureOf == nil || bytes.HasSuffix(m.Raw[:at[1]], []byte(`ERR_ABORTED"`)) {
		return m
	}
	if name := g.config.FailureOf(g.addresses.of(stringAfter(m.Raw, idKey))); name != "" {
		m.Raw = bytes.Join([][]byte{m.Raw[:at[3]], []byte("net::" + name + `"`), m.Raw[at[1]:]}, nil)
	}
	return m
}
