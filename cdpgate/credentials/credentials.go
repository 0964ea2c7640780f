// Package credentials fills an approved credential into a page, and scrubs its password from all that clients are sent.
//
// This is weaker than replacing a placeholder at the network gate. A script of the agent's can read the filled password and
// re-encode or draw it, and the hash that the page sends is not scrubbed. A page that reads its fields on mousedown still finds
// the placeholders.
package credentials

import (
	"context"
	_ "embed"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
)

// fillLasts is how long a page has to read a filled password.
const fillLasts = 5 * time.Second

// Source is the page script. Other scripts ask it which fields may hold a secret.
//
//go:embed fill.js
var Source string

// Secrets is what has been put into one browser's pages.
type Secrets struct {
	gate     *cdpgate.Gate
	scrubber atomic.Pointer[placeholders.Scrubber] // nil while there is none

	mu    sync.Mutex
	known []placeholders.Credential
}

// filled is the latest document of a tab that was given a credential. No earlier one comes back.
type filled struct{ document atomic.Value }

// Install provides the Fill hook.
func Install(g *cdpgate.Gate) *Secrets {
	s := &Secrets{gate: g}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: Source, Start: "offerFill"})
	g.Hooks.Fill = s.fill
	g.Hooks.Outgoing = append(g.Hooks.Outgoing, func(message []byte) []byte {
		if scrubber := s.scrubber.Load(); scrubber != nil {
			return ScrubMessage(message, scrubber.Bytes)
		}
		return message
	})
	return s
}

// Filled is true for a tab whose document was given a credential. Its scripts may show that at any time.
func Filled(t *cdpgate.Tab) bool { return cdpgate.Local[filled](t).document.Load() == t.Document() }

func (s *Secrets) fill(ctx context.Context, t *cdpgate.Tab, at cdpgate.ElementRef, fill *pagestate.Fill) bool {
	names := s.gate.Names
	s.Add(placeholders.Credential{Name: fill.Secret, User: fill.User, Password: fill.Password})
	s.mu.Lock() // Or of two fills, the earlier document could be stored last.
	cdpgate.Local[filled](t).document.Store(t.Document())
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, cdpgate.ReadTimeout)
	defer cancel()
	// As an argument, since a debugger can ask for the text of any script.
	order := wire.Object{"origin": fill.Origin, "fields": fill.Fields, "user": fill.User, "password": fill.Password}
	var reply struct {
		Result struct {
			Fill int `json:"value"`
		} `json:"result"`
	}
	if at.Supplied() || at.Session.Call(ctx, "Runtime.callFunctionOn", wire.Object{
		"functionDeclaration": names.Function("function (...all) { return " + names.API + ".fill(...all) }"),
		"uniqueContextId":     at.World, "silent": true, "returnByValue": true,
		"arguments": []wire.Object{{"value": at.Element}, {"value": order}},
	}, &reply) != nil || reply.Result.Fill == 0 {
		at.Tell("unfill", 0)
		return false
	}
	go func() {
		select {
		case <-fill.Sent:
		case <-time.After(fillLasts):
		case <-t.Ended():
		}
		at.Tell("unfill", reply.Result.Fill)
	}()
	return true
}

// Add has a password scrubbed from now on.
func (s *Secrets) Add(c placeholders.Credential) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.known, c) {
		s.known = append(s.known, c)
		s.scrubber.Store(placeholders.PasswordScrubber(s.known...))
	}
}

// Text scrubs a text.
func (s *Secrets) Text(text string) string {
	if scrubber := s.scrubber.Load(); scrubber != nil {
		return scrubber.Text(text)
	}
	return text
}

// Bytes is Text for bytes.
func (s *Secrets) Bytes(text []byte) []byte {
	if scrubber := s.scrubber.Load(); scrubber != nil {
		return scrubber.Bytes(text)
	}
	return text
}
