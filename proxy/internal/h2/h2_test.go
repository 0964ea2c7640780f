package h2

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"sallyport/proxy/internal/message"
)

func serve(t *testing.T, handle message.Handler, malformed func()) net.Conn {
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		(&Server{Handle: handle, Malformed: malformed, IdleTimeout: time.Minute}).Serve(t.Context(), far)
	}()
	t.Cleanup(func() { _ = near.Close(); <-served })
	_ = near.SetDeadline(time.Now().Add(time.Minute))
	return near
}

func echo(_ context.Context, r *message.Request, w message.Reply) {
	if w.Head(&message.Response{Status: 200, Fields: append(r.Fields, message.Field{Name: "target", Value: r.Target})}) != nil {
		return
	}
	if _, err := io.Copy(w, r.Body); err == nil {
		_ = w.End(message.Fields{{Name: "sum", Value: "1"}})
	}
}

func TestMoreRequestsThanStreamsAndBodiesLargerThanWindowsArriveWhole(t *testing.T) {
	c := NewClient(serve(t, echo, nil))
	go c.Run()
	fields := message.Fields{{Name: "z", Value: strings.Repeat("long", 10_000)}, {Name: "cookie", Value: "a=1; b=2"}, {Name: "a", Value: "\x01"}}
	var all sync.WaitGroup
	for i := range 2 * MaxStreams {
		all.Go(func() {
			body := bytes.Repeat([]byte{byte(i)}, []int{1, pieceSize, RequestWindow + 1}[i%3])
			if i == 0 {
				body = make([]byte, 3*responseWindow)
			}
			res, err := c.RoundTrip(t.Context(), &message.Request{
				Method: "POST", Authority: "a", Target: "/50%", Fields: fields, Length: -1, Body: bytes.NewReader(body),
			})
			if err != nil {
				t.Error(err)
				return
			}
			got, err := io.ReadAll(res.Body)
			if err != nil || !bytes.Equal(got, body) || res.Trailer.Get("sum") != "1" || !slices.Equal(res.Fields[:3], fields) || res.Fields.Get("target") != "/50%" {
				t.Errorf("request %d got %d of %d bytes: %v", i, len(got), len(body), err)
			}
		})
	}
	all.Wait()
}

// rawRequest sends one request as frames, and returns the code that it is reset with, or NO_ERROR at its answer's end.
func rawRequest(t *testing.T, conn net.Conn, body string, fields ...string) http2.ErrCode {
	var frames, block bytes.Buffer
	frames.WriteString(http2.ClientPreface)
	for f := range slices.Chunk(fields, 2) {
		_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: f[0], Value: f[1], Sensitive: true})
	}
	framer := http2.NewFramer(&frames, conn)
	if err := errors.Join(framer.WriteSettings(), framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true}),
		framer.WriteData(1, true, []byte(body))); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = frames.WriteTo(conn) }()
	for {
		switch f, err := framer.ReadFrame(); f := f.(type) {
		case nil:
			t.Fatal(err)
		case *http2.RSTStreamFrame:
			return f.ErrCode
		case *http2.HeadersFrame:
			if f.StreamEnded() {
				return http2.ErrCodeNo
			}
		}
	}
}

func TestARequestThatHTTP1WouldReadDifferentlyIsReset(t *testing.T) {
	head := func(method, path string, more ...string) []string {
		return append([]string{":method", method, ":scheme", "https", ":authority", "a", ":path", path}, more...)
	}
	if got := rawRequest(t, serve(t, echo, nil), "ab", head("POST", "/", "content-length", "2")...); got != http2.ErrCodeNo {
		t.Errorf("a well-formed request ended in %v", got)
	}
	for _, fields := range [][]string{
		head("POST", "/", "content-length", "1"), head("POST", "/", "content-length", "3"), head("POST", "/", "content-length", "2", "content-length", "2"),
		head("POST", "/", "transfer-encoding", "chunked"), head("POST", "/", "a", "1\r\nb: 2"), head("POST", "/", "a: 1\r\nb", "2"), head("POST", "/", "host", "b"),
		head("POST", "/ HTTP/1.1\r\n"), head("GET / HTTP/1.1\r\nA:", "/"), head("POST", "/", ":path", "/b"), head("POST", "/", "a", "1", ":protocol", "websocket"),
	} {
		if got := rawRequest(t, serve(t, echo, func() {}), "ab", fields...); got != http2.ErrCodeProtocol {
			t.Errorf("%q ended in %v", fields, got)
		}
	}
}

func TestAPeerThatFloodsAndDoesNotReadIsCutOff(t *testing.T) {
	for name, flood := range map[string]func(*http2.Framer) error{
		"pings":         func(f *http2.Framer) error { return f.WritePing(false, [8]byte{}) },
		"continuations": func(f *http2.Framer) error { return f.WriteContinuation(1, false, nil) },
	} {
		var opening, frames bytes.Buffer
		if opening.WriteString(http2.ClientPreface); name == "continuations" {
			_ = http2.NewFramer(&opening, nil).WriteHeaders(http2.HeadersFrameParam{StreamID: 1})
		}
		for framer := http2.NewFramer(&frames, nil); frames.Len() < 1<<20; {
			_ = flood(framer)
		}
		conn := serve(t, echo, func() {})
		_, err := opening.WriteTo(conn)
		for sent := 0; err == nil && sent < 3*maxOut; sent += frames.Len() {
			_, err = conn.Write(frames.Bytes())
		}
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: the flood ended in %v", name, err)
		}
	}
}

func TestASecondWriteWaitsToLearnHowManyStreamsTheOriginTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := NewClient(near)
		defer c.Close()
		go c.Run()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		for range 5 {
			go func() { _, _ = c.RoundTrip(t.Context(), &message.Request{Method: "POST", Authority: "a", Target: "/"}) }()
		}
		want := func(streams int) {
			synctest.Wait()
			c.mu.Lock()
			defer c.mu.Unlock()
			if len(c.streams) != streams {
				t.Errorf("%d requests have left, want %d", len(c.streams), streams)
			}
		}
		want(1)
		_ = http2.NewFramer(far, nil).WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 2})
		want(2)
	})
}

func TestOnlyOneUploadThatIsBeingReadGetsTheWideWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewClient(serve(t, func(ctx context.Context, r *message.Request, _ message.Reply) {
			if r.Target == "/read" {
				_, _ = io.CopyN(io.Discard, r.Body, RequestWindow/2)
			}
			<-ctx.Done()
		}, nil))
		go c.Run()
		for range 2 { // The second time, the first has given its window back.
			ctx, cancel := context.WithCancel(t.Context())
			var bodies []*bytes.Reader
			for _, target := range []string{"/held", "/read", "/read"} {
				body := bytes.NewReader(make([]byte, 2*wideWindow))
				bodies = append(bodies, body)
				go func() {
					_, _ = c.RoundTrip(ctx, &message.Request{Method: "POST", Authority: "a", Target: target, Length: -1, Body: body})
				}()
				synctest.Wait()
			}
			for i, body := range bodies {
				if taken := 2*wideWindow - body.Len(); taken > 2*RequestWindow != (i == 1) || body.Len() == 0 {
					t.Errorf("%d bytes of upload %d were taken", taken, i)
				}
			}
			cancel()
			synctest.Wait()
		}
	})
}
