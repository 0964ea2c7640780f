// Package sockets makes a WebSocket to a host that is not allowed fail in the page, and records which page tried.
// A page can get around it; the network gate then refuses.
package sockets

import (
	_ "embed"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/hostlist"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

var (
	//go:embed sockets.js
	guard string
	//go:embed relay.js
	relay string
)

// Install puts the guard into every page and worker before it runs.
func Install(g *cdpgate.Gate) {
	event := page.RandomName() // carries a report from the page's world to the gate's
	script := g.Names.Wrap(hostlist.Source+guard, "guardSockets", append([]string{}, g.Policy.Allow.WebSockets...), g.Names.Binding, event)
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: relay, Start: "relaySockets", Arguments: []any{event}})
	frames.AdmitReported(g, policy.ReasonWebSocket)
	g.Hooks.SetUp.Add(func(u *cdpgate.SetUp) {
		switch {
		case u.Worker:
			u.InRenderer = append(u.InRenderer,
				cdpgate.Step{Method: "Runtime.addBinding", Params: wire.Object{"name": g.Names.Binding}},
				cdpgate.Step{Method: "Runtime.evaluate", Params: wire.Object{"expression": script}})
		case u.Document:
			u.InRenderer = append(u.InRenderer,
				cdpgate.Step{Method: "Page.addScriptToEvaluateOnNewDocument", Params: wire.Object{"source": script, "runImmediately": true}})
		}
	})
}
