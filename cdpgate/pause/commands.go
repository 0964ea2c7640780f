package pause

import (
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
)

// Commands holds back one gate's commands.
type Commands struct {
	pause *Pause
	gate  *cdpgate.Gate

	sending sync.Mutex // held while a command is written
}

// waiting is a client's commands that have met the pause.
type waiting struct {
	arrivals, judged wire.Lane    // on entering the gate, and on leaving it
	keptBy           atomic.Value // what Pause.on gave when one last did
}

// stamp is how things stood when a command came.
type stamp struct {
	held    time.Duration
	turns   int64
	presses bool // it is a space on a control, and so no typing
}

// Install holds a command back wherever it is: as it arrives, after any wait in the gate, and on its way to the browser.
func Install(g *cdpgate.Gate, p *Pause) *Commands {
	c := &Commands{pause: p, gate: g}
	g.Hooks.TakenOver = p.TakenOver
	g.Hooks.Arrive.Add(c.onArrive)
	g.Hooks.Queued.Add(p.noteKept)
	g.Hooks.Dequeued.Add(func(cmd *cdpgate.Command, next func()) {
		if p.awaitRelease(cmd.Peer()) {
			c.unlessStale(cmd, false, next)
		}
	})
	g.Hooks.Checked.Add(func(cmd *cdpgate.Command, next func()) { c.unlessStale(cmd, true, next) })
	g.Hooks.Press.Add(c.onPress)
	g.Hooks.Send.Add(c.onSend)
	g.Hooks.Leave.Add(c.noteLeaving)
	return c
}

func (p *Pause) holds(peer *cdpgate.Peer) bool { return !peer.IsPerson() && p.on() != nil }

// awaitRelease returns false if the peer leaves first.
func (p *Pause) awaitRelease(peer *cdpgate.Peer) bool {
	if !peer.IsPerson() {
		p.Await(peer.Context())
	}
	return peer.Context().Err() == nil
}

// Enqueue runs job in a lane once the pause is off. Unlike Command.Queue, it leaves the check for a stale command to a later stage.
func (p *Pause) Enqueue(cmd *cdpgate.Command, lane *wire.Lane, job func()) {
	p.noteKept(cmd)
	cmd.Enqueue(lane, func() {
		if p.awaitRelease(cmd.Peer()) {
			job()
		}
	})
}

func (c *Commands) onArrive(cmd *cdpgate.Command, next func()) {
	*cdpgate.Local[stamp](cmd) = stamp{held: c.pause.heldSoFar(), turns: c.pause.Turns()}
	c.followLoss(cmd)
	if w := cdpgate.Local[waiting](cmd.Peer()); c.pause.holds(cmd.Peer()) || !w.arrivals.Idle() || !w.judged.Idle() {
		cmd.Queue(&w.arrivals, next)
	} else {
		next()
	}
}

// onSend is for a command that may have been under way as the pause came on.
func (c *Commands) onSend(cmd *cdpgate.Command, next func()) {
	peer := cmd.Peer()
	w := cdpgate.Local[waiting](peer)
	if !c.pause.holds(peer) && w.judged.Idle() && c.send(peer, next) {
		return
	}
	c.pause.noteKept(cmd)
	done, _ := cmd.CountAsQueued() // So that newer commands meet the limit.
	w.judged.Add(func() {
		defer done()
		for c.pause.awaitRelease(peer) {
			if c.stale(cmd, true) {
				cmd.Abort(c.staleFailure(cmd))
				return
			}
			if c.send(peer, next) {
				return
			}
		}
		cmd.Abort(wire.SessionGone)
	})
}

// send is false if a person has taken over since the pause was looked at.
func (c *Commands) send(peer *cdpgate.Peer, write func()) (sent bool) {
	c.BetweenCommands(func() {
		if sent = peer.IsPerson() || !c.pause.TakenOver(); sent {
			write()
		}
	})
	return sent
}

// BetweenCommands runs f while no command is being written, so that a take-over comes before each or after it.
func (c *Commands) BetweenCommands(f func()) {
	c.sending.Lock()
	defer c.sending.Unlock()
	f()
}
