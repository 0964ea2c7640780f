package cdpgate

import (
	"math"
	"strings"
	"time"

	"sallyport/cdpgate/internal/methods"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Command is one command of a peer. It is answered exactly once: by the browser, or by Reply, Fail or a refusal.
type Command struct {
	Locals
	Arrived time.Time // when its session was looked up

	message wire.Command
	peer    *Peer
	session *Session

	edited   bool // by a feature, since its names were checked
	final    bool // features can edit it no more
	isolated bool // it runs script in an isolated world
	pinned   bool // its context's number was swapped for the unique id
	forceful bool // it is a script that names an action, or accepts a dialog
	types    bool // it is a key that only types a character, or the release of a key
	waits    bool // one of inLane may wait

	inLane   Filters[*Tab]
	onReply  func(wire.Message)
	replies  []func(m wire.Message, next func(wire.Message))
	outcome  func() *policy.Decision
	onAnswer []func()
}

// Method never changes.
func (cmd *Command) Method() string { return cmd.message.Method }

// Params must be changed only by Edit or Replace. It is nil once the command has been sent.
func (cmd *Command) Params() wire.Value { return cmd.message.Params }

// Peer is who sent it.
func (cmd *Command) Peer() *Peer { return cmd.peer }

// Session is where it goes. It is nil at the Arrive hook.
func (cmd *Command) Session() *Session { return cmd.session }

// Tab is its session's tab, or nil.
func (cmd *Command) Tab() *Tab { return cmd.session.Tab() }

// IsInput is true for the methods of the Input domain.
func (cmd *Command) IsInput() bool { return strings.HasPrefix(cmd.Method(), "Input.") }

// Isolated is true, from the Checked hook on, if it runs script in an isolated world.
func (cmd *Command) Isolated() bool { return cmd.isolated }

var unknownMethod = Refusal(policy.ReasonCDPMethod, "The gate does not know this DevTools method.",
	"Check its name; a method newer than this Sallyport needs an upgrade.")

// run takes a command through its stages:
//
//  1. The allow-list of methods, and the wait for its target to be watched.
//  2. The Command hook.
//  3. The check that it names nothing of the gate's.
//  4. The Checked hook, and the features' filters for its method. If any has edited it, stage 3 again.
//  5. The gate's handler for its method, which for input decides the press. No feature can edit it from here on.
//  6. The Send hook, and the browser.
func (cmd *Command) run() {
	hooks := &cmd.peer.gate.Hooks
	switch class := methods.Of(cmd.Method()); {
	case class == methods.Unknown:
		cmd.Refuse(unknownMethod)
	case class == methods.Ignore:
		cmd.Note("Answered with an empty success, and not forwarded.")
		cmd.Succeed()
	case class != methods.Pass && class != methods.Judge:
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, cmd.Method()+" could go around the gate or reach the host.",
			"No policy allows it; do without it."))
	case !cmd.peer.gate.mayRun(cmd.peer.ctx, cmd.session.target):
		cmd.Fail(targetClosed)
	default:
		hooks.Command.run(cmd, func() {
			cmd.checkNames(func() { hooks.Checked.run(cmd, cmd.handle) })
		})
	}
}

func (cmd *Command) handle() {
	handler := handlers[cmd.Method()]
	if handler == nil {
		handler = (*Command).forward
	}
	cmd.peer.gate.Hooks.handlers[cmd.Method()].run(cmd, func() {
		if cmd.final = true; cmd.edited {
			cmd.checkNames(func() { handler(cmd) })
		} else {
			handler(cmd)
		}
	})
}

func (cmd *Command) forward() { cmd.forwardThen(cmd.relay) }

// forwardThen sends the command on. onReply runs on the link's goroutine and must answer the client.
func (cmd *Command) forwardThen(onReply func(wire.Message)) {
	g := cmd.peer.gate
	if cmd.onReply = onReply; !cmd.types {
		g.focusMoves.Add(1)
	}
	g.Hooks.Send.run(cmd, func() {
		params := cmd.Params()
		cmd.message.Params = nil // It may be large, and the reply far off.
		g.link.Send(cmd.session.id, cmd.Method(), params, cmd.takeReply)
	})
}

// OnReply adds a filter for the browser's reply. The last one added sees it first.
func (cmd *Command) OnReply(filter func(m wire.Message, next func(wire.Message))) {
	cmd.replies = append(cmd.replies, filter)
}

func (cmd *Command) takeReply(m wire.Message) {
	last := len(cmd.replies) - 1
	if last < 0 {
		cmd.onReply(m)
		return
	}
	filter := cmd.replies[last]
	cmd.replies = cmd.replies[:last]
	filter(m, cmd.takeReply)
}

// Abort is Fail for the Send hook. It comes as an error of the browser's would, since handlers have state to undo.
func (cmd *Command) Abort(failure *wire.Error) {
	if m, err := wire.Peek(wire.Failed(math.MaxInt32, cmd.session.id, failure)); err == nil {
		cmd.takeReply(m)
	}
}

func (cmd *Command) relay(m wire.Message) {
	if cmd.pinned {
		if failure := m.Failure(); failure != nil && failure.Message == "uniqueContextId not found" {
			cmd.Fail(noSuchWorld)
			return
		}
	}
	cmd.answer(m.Readdress(cmd.message.ID, cmd.peer.rootID()))
}

// Replace gives the command other parameters. It panics once the gate has begun to judge them.
func (cmd *Command) Replace(params wire.Value) {
	if cmd.final {
		panic("cdpgate: a feature edited " + cmd.Method() + " after it was judged")
	}
	cmd.message.Params, cmd.edited = params, true
}

// Edit is Replace for some members, as wire.Edit takes them. If it returns false, the command has been refused.
func (cmd *Command) Edit(changes wire.Object) bool {
	cmd.Replace(cmd.Params())
	return cmd.edit(changes)
}

func (cmd *Command) edit(changes wire.Object) bool {
	params, err := wire.Edit(cmd.Params(), changes)
	if err != nil {
		cmd.Refuse(UnreadableParams)
		return false
	}
	cmd.message.Params = params
	return true
}

// Decode reads the parameters. If it returns false, the command has been refused.
func (cmd *Command) Decode(into any) bool {
	err := wire.Decode(cmd.Params(), into)
	if err != nil {
		cmd.Refuse(UnreadableParams)
	}
	return err == nil
}

// Queue is Enqueue between the Queued and Dequeued hooks.
func (cmd *Command) Queue(lane *wire.Lane, job func()) {
	hooks := &cmd.peer.gate.Hooks
	hooks.Queued.notify(cmd)
	cmd.Enqueue(lane, func() { hooks.Dequeued.run(cmd, job) })
}

// Enqueue runs job in a lane, unless too much already waits.
func (cmd *Command) Enqueue(lane *wire.Lane, job func()) {
	done, fits := cmd.CountAsQueued()
	if !fits {
		done()
		cmd.Refuse(Refusal(policy.ReasonLimit, "256 MiB of commands already wait in the gate.", "Wait for their replies."))
		return
	}
	lane.Add(func() {
		defer done()
		job()
	})
}

// CountAsQueued counts the command toward its client's limit until done is called.
func (cmd *Command) CountAsQueued() (done func(), fits bool) {
	size, queued := int64(len(cmd.Params())), &cmd.peer.queuedBytes
	return func() { queued.Add(-size) }, queued.Add(size) <= maxQueuedBytes
}
