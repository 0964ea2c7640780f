package cdpgate

import (
	"slices"
	"strings"

	"sallyport/policy"
)

// What is noted here only words the end of a run.

const stopItsClock = "Start it with `sallyport run` or `run --connect`, which stop the clock of a Node or Python agent."

var (
	leftInPause = refusal(policy.ReasonPaused,
		"The agent gave up while the run was paused: its own clock kept running, and it left with a command still waiting.", stopItsClock)
	leftInTakeOver = refusal(policy.ReasonTakenOver,
		"The agent gave up while a person had the page: its own clock kept running, and it left with a command still waiting.", stopItsClock)
	refusedAfterPause = refusal(policy.ReasonPaused,
		"The agent's last action was refused, since a pause had held it for longer than its client waits, and it made no other.", stopItsClock)
	refusedAfterTakeOver = refusal(policy.ReasonTakenOver,
		"The agent's last input was refused, since a person took the page over while it waited, and it sent no other.",
		"Have the agent retry after `taken_over`, or take over while it is idle.")
)

var closingMethods = wordSet(`Browser.close Page.close Target.closeTarget Target.disposeBrowserContext`)

// Loss says how a hold cost the agent its last action. It is nil if none did, or the agent has acted since.
func (b *Pause) Loss() *policy.Decision { return b.loss.Load() }

// ClockRuns is true if a client's own timeouts go on while the brake holds it.
func (g *Gate) ClockRuns() bool {
	return slices.ContainsFunc(g.allSessions(), func(s *session) bool { return s.client != nil && !s.client.Own && !s.client.patient() })
}

// noteKept is for a command that is about to wait. A client that has finished only tidies up.
func (cmd *command) noteKept() {
	if on := cmd.client.gate.config.Pause.on(); on != nil && !closingMethods[cmd.Method] && cmd.Method != "Runtime.releaseObject" {
		cmd.client.keptBy.Store(on)
	}
}

// followLoss sees each command as it arrives.
func (cmd *command) followLoss() {
	c := cmd.client
	switch b := c.gate.config.Pause; {
	case b == nil:
	case closingMethods[cmd.Method]:
		c.noteLeaving()
	case b.Loss() != nil && !c.braked() && (strings.HasPrefix(cmd.Method, "Input.") || cmd.Method == "Page.navigate"):
		b.loss.Store(nil)
	}
}

// noteLeaving is for a client that disconnects, or begins to close its pages.
func (c *client) noteLeaving() {
	g := c.gate
	on := g.config.Pause.on()
	if on == nil || c.keptBy.Load() != on || c.Own || c.ctx.Err() != nil || closed(g.Done()) || c.patient() {
		return
	}
	if g.takenOver() {
		g.config.Pause.loss.Store(&leftInTakeOver)
	} else {
		g.config.Pause.loss.Store(&leftInPause)
	}
}
