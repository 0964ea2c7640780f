package policy

import (
	"slices"
	"strings"

	"sallyport/internal/gate/payload"
)

// devServerEvents is what the clients of Next.js and Vite tell their development servers unasked. Each pattern counts as one
// operation, so that a person answers once and not for each event and route. It lets nothing out.
var devServerEvents = []payload.Pattern{
	{Fields: map[string][]string{"event": strings.Fields(`ping client-success client-warning client-error client-hmr-latency
		client-full-reload client-reload-page client-added-page client-removed-page server-component-reload-page span-end`)}},
	{Fields: map[string][]string{"type": {"turbopack-subscribe", "turbopack-unsubscribe"}}},
	{Fields: map[string][]string{"type": {"custom"}, "event": {"vite:invalidate", "vite:forward-console"}}},
}

// HotReload guesses whether a message is on the hot-reload socket of a development server.
func (r Request) HotReload() bool {
	return r.Method == payload.Message && (r.Header.Get("Sec-Websocket-Protocol") == payload.ViteProtocol ||
		strings.HasSuffix(r.URL.Path, "/_next/webpack-hmr") || strings.HasSuffix(r.URL.Path, "/_next/hmr"))
}

// devServerPattern is the wider pattern by which an operation goes, if it has one.
func (r Request) devServerPattern(o payload.Operation, own payload.Pattern) payload.Pattern {
	if i := slices.IndexFunc(devServerEvents, func(p payload.Pattern) bool { return r.HotReload() && p.Admits(o) }); i >= 0 {
		return devServerEvents[i]
	}
	return own
}
