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
	stallTimeout   = 30 * time.Second // with a full outbox //limit:client-stall
	flushTimeout   = 5 * time.Second  // for its last messages once the browser has gone
	maxUnanswered  = 100_000          //limit:unanswered-commands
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

// Download is an allowed download that is complete.
type Download struct {
	Folder string // as the client named it
	Name   string // as the page suggested it, so not yet safe
	Size   int64
}

// Upload is one file or folder of what a client attaches.
type Upload struct {
	Path     string // beneath what was attached, which itself is "."
	Folder   bool
	Size     int64
	Modified time.Time
}

// Peer is a connected client, or a person who has taken over.
type Peer struct {
	Client
	Locals
	// Waits and Resending label its questions: how long it is known to wait for an answer, as a
	// time.Duration or 0, and whether its latest action is one that it repeats by itself.
	Waits     atomic.Int64
	Resending atomic.Bool

	person bool
	gate   *Gate
	ctx    context.Context
	outbox *wire.Outbox            // nil for a person
	root   atomic.Pointer[Session] // what its commands with no sessionId go to

	unanswered, queuedBytes atomic.Int64
}

// Context ends when the peer leaves.
func (p *Peer) Context() context.Context { return p.ctx }

// IsPerson is true for a person who has taken over.
func (p *Peer) IsPerson() bool { return p.person }

// CanPauseClock is true if it can wait for a person, however long that takes.
func (p *Peer) CanPauseClock() bool { return p.ClockPausable != nil && p.ClockPausable() }

// Timeout is how long it is known to wait for an answer, or 0.
func (p *Peer) Timeout() time.Duration { return time.Duration(p.Waits.Load()) }

// Serve relays between one client and the browser until either goes, and closes conn.
func (g *Gate) Serve(ctx context.Context, conn frame.Conn, who Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	p, out := &Peer{Client: who, gate: g, ctx: ctx}, conn
	for _, wrap := range g.Hooks.Connect {
		out = wrap(p, out)
	}
	p.outbox = wire.NewOutbox(out, stallTimeout)
	p.outbox.Direct, _ = out.(frame.Prompt)
	stalled := make(chan bool, 1)
	go func() { stalled <- p.outbox.Run() }()
	go func() {
		select {
		case <-g.Done():
			time.AfterFunc(flushTimeout, cancel)
		case <-ctx.Done():
		}
		p.outbox.End()
	}()

	if err := p.connect(); err != nil {
		return fmt.Errorf("attach the client: %w", err)
	}
	for {
		raw, err := conn.Read()
		if errors.Is(err, frame.ErrTooLarge) {
			const message = "A client sent a DevTools message larger than 256 MiB, so it was disconnected."
			g.Arbiter.Refuse(Attempt{What: "client"}, Refusal(policy.ReasonLimit, message, "Send less at once."))
		}
		if err != nil {
			break
		}
		p.receive(raw)
	}
	g.Hooks.Leave.notify(p)
	cancel()
	if <-stalled {
		const message = "A client read nothing for 30 s with 8 MiB waiting, so it was disconnected."
		g.Arbiter.Refuse(Attempt{What: "client"}, Refusal(policy.ReasonLimit, message, "Keep reading the DevTools connection."))
		return errors.New("the client stopped reading")
	}
	return nil
}

// connect gives the client a browser session of its own, which ends when it leaves.
func (p *Peer) connect() error {
	g := p.gate
	var attached attachment
	// Not p.ctx: a session that arrived after we gave up would never be detached.
	ctx, cancel := context.WithTimeout(context.Background(), watchTimeout)
	defer cancel()
	if err := g.link.Call(ctx, "", "Target.attachToBrowserTarget", nil, &attached); err != nil {
		return err
	}
	root := &Session{gate: g, id: attached.Session, peer: p, secret: p.TargetID != ""}
	g.addSession(root)
	top := root.id
	context.AfterFunc(p.ctx, func() {
		g.Hooks.Disconnect.notify(p)
		g.link.Send("", "Target.detachFromTarget", wire.Object{"sessionId": top}, nil)
		g.Hooks.Detached.notify(p)
	})
	if p.TargetID != "" {
		if g.Hides(TargetInfo{ID: p.TargetID}) {
			return noSuchTarget
		}
		if err := g.link.Call(ctx, top, "Target.attachToTarget", wire.Object{"targetId": p.TargetID, "flatten": true}, &attached); err != nil {
			return err
		}
		if root = g.session(attached.Session); root == nil {
			return noSuchTarget
		}
	}
	p.root.Store(root)
	return nil
}

func (p *Peer) isRoot(s *Session) bool { return p.root.Load() == s }

func (p *Peer) rootID() string {
	if root := p.root.Load(); root != nil {
		return root.id
	}
	return ""
}

// receive takes one message from the client. It never waits for the browser.
func (p *Peer) receive(raw []byte) {
	parsed, err := wire.ParseCommand(raw)
	cmd := &Command{message: parsed, peer: p}
	switch {
	case p.unanswered.Add(1) > maxUnanswered:
		cmd.Refuse(Refusal(policy.ReasonLimit, "100,000 commands are already unanswered.", "Wait for their replies."))
	case err != nil:
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "A DevTools message was not forwarded: "+err.Error()+".",
			"Send one JSON object with id, method, and optionally params and sessionId."))
	default:
		p.gate.Hooks.Arrive.run(cmd, func() { p.dispatch(cmd) })
	}
}

// dispatch finds a command's session, and runs it there in its turn.
func (p *Peer) dispatch(cmd *Command) {
	cmd.Arrived = time.Now()
	s := p.root.Load()
	if named := cmd.message.Session; named != "" {
		if s = p.gate.session(named); s == nil || s.peer != p || s.secret || p.isRoot(s) {
			if s != nil {
				cmd.Note("It named a session that is not this client's.")
			}
			cmd.message.Session = ""
			cmd.Fail(wire.SessionGone)
			return
		}
	}
	if cmd.session = s; s.Settled() && s.commands.Idle() && !p.gate.Hooks.slow[cmd.Method()] {
		cmd.run()
	} else {
		cmd.Queue(&s.commands, cmd.run)
	}
}

// send is the one way by which a message reaches a client.
func (p *Peer) send(message []byte) {
	for _, rewrite := range p.gate.Hooks.Outgoing {
		message = rewrite(message)
	}
	p.outbox.Put(message)
}

// NewPerson makes the peer for a person who has taken over. ctx ends with the hand-back.
func (g *Gate) NewPerson(ctx context.Context) *Peer {
	return &Peer{Client: Client{ClockPausable: func() bool { return true }}, person: true, gate: g, ctx: ctx}
}

// Do gives a tab a person's input, their answer to a dialog, or a step through its history.
// It is decided as a client's would be, and the channel closes once it is answered.
func (p *Peer) Do(t *Tab, method string, params wire.Object) <-chan struct{} {
	answered := make(chan struct{})
	cmd := &Command{message: wire.Command{Method: method, Params: wire.Encode(params)}, peer: p, session: t.page, Arrived: time.Now()}
	cmd.OnAnswer(func() { close(answered) })
	switch {
	case p.IsPerson() && method == "Page.navigateToHistoryEntry":
		t.forwardAct(cmd, nil)
	case p.IsPerson() && (cmd.IsInput() || method == "Page.handleJavaScriptDialog") && handlers[method] != nil:
		cmd.handle()
	default:
		cmd.Refuse(unknownMethod)
	}
	return answered
}
