package pause

import (
	"slices"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/marks"
	"sallyport/policy"
)

// What is noted here only words the end of a run.

const stopItsClock = "Start it with `sallyport run` or `run --connect`, which stop the clock of a Node or Python agent."

var (
	leftInPause = cdpgate.Refusal(policy.ReasonPaused,
		"The agent gave up while the run was paused: its own clock kept running, and it left with a command still waiting.", stopItsClock)
	leftInTakeOver = cdpgate.Refusal(policy.ReasonTakenOver,
		"The agent gave up while a person had the page: its own clock kept running, and it left with a command still waiting.", stopItsClock)
	refusedAfterPause = cdpgate.Refusal(policy.ReasonPaused,
		"The agent's last action was refused, since a pause had held it for longer than its client waits, and it made no other.", stopItsClock)
	refusedAfterTakeOver = cdpgate.Refusal(policy.ReasonTakenOver,
		"The agent's last input was refused, since a person took the page over while it waited, and it sent no other.",
		"Have the agent retry after `taken_over`, or take over while it is idle.")
)

var closingMethods = marks.Set(marks.Closing)

// Loss says how a hold cost the agent its last action. It is nil if none did, or the agent has acted since.
func (p *Pause) Loss() *policy.Decision { return p.loss.Load() }

// ClockRuns is true if a client's own timeouts go on while the pause holds it.
func (c *Commands) ClockRuns() bool {
	return slices.ContainsFunc(c.gate.Sessions(), func(s *cdpgate.Session) bool {
		return s.Peer() != nil && !s.Peer().Own && !s.Peer().CanPauseClock()
	})
}

// noteKept is for a command that is about to wait. A client that has finished only tidies up.
func (p *Pause) noteKept(cmd *cdpgate.Command) {
	if on := p.on(); on != nil && !closingMethods[cmd.Method()] && cmd.Method() != "Runtime.releaseObject" {
		cdpgate.Local[waiting](cmd.Peer()).keptBy.Store(on)
	}
}

// followLoss sees each command as it arrives.
func (c *Commands) followLoss(cmd *cdpgate.Command) {
	switch p := c.pause; {
	case closingMethods[cmd.Method()]:
		c.noteLeaving(cmd.Peer())
	case p.Loss() != nil && !p.holds(cmd.Peer()) && (cmd.IsInput() || cmd.Method() == "Page.navigate"):
		p.loss.Store(nil)
	}
}

// noteLeaving is for a client that disconnects, or begins to close its pages.
func (c *Commands) noteLeaving(peer *cdpgate.Peer) {
	on := c.pause.on()
	if on == nil || cdpgate.Local[waiting](peer).keptBy.Load() != on ||
		peer.Own || peer.Context().Err() != nil || frames.IsClosed(c.gate.Done()) || peer.CanPauseClock() {
		return
	}
	if c.pause.TakenOver() {
		c.pause.loss.Store(&leftInTakeOver)
	} else {
		c.pause.loss.Store(&leftInPause)
	}
}
