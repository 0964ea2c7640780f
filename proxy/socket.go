package proxy

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/proxy/hook"
	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/message"
)

const (
	maxUndecided = 32        // messages of one socket; the page's next ones wait in the browser //limit:socket-messages
	maxFragment  = 128 << 10 // as Chromium's
	// closeGrace is how long a socket outlives one of its ends, for what is already on its way.
	closeGrace = time.Second
)

// socket stands between a WebSocket's two connections. What arrives flows, and control frames pass.
// Each message of the page's is decided, and they leave in their order.
type socket struct {
	gate    *Gate
	agent   bool           // the agent's own process opened it
	message policy.Request // what all its messages share
	ctx     context.Context
	end     func()
	running sync.WaitGroup

	origin        io.ReadWriteCloser
	originWrites  sync.Mutex // held for each frame or message that is written
	toBrowser     *bufio.Writer
	browserWrites sync.Mutex
	browserClosed chan struct{} // gets the browser's close
}

// turn is a message's place on its socket.
type turn struct {
	toRecord <-chan struct{} // closed when the earlier messages have their lines in the record, or have ended
	toLeave  <-chan struct{} // closed when they have left, or the socket has ended
	pass     func()
	backlog  bool
}

// relaySocket carries a WebSocket until one of its ends has gone.
func (x *exchange) relaySocket(ctx context.Context, got *message.Response, h http.Header) error {
	origin, writable := got.Body.(io.ReadWriteCloser)
	reply, http1 := x.reply.(*h1.Reply)
	if !writable || !http1 || !isWebSocket(x.req.Header) || !isWebSocket(h) {
		return message.Fail("ERR_INVALID_RESPONSE", "the site switched to a protocol that was not asked for")
	}
	s := &socket{gate: x.conn.gate, agent: x.req.FromAgent, origin: origin, browserClosed: make(chan struct{}, 1), message: policy.Request{
		Method: payload.Message, URL: x.req.URL,
		Header: http.Header{"Origin": x.req.Header["Origin"], "Sec-Websocket-Protocol": slices.Clone(h["Sec-Websocket-Protocol"])},
	}}
	if err := x.sendHead(got, h); err != nil {
		return errBrowserLeft
	}
	browser := reply.Switch()
	s.ctx, s.end = context.WithCancel(ctx)
	defer s.end()
	context.AfterFunc(s.ctx, func() { _, _ = origin.Close(), browser.Close() })
	if x.decision.Unjudged {
		s.running.Go(func() { _, _ = io.Copy(browser, origin); s.end() })
		_, _ = io.Copy(origin, browser)
		s.end()
	} else {
		s.toBrowser = bufio.NewWriterSize(browser, tlsRecord)
		s.running.Go(s.relayArrivals)
		s.judgeMessages(bufio.NewReader(browser))
	}
	s.running.Wait()
	return nil
}

// relayArrivals goes frame by frame, so that a close of ours can come between two.
func (s *socket) relayArrivals() {
	defer s.end()
	from := bufio.NewReader(s.origin)
	for {
		header, err := ws.ReadHeader(from)
		if err == nil {
			s.browserWrites.Lock()
			if err = s.ctx.Err(); err == nil { // After our close, the origin's would be a second one.
				err = s.writeToBrowser(header, from)
			}
			s.browserWrites.Unlock()
		}
		if err != nil {
			return
		}
	}
}

// writeToBrowser writes one frame. The caller holds s.browserWrites.
func (s *socket) writeToBrowser(header ws.Header, content io.Reader) error {
	if err := ws.WriteHeader(s.toBrowser, header); err != nil {
		return err
	}
	if _, err := io.CopyN(s.toBrowser, content, header.Length); err != nil {
		return err
	}
	return s.toBrowser.Flush()
}

func (s *socket) writeToOrigin(kind ws.OpCode, content io.Reader, size int64) error {
	s.originWrites.Lock()
	defer s.originWrites.Unlock()
	frames := wsutil.NewWriterSize(s.origin, ws.StateClientSide, kind, int(min(size+1, maxFragment)))
	if _, err := frames.ReadFrom(content); err != nil {
		return err
	}
	return frames.Flush()
}

// judgeMessages reads on while a message is held, since the origin's pings want their answers.
func (s *socket) judgeMessages(from io.Reader) {
	undecided, lastLeft := make(chan struct{}, maxUndecided), make(chan struct{})
	close(lastLeft)
	lastRecorded := lastLeft
	inTurn := func(do func(*turn)) {
		recorded, left := make(chan struct{}), make(chan struct{})
		t := &turn{lastRecorded, lastLeft, sync.OnceFunc(func() { close(recorded) }), len(undecided) == maxUndecided}
		lastRecorded, lastLeft = recorded, left
		undecided <- struct{}{}
		s.running.Go(func() {
			do(t)
			<-t.toLeave
			t.pass()
			close(left)
			<-undecided
		})
	}
	control := func(h ws.Header, content io.Reader) error {
		data, err := io.ReadAll(content)
		send := func() error { return s.writeToOrigin(h.OpCode, bytes.NewReader(data), h.Length) }
		if err == nil && h.OpCode != ws.OpClose {
			return send()
		}
		select {
		case s.browserClosed <- struct{}{}:
		default:
		}
		inTurn(func(t *turn) { <-t.toLeave; _ = send() }) // If that fails, so does the next read.
		return err
	}
	frames := &wsutil.Reader{Source: from, State: ws.StateServerSide, OnIntermediate: control}
	for {
		h, err := frames.NextFrame()
		switch {
		case err != nil:
		case h.OpCode.IsControl():
			err = control(h, frames)
		default:
			err = s.take(h, frames, inTurn)
		}
		if err != nil {
			defer time.AfterFunc(closeGrace, s.end).Stop()
			<-lastLeft
			s.end()
			return
		}
	}
}

// take reads one message, and has it decided beside those before it.
func (s *socket) take(h ws.Header, content io.Reader, inTurn func(func(*turn))) error {
	req := s.gate.newRequest(s.message.Method, s.message.URL, s.message.Header)
	req.FromAgent = s.agent
	req.body = &body{spool: s.gate.spool, source: io.MultiReader(content), length: -1} // which stays at its end
	if fault := bodyFault(req.body.keep()); fault != nil {
		req.body.release()
		if s.ctx.Err() == nil {
			s.gate.arbiter.Refused(req, *fault)
			s.refuse(*fault)
		}
		return errBodyCutShort
	}
	start := make([]byte, min(req.body.size, 16))
	if _, _ = req.body.reader().Read(start); payload.IsKeepAlive(req.Head(), start) {
		return s.writeToOrigin(h.OpCode, req.body.reader(), req.body.size)
	}
	inTurn(func(t *turn) {
		defer req.body.release()
		defer req.answered(nil)
		req.turn, req.Backlog = t, t.backlog
		d := s.pass(req, h.OpCode)
		if <-t.toLeave; d.Verdict != policy.Allow {
			s.refuse(d)
		}
	})
	return nil
}

// pass has a message decided, and sends it in its turn if it is allowed.
func (s *socket) pass(req *Request, kind ws.OpCode) policy.Decision {
	ctx, done, fault := s.gate.prepare(s.ctx, req)
	if fault != nil {
		s.gate.arbiter.Refused(req, *fault)
		return *fault
	}
	defer done()
	d := s.gate.arbiter.Decide(ctx, req)
	if d.Verdict != policy.Allow {
		return d
	}
	<-req.turn.toLeave
	err := context.Cause(ctx) // An earlier message may have been refused since, or a reload may have come.
	if err == nil {
		err = s.writeToOrigin(kind, req.body.reader(), req.body.size)
	}
	if err != nil {
		s.gate.arbiter.Refused(req, policy.Decision{
			Reason: policy.ReasonUpstream, Message: "The policy allows this message, but it failed: " + err.Error() + ".", Fix: hook.CheckBeforeResending,
		})
		s.end()
	}
	return d
}

// refuse closes the socket, since a message that went missing would corrupt its protocol.
func (s *socket) refuse(d policy.Decision) {
	defer time.AfterFunc(closeGrace, s.end).Stop()
	s.browserWrites.Lock() // A frame after the close, or an end before the browser's reply, would hide the code from the page.
	defer s.browserWrites.Unlock()
	defer s.end() // Even if it is ending already: this returns only once the later messages know.
	if s.ctx.Err() != nil {
		return
	}
	reason := ws.NewCloseFrameBody(ws.StatusPolicyViolation, "Sallyport refused a message ("+string(d.Reason)+")")
	if s.writeToBrowser(ws.Header{Fin: true, OpCode: ws.OpClose, Length: int64(len(reason))}, bytes.NewReader(reason)) == nil {
		select {
		case <-s.browserClosed:
		case <-s.ctx.Done():
		}
	}
	_ = s.writeToOrigin(ws.OpClose, bytes.NewReader(reason), int64(len(reason))) // It may have gone.
}
