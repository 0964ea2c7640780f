package cdpgate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Limits for one client.
const (
	stallTimeout   = 30 * time.Second // with a full outbox
	flushTimeout   = 5 * time.Second  // for its last messages once the browser has gone
	maxUnanswered  = 100_000
	maxQueuedBytes = frame.MaxMessage // of commands that wait in the gate
)

// Client describes who is connecting.
type Client struct {
	// LocalFiles is true if it runs as our uid or root, so downloads may go where it says.
	LocalFiles bool
	// TargetID, if set, connects it to that target instead of the browser.
	TargetID string
	// ClockPausable, if set, says whether its clock can be stopped, so that it can wait for a person.
	ClockPausable func() bool
	// FollowsWrites is for a client that waits for held writes by itself, so its commands do not.
	FollowsWrites bool
	// Own is for our own tools, which run no script of the agent's.
	Own bool
	// Save, if set, takes the downloads for the folders that it names, which are not on our side.
	// It returns the file's path once the file is there. LocalFiles then plays no part.
	Save func(d Download, content io.Reader) (path string, err error)
	// Read, if set, supplies the files that it attaches, and must itself keep to allow.uploads.
	// None of our own files is then read for it.
	Read func(path string, visit func(e Upload, content io.Reader) error) error
}

type client struct {
	Client
	gate     *Gate
	ctx      context.Context // ends when the client leaves
	outbox   *wire.Outbox
	openings wire.Lane               // navigations that may wait for a person
	root     atomic.Pointer[session] // what its commands with no sessionId go to

	unanswered, queuedBytes atomic.Int64

	arrivals, judged wire.Lane    // commands that met the brake on entering the gate, and on leaving it
	keptBy           atomic.Value // what Brake.on gave when one of its commands last met the brake

	curtain *curtain
	person  bool // it is a person's hands, and has no connection

	release atomic.Pointer[command] // of a mouse button, if it is not answered yet

	habits   habits
	spending spending
}

// Serve relays between one client and the browser until either goes, and closes conn.
func (g *Gate) Serve(ctx context.Context, conn frame.Conn, who Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &client{Client: who, gate: g, ctx: ctx}
	c.curtain = &curtain{Conn: conn, client: c, unseen: map[string]bool{}}
	c.outbox = wire.NewOutbox(c.curtain, stallTimeout)
	stalled := make(chan bool, 1)
	go func() { stalled <- c.outbox.Run() }()
	go func() {
		select {
		case <-g.Done():
			time.AfterFunc(flushTimeout, cancel)
		case <-ctx.Done():
		}
		c.outbox.End()
	}()

	if err := c.connect(); err != nil {
		return fmt.Errorf("attach the client: %w", err)
	}
	for {
		raw, err := conn.Read()
		if errors.Is(err, frame.ErrTooLarge) {
			const message = "A client sent a DevTools message larger than 256 MiB, so it was disconnected."
			g.config.Arbiter.Refuse(Attempt{What: "client"}, refusal(policy.ReasonLimit, message, "Send less at once."))
		}
		if err != nil {
			break
		}
		c.receive(raw)
	}
	c.noteLeaving()
	cancel()
	if <-stalled {
		const message = "A client read nothing for 30 s with 8 MiB waiting, so it was disconnected."
		g.config.Arbiter.Refuse(Attempt{What: "client"}, refusal(policy.ReasonLimit, message, "Keep reading the DevTools connection."))
		return errors.New("the client stopped reading")
	}
	return nil
}

// connect gives the client a browser session of its own, which ends when it leaves.
func (c *client) connect() error {
	g := c.gate
	var attached attachment
	// Not c.ctx: a session that arrived after we gave up would never be detached.
	ctx, cancel := context.WithTimeout(context.Background(), watchTimeout)
	defer cancel()
	if err := g.link.Call(ctx, "", "Target.attachToBrowserTarget", nil, &attached); err != nil {
		return err
	}
	top := &session{id: attached.Session, client: c, secret: c.TargetID != ""}
	g.mu.Lock()
	g.sessions[top.id] = top
	g.mu.Unlock()
	context.AfterFunc(c.ctx, func() { c.disconnect(top) })
	if c.TargetID == "" {
		c.root.Store(top)
		return nil
	}
	if g.hides(targetInfo{ID: c.TargetID}) {
		return noSuchTarget
	}
	params := wire.Object{"targetId": c.TargetID, "flatten": true}
	if err := g.link.Call(ctx, top.id, "Target.attachToTarget", params, &attached); err != nil {
		return err
	}
	root := g.session(attached.Session)
	if root == nil {
		return noSuchTarget
	}
	c.root.Store(root)
	return nil
}

func (c *client) disconnect(top *session) {
	c.gate.readForms() // Its contexts may end with it.
	c.gate.link.Send("", "Target.detachFromTarget", wire.Object{"sessionId": top.id}, nil)
	c.gate.forgetContexts(func(_ string, endsWith *client) bool { return endsWith == c })
}

func (c *client) patient() bool { return c.ClockPausable != nil && c.ClockPausable() }

// waits is how long the client is known to wait for an answer, or 0.
func (c *client) waits() time.Duration { return time.Duration(c.habits.waits.Load()) }

func (c *client) isRoot(s *session) bool { return c.root.Load() == s }

func (c *client) rootID() string {
	if root := c.root.Load(); root != nil {
		return root.id
	}
	return ""
}

// takesAWhile holds the commands whose handlers copy files, read forms or wait for writes.
var takesAWhile = wordSet(`DOM.setFileInputFiles Input.dispatchDragEvent
	Browser.close Page.close Target.closeTarget Target.disposeBrowserContext`)

// receive takes one message from the client. It never waits for the browser.
func (c *client) receive(raw []byte) {
	parsed, err := wire.ParseCommand(raw)
	cmd := &command{Command: parsed, client: c, held: c.gate.config.Pause.heldSoFar(), turns: c.gate.config.Pause.turnsSoFar()}
	if c.unanswered.Add(1) > maxUnanswered {
		cmd.refuse(refusal(policy.ReasonLimit, "100,000 commands are already unanswered.", "Wait for their replies."))
		return
	}
	if err != nil {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "A DevTools message was not forwarded: "+err.Error()+".",
			"Send one JSON object with id, method, and optionally params and sessionId."))
		return
	}
	if cmd.Method == "Input.dispatchMouseEvent" && cmd.has(mouseReleased) {
		cmd.ended = make(chan struct{})
		c.release.CompareAndSwap(nil, cmd)
	}
	cmd.followLoss()
	if c.braked() || !c.arrivals.Idle() || !c.judged.Idle() {
		cmd.queue(&c.arrivals, func() { c.dispatch(cmd) })
	} else {
		c.dispatch(cmd)
	}
}

// dispatch finds a command's session, and runs it there in its turn.
func (c *client) dispatch(cmd *command) {
	g := c.gate
	cmd.arrived = time.Now()
	s := c.root.Load()
	if cmd.Session != "" {
		if s = g.session(cmd.Session); s == nil || !c.knows(s) {
			if s != nil {
				cmd.note("It named a session that is not this client's.")
			}
			cmd.Session = ""
			cmd.fail(wire.SessionGone)
			return
		}
	}
	cmd.session = s
	g.mu.Lock()
	ready := s.target == nil || closed(s.target.settled)
	g.mu.Unlock()
	if ready && s.commands.Idle() && !takesAWhile[cmd.Method] {
		cmd.run()
	} else {
		cmd.queue(&s.commands, cmd.run)
	}
}

func (c *client) knows(s *session) bool { return s.client == c && !s.secret && !c.isRoot(s) }
