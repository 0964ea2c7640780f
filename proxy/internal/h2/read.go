package h2

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"sallyport/proxy/internal/message"
)

const (
	protocolError = "ERR_HTTP2_PROTOCOL_ERROR"
	refusedStream = "ERR_HTTP2_SERVER_REFUSED_STREAM"
	pingFailed    = "ERR_HTTP2_PING_FAILED"
)

func violation(what string) error { return message.Fail(protocolError, "HTTP/2 was violated: "+what) }

// arrivingHead is a block of headers, which may take several frames.
type arrivingHead struct {
	fields        message.Fields
	size, encoded int
	last          bool
	weight        uint8
}

// Run reads the connection until it ends, and then closes it.
func (c *Conn) Run() {
	defer c.Close()
	for {
		frame, err := c.framer.ReadFrame()
		c.mu.Lock()
		if c.heard = time.Now(); err == nil {
			err = c.onFrame(frame)
		}
		if broken, ok := errors.AsType[http2.StreamError](err); ok && len(c.head.fields) == 0 {
			if err = nil; c.streams[broken.StreamID] != nil {
				c.streams[broken.StreamID].reset(broken.Code, violation("a stream's frame is malformed"))
			}
		} else if _, ok := errors.AsType[http2.ConnectionError](err); ok || errors.Is(err, http2.ErrFrameTooLarge) {
			err = violation("a frame is malformed")
		} else if c.pinged && errors.Is(err, os.ErrDeadlineExceeded) {
			err = message.Fail(pingFailed, "the connection no longer answers")
		} else if err == nil && c.unsent() > maxOut {
			err = violation("the peer asks for answers that it does not read")
		}
		if c.pinged && err == nil {
			c.pinged, err = false, c.conn.SetReadDeadline(time.Time{})
		}
		c.mu.Unlock()
		if _, violated := errors.AsType[*message.Failure](err); violated && c.server != nil {
			c.failAll()
		}
		if err != nil {
			c.fail(err)
			return
		}
	}
}

func (c *Conn) onFrame(frame http2.Frame) error {
	s := c.streams[frame.Header().StreamID] // nil if it has ended: frames may cross
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		c.head = arrivingHead{fields: make(message.Fields, 0, 24), last: f.StreamEnded(), weight: f.Priority.Weight}
		return c.onHeadPart(f.StreamID, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.ContinuationFrame:
		return c.onHeadPart(f.StreamID, f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.DataFrame:
		if c.unacked += int(f.Length); c.unacked >= connectionWindow/2 {
			_ = c.framer.WriteWindowUpdate(0, uint32(c.unacked))
			c.unacked = 0
		}
		if s != nil {
			s.onData(f)
		}
	case *http2.RSTStreamFrame:
		if s != nil {
			// Chromium takes a reset without an error for the end of a response.
			s.received = s.received || c.server == nil && s.begun && f.ErrCode == http2.ErrCodeNo
			s.fail(resetFailure(f.ErrCode))
		}
	case *http2.WindowUpdateFrame:
		return c.onWindow(f, s)
	case *http2.SettingsFrame:
		if !f.IsAck() {
			defer c.writable.Broadcast()
			c.gotSettings = true
			_ = c.framer.WriteSettingsAck()
			return f.ForeachSetting(c.onSetting)
		}
	case *http2.PingFrame:
		if !f.IsAck() {
			_ = c.framer.WritePing(true, f.Data)
		}
	case *http2.GoAwayFrame:
		c.onGoAway(f)
	case *http2.PushPromiseFrame:
		return violation("it pushed a response")
	}
	return nil
}

func (c *Conn) onField(f hpack.HeaderField) {
	if c.head.size += int(f.Size()); c.head.size <= c.maxHead {
		c.head.fields = append(c.head.fields, message.Field{Name: f.Name, Value: f.Value})
	}
}

func (c *Conn) onHeadPart(id uint32, part []byte, whole bool) error {
	const frameHeader = 9
	if c.head.encoded += frameHeader + len(part); c.head.encoded > 2*c.maxHead {
		return violation("its headers have no end")
	}
	_, err := c.decoder.Write(part)
	if err == nil && whole {
		err = c.decoder.Close()
	}
	if err != nil {
		return message.Fail("ERR_HTTP2_COMPRESSION_ERROR", "headers could not be decoded")
	} else if !whole {
		return nil
	}
	head := c.head
	c.head = arrivingHead{}
	switch s := c.streams[id]; {
	case s == nil && c.server != nil && id > c.lastID:
		return c.onRequest(id, head)
	case s == nil:
	case head.size > c.maxHead:
		s.reset(http2.ErrCodeProtocol, violation("its headers are too long"))
	case !s.begun:
		s.onResponse(head)
	case !head.last || s.received || !wellFormed(head.fields):
		s.reset(http2.ErrCodeProtocol, violation("its trailers are malformed"))
	default:
		s.trailer = head.fields
		s.onEnd()
	}
	return nil
}

func (c *Conn) onWindow(f *http2.WindowUpdateFrame, s *stream) error {
	window := &c.sendWindow
	if s != nil {
		window = &s.sendWindow
	} else if f.StreamID != 0 {
		return nil
	}
	if *window <= 0 {
		c.writable.Broadcast()
	}
	if int64(*window)+int64(f.Increment) > maxWindow {
		return message.Fail("ERR_HTTP2_FLOW_CONTROL_ERROR", "a window grew past its limit")
	}
	*window += int(f.Increment)
	return nil
}

func (c *Conn) onSetting(setting http2.Setting) error {
	if err := setting.Valid(); err != nil {
		return err
	}
	switch setting.ID {
	case http2.SettingHeaderTableSize:
		c.encoder.SetMaxDynamicTableSize(setting.Val)
	case http2.SettingMaxFrameSize:
		c.frameSize = int(min(setting.Val, maxFrame))
	case http2.SettingMaxConcurrentStreams:
		c.maxStreams = int(min(setting.Val, MaxStreams))
	case http2.SettingInitialWindowSize:
		for _, s := range c.streams {
			s.sendWindow += int(setting.Val) - c.streamWindow
		}
		c.streamWindow = int(setting.Val)
	}
	return nil
}

func (c *Conn) onGoAway(f *http2.GoAwayFrame) {
	if c.server != nil {
		return // The browser closes the connection next.
	}
	c.goingAway = true
	c.writable.Broadcast()
	for id, s := range c.streams {
		if f.ErrCode == http2.ErrCodeHTTP11Required {
			s.fail(resetFailure(f.ErrCode))
		} else if id > f.LastStreamID {
			failure := message.Fail(protocolError, fmt.Sprintf("the site closed the connection (%v) before it took the request", f.ErrCode))
			if f.ErrCode == http2.ErrCodeNo {
				failure.Name, failure.Stale = refusedStream, true
			}
			s.fail(failure)
		}
	}
	c.onIdle()
}

func resetFailure(code http2.ErrCode) *message.Failure {
	failure := message.Fail(protocolError, fmt.Sprintf("the request's stream was reset (%v)", code))
	switch code {
	case http2.ErrCodeRefusedStream:
		failure.Name, failure.Stale = refusedStream, true
	case http2.ErrCodeHTTP11Required:
		failure.Name, failure.Stale = message.NeedsHTTP1, true
	}
	return failure
}

// onIdle is called when a stream has ended. It closes a connection that will carry no other.
func (c *Conn) onIdle() {
	switch {
	case len(c.streams) > 0:
	case c.server != nil: // The browser closes it, once it has read all that is still on its way.
		c.server.idle.Reset(c.server.IdleTimeout)
	case c.goingAway:
		go c.Close()
	}
}
