// Package cdpgate sits on a browser's DevTools connection. It gives each client a root session
// of its own, watches every frame and worker from sessions that clients never see, and forwards
// only the commands that it has judged.
//
// A command goes: client.go (parse, order), command.go (its stages, from the allow-list to the browser),
// handlers.go. A press goes on through input.go, press.go, hittest.go and decide.go; an activation by
// script through activation.go. An event goes: events.go, then watch.go for the gate's own
// sessions or announce.go for a client's.
//
// All else is a feature in a subpackage, which this package knows only by its [Hooks]. Package full lists them.
package cdpgate

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Attempt is something that the agent or a page tried. It never holds typed text.
type Attempt struct {
	Kind   policy.Reason // for Admit: popup, download, permission or websocket
	What   string        // the CDP method, or a word for what the page did
	URL    string        // where it led
	Page   string        // the page that it came from
	Source string        // if set, the address that an allow list judges in place of URL
	Detail map[string]any
}

// Arbiter decides and records for the gate. Its methods must return promptly.
type Arbiter interface {
	// Admit judges an attempt by the policy's allow lists.
	Admit(Attempt) policy.Decision
	// Refuse records a refusal that no policy could lift.
	Refuse(Attempt, policy.Decision)
	// Note records what was done, or quietly left undone.
	Note(a Attempt, message string)
	// Advise is Note for what the person should also be told, once.
	Advise(a Attempt, message string)
}

// Config is what a gate needs.
type Config struct {
	Policy  *policy.Policy
	Arbiter Arbiter
	// Judge decides presses.
	Judge pagestate.Judge
	// AgentProxy is the address in the agent's proxy variables, which a client may pass on as its own.
	AgentProxy string
	// LastWords, if set, is asked when the browser has gone. Unless it gives "", each unanswered command fails with that.
	LastWords func() string
}

// Gate guards one browser. Its exported fields are for its features, and do not change once it has started.
type Gate struct {
	Hooks   Hooks
	Policy  *policy.Policy
	Arbiter Arbiter
	Senders *pagestate.Senders
	Names   page.Names
	Root    *Session // the gate's own, on the browser

	judge      pagestate.Judge
	agentProxy string
	link       *wire.Link
	watcher    string // the script of the gate's world
	supplied   suppliedFrames
	caught     atomic.Int32 // activations being decided
	focusMoves atomic.Int64 // counts the pages' reports that the focus has moved, and the commands that could move it

	// mu also guards the changing fields of every target and session.
	// It is never held while writing to the browser or to a client, or while a hook runs.
	mu       sync.Mutex
	sessions map[string]*Session
	targets  map[string]*target
	ended    endedTargets
	opening  map[chan struct{}]bool // Target.createTarget calls not yet answered
}

// New makes a gate for a browser's DevTools pipe. It reads nothing until Start.
func New(browser frame.Conn, c Config) *Gate {
	g := &Gate{
		Policy: c.Policy, Arbiter: c.Arbiter, Senders: c.Judge.Senders(), Names: page.NewNames(),
		judge: c.Judge, agentProxy: c.AgentProxy, link: wire.NewLink(browser),
		sessions: map[string]*Session{}, targets: map[string]*target{}, opening: map[chan struct{}]bool{},
	}
	g.Root, g.link.LastWords = &Session{gate: g}, c.LastWords
	g.Hooks.OnReport("focus", func(Report) { g.focusMoves.Add(1) })
	return g
}

// Start takes charge of the browser. ctx bounds only the start.
func (g *Gate) Start(ctx context.Context) error {
	if err := g.checkHandlers(); err != nil {
		g.link.Close()
		return err
	}
	g.watcher = g.Names.Watcher(pressRules(g.Policy), g.Hooks.Scripts)
	go func() {
		g.link.Run(g.onEvent)
		g.endTargets()
	}()
	steps := append(g.Root.BeginAll(g.Hooks.FirstSteps),
		g.link.Begin("", "Target.setDiscoverTargets", wire.Object{"discover": true}),
		g.link.Begin("", "Target.setAutoAttach", autoAttach(nil)))
	if err := awaitSteps(ctx, steps); err != nil {
		g.link.Close()
		return fmt.Errorf("take charge of the browser: %w", err)
	}
	return nil
}

// Close drops the browser's pipe and every client.
func (g *Gate) Close() { g.link.Close() }

// Done is closed once the browser's pipe has ended.
func (g *Gate) Done() <-chan struct{} { return g.link.Done() }
