package guardtest

import (
	"context"

	"sallyport/internal/gate/pagestate"
)

// Tab shows one page that its site made, and never keeps anything waiting.
type Tab struct{ _ int } // Two of no size could be one.

// URL is on the host that New lets the agent write to.
func (*Tab) URL() string { return "https://app.test/new" }

// Document never changes.
func (*Tab) Document() string { return "one" }

// AgentModified is false.
func (*Tab) AgentModified() bool { return false }

// Supplied is false.
func (*Tab) Supplied() bool { return false }

// Picture gives none.
func (*Tab) Picture(context.Context) []byte { return nil }

// Closed never closes.
func (*Tab) Closed() <-chan struct{} { return nil }

// CatchUp has nothing to wait for.
func (*Tab) CatchUp(context.Context) bool { return true }

// Hold holds nothing.
func (*Tab) Hold() func(pagestate.Ending) { return func(pagestate.Ending) {} }

// Banner shows nothing.
func (*Tab) Banner(string) {}
