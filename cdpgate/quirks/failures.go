package quirks

import (
	"bytes"
	"regexp"
	"strings"

	"sallyport/cdpgate"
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

// failures knows where the latest requests went, by their ids. Only the link's goroutine uses it.
type failures struct {
	failureOf     func(address string) string
	recent, older map[string]string
}

// nameFailures gives a failed request the error that plain Chromium would have had.
func nameFailures(g *cdpgate.Gate, failureOf func(address string) string) {
	f := &failures{failureOf: failureOf}
	g.Hooks.Event.Add(f.onEvent)
	g.Hooks.ClientEvent.Add(func(e cdpgate.Event, next func()) {
		f.onEvent(e)
		next()
	})
	g.Hooks.Announce.Add(func(e *cdpgate.Event, next func()) {
		switch e.Method {
		case "Network.loadingFailed":
			e.Message = f.rename(e.Message, `"requestId":"`)
		case "Log.entryAdded":
			e.Message = f.rename(e.Message, `"networkRequestId":"`)
		}
		next()
	})
	g.Hooks.Handle("Page.navigate", func(cmd *cdpgate.Command, next func()) {
		cmd.OnReply(func(m wire.Message, relay func(wire.Message)) { relay(f.rename(m, `"loaderId":"`)) })
		next()
	})
}

func (f *failures) onEvent(e cdpgate.Event) {
	switch e.Method {
	case "Network.requestWillBeSent":
		f.note(stringAfter(e.Raw, `"requestId":"`), stringAfter(e.Raw, `"request":{"url":"`))
	case "Page.frameStartedNavigating": // A navigation's request has the id of its loader.
		f.note(stringAfter(e.Raw, `"loaderId":"`), stringAfter(e.Raw, `"url":"`))
	}
}

func (f *failures) note(id, address []byte) {
	if f.recent == nil || len(f.recent) >= maxAddresses {
		f.recent, f.older = map[string]string{}, f.recent
	}
	f.recent[string(id)] = string(address[:min(len(address), maxKeptAddress)])
}

func (f *failures) addressOf(id []byte) string {
	address, ok := f.recent[string(id)]
	if !ok {
		address = f.older[string(id)]
	}
	return unescapeURL.Replace(address)
}

// rename replaces the error that the browser made of the network gate's broken connection with the gate's own.
func (f *failures) rename(m wire.Message, idKey string) wire.Message {
	at := netError.FindSubmatchIndex(m.Raw)
	if at == nil || bytes.HasSuffix(m.Raw[:at[1]], []byte(`ERR_ABORTED"`)) {
		return m
	}
	if name := f.failureOf(f.addressOf(stringAfter(m.Raw, idKey))); name != "" {
		m.Raw = bytes.Join([][]byte{m.Raw[:at[3]], []byte("net::" + name + `"`), m.Raw[at[1]:]}, nil)
	}
	return m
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
