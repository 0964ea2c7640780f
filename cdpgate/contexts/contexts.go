// Package contexts knows which browser contexts clients have made, for the features that keep something for each.
package contexts

import (
	"maps"
	"slices"
	"sync"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
)

// Registry holds one browser's contexts. Its functions are set before the gate starts.
type Registry struct {
	// OnForget is called when contexts, or a client, may have gone.
	OnForget func()
	// OnDispose is told of each context that a client has disposed of.
	OnDispose func(id string)

	gate *cdpgate.Gate

	mu      sync.Mutex
	created map[string]*cdpgate.Peer // each with the client that it ends with, if any
}

type params struct {
	ID              string `json:"browserContextId"`
	DisposeOnDetach bool   `json:"disposeOnDetach"`
}

// Install follows the making and the end of contexts.
func Install(g *cdpgate.Gate) *Registry {
	r := &Registry{gate: g, created: map[string]*cdpgate.Peer{}}
	g.Hooks.Handle("Target.createBrowserContext", onSuccess(r.onCreated))
	g.Hooks.Handle("Target.disposeBrowserContext", onSuccess(func(_ *cdpgate.Command, asked, _ params) {
		r.forget(func(id string, _ *cdpgate.Peer) bool { return id == asked.ID })
		r.OnDispose(asked.ID)
	}))
	g.Hooks.Detached.Add(func(peer *cdpgate.Peer) {
		r.forget(func(_ string, endsWith *cdpgate.Peer) bool { return endsWith == peer })
	})
	return r
}

// onSuccess makes a filter that calls note before the client hears that its command has succeeded.
func onSuccess(note func(cmd *cdpgate.Command, asked, result params)) func(*cdpgate.Command, func()) {
	return func(cmd *cdpgate.Command, next func()) {
		var asked, result params
		if !cmd.Decode(&asked) {
			return
		}
		cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
			if m.Result(&result) == nil {
				note(cmd, asked, result)
			}
			relay(m)
		})
		next()
	}
}

func (r *Registry) onCreated(cmd *cdpgate.Command, asked, result params) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.created[result.ID] = nil; asked.DisposeOnDetach {
		r.created[result.ID] = cmd.Peer()
	}
}

func (r *Registry) forget(gone func(id string, endsWith *cdpgate.Peer) bool) {
	r.mu.Lock()
	maps.DeleteFunc(r.created, gone)
	r.mu.Unlock()
	r.OnForget()
}

// Created is true for a context that a client made.
func (r *Registry) Created(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, created := r.created[id]
	return created
}

// Key is "" for the default context, whose id clients may or may not give.
func (r *Registry) Key(id string) (key string, known bool) {
	if id == "" || r.Created(id) {
		return id, true
	}
	return "", slices.ContainsFunc(r.gate.Sessions(), func(s *cdpgate.Session) bool { return s.Info().Context == id })
}
