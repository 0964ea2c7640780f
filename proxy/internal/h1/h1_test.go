package h1

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/proxy/internal/message"
)

// answer has an origin send raw bytes and close, and describes what a Client makes of them.
func answer(t *testing.T, method, raw string) (seen string, reusable bool) {
	near, far := net.Pipe()
	c := NewClient(near, true, func(_ *Client, again bool) { reusable = again })
	defer c.Close()
	c.Take()
	go func() {
		_, _ = http.ReadRequest(bufio.NewReader(far))
		_, _ = io.WriteString(far, raw)
		_ = far.Close()
	}()
	res, err := c.RoundTrip(t.Context(), &message.Request{Method: method, Target: "/", Version: "HTTP/1.1", Inform: func(*message.Response) {}})
	if err != nil {
		return message.Named(err).Name, false
	}
	body, err := io.ReadAll(res.Body)
	if seen = fmt.Sprintf("%d %v %s", res.Status, res.Fields, body); err != nil {
		seen += " " + message.Named(err).Name
	}
	_ = res.Body.Close()
	return seen, reusable
}

func TestResponsesAreReadAsChromiumReadsThemAndOddOnesEndTheirConnection(t *testing.T) {
	const ok, two, chunks = "HTTP/1.1 200 OK\r\n", "Content-Length: 2\r\n\r\nhi", "Transfer-Encoding: chunked\r\n\r\n"
	const read, readChunks = "200 [{Content-Length 2}] hi", "200 [{Transfer-Encoding chunked}] hi"
	for _, c := range []struct {
		raw, want string
		reusable  bool
	}{
		{ok + two, read, true},
		{"HTTP/1.1 103 Early\r\nLink: a\r\n\r\n" + ok + two, read, true},
		{ok + chunks + "1;x=y\r\nh\r\n1 \ni\n0\r\nSum: 1\r\n\r\n", readChunks, true},
		{"HTTP/1.0 200 OK\r\n" + two, read, false},
		{ok + "no colon\r\n" + two, read, false},
		{ok + "bad name: 1\r\n" + two, read, false},
		{"\r\n" + ok + two, read, false},
		{"http/1.1\r\n" + two, read, false},
		{ok + "Content-Length : 2\r\n\r\nhi", read, false},
		{ok + two + "surplus", read, false},
		{ok + "A: 1\r\n\t 2\rB:3\n" + two, "200 [{A 1 2} {B 3} {Content-Length 2}] hi", false},
		{ok + "Content-Length: 2, 2\r\n\r\nhi", "200 [{Content-Length 2, 2}] hi", false},
		{ok + "Content-Length: +1\r\n\r\nhi", "200 [{Content-Length +1}] hi", false},
		{ok + "Content-Length: 9\r\n" + chunks + "2\r\nhi\r\n0\r\n\r\n", "200 [{Content-Length 9} {Transfer-Encoding chunked}] hi", false},
		{"HTTP/1.0 200 OK\r\n" + chunks + "hi", readChunks, false},
		{"HTTP/1.1 204 No\r\n" + two, "204 [{Content-Length 2}] ", false},
		{"<html>hello", "200 [] <html>hello", false},
		{ok + "Content-Length: 3\r\n\r\nhi", "200 [{Content-Length 3}] hi ERR_CONTENT_LENGTH_MISMATCH", false},
		{ok + chunks + "2\r\nhi\r\n", readChunks + " ERR_INCOMPLETE_CHUNKED_ENCODING", false},
		{ok + chunks + "2\r\nhi\r\n0x1\r\n", readChunks + " ERR_INVALID_CHUNKED_ENCODING", false},
		{"", "ERR_EMPTY_RESPONSE", false},
		{ok + "A: 1", "ERR_RESPONSE_HEADERS_TRUNCATED", false},
		{ok + "A: \x00\r\n" + two, "ERR_INVALID_HTTP_RESPONSE", false},
		{ok + "Content-Length: 1\r\n" + two, "ERR_RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH", false},
		{ok + strings.Repeat("A: 1\r\n", maxResponseHead/6) + two, "ERR_RESPONSE_HEADERS_TOO_BIG", false},
	} {
		if got, reusable := answer(t, "GET", c.raw); got != c.want || reusable != c.reusable {
			t.Errorf("%.90q gives %q, reusable %v; want %q, %v", c.raw, got, reusable, c.want, c.reusable)
		}
	}
	if got, reusable := answer(t, "HEAD", ok+"Content-Length: 2\r\n\r\n"); got != "200 [{Content-Length 2}] " || !reusable {
		t.Errorf("HEAD gives %q, reusable %v", got, reusable)
	}
}

var ambiguous = []string{
	"Content-Length: 1\r\nContent-Length: 1", "Content-Length: 1\r\nTransfer-Encoding: chunked", "Content-Length: +1", "Content-Length: 1, 1",
	"Transfer-Encoding: gzip, chunked", "Transfer-Encoding : chunked", "A: 1\r\n folded", "A: 1\rB: 2", "A: \x00", "no colon", "Host: b",
}

func TestARequestThatCouldBeReadInTwoWaysIsMalformed(t *testing.T) {
	read := func(lines string) error {
		_, err := ReadRequest(bufio.NewReader(strings.NewReader("POST / HTTP/1.1\r\nHost: a\r\n" + lines + "\r\n\r\n")))
		return err
	}
	for _, lines := range ambiguous {
		if read(lines) == nil {
			t.Errorf("%q was accepted", lines)
		}
	}
	if err := read("SOAPAction: x\r\nContent-Length: 1"); err != nil {
		t.Error(err)
	}
}

// FuzzRequest checks that what is sent on is the one request which was read.
func FuzzRequest(f *testing.F) {
	for _, lines := range append(ambiguous, "Content-Length: 03", "Transfer-Encoding: Chunked", "A:b") {
		f.Add("POST http://a/b?c HTTP/1.1\r\nHost: a\r\n" + lines + "\r\n\r\n1\r\nx\r\n0\r\nA: b\r\n\r\nGET / HTTP/1.1\r\n\r\n")
	}
	f.Fuzz(func(t *testing.T, raw string) {
		read := func(from *bufio.Reader) (*message.Request, []byte, error) {
			r, err := ReadRequest(from)
			if err != nil {
				return nil, nil, err
			}
			body, err := io.ReadAll(newBody(from, r.Length))
			r.Body = bytes.NewReader(body)
			return r, body, err
		}
		first, body, err := read(bufio.NewReader(strings.NewReader(raw)))
		if err != nil {
			return
		}
		var sent bytes.Buffer
		to := bufio.NewWriter(&sent)
		if writeRequest(to, first) != nil || to.Flush() != nil {
			t.Fatal("it could not be written")
		}
		from := bufio.NewReader(&sent)
		second, again, err := read(from)
		isLength := func(f message.Field) bool { return f.Is("Content-Length") }
		if err != nil || from.Buffered()+sent.Len() > 0 || second.Method+second.Target != first.Method+first.Target || !bytes.Equal(again, body) ||
			!slices.Equal(slices.DeleteFunc(first.Fields, isLength), slices.DeleteFunc(second.Fields, isLength)) {
			t.Fatalf("%+v is sent as %+v: %v", first, second, err)
		}
	})
}

// FuzzResponse checks that the browser is sent the headers and the framing which the gate saw.
func FuzzResponse(f *testing.F) {
	for _, lines := range ambiguous {
		f.Add("  HTTP/1.1 200 OK\r\n" + lines + "\n\n")
	}
	f.Fuzz(func(t *testing.T, raw string) {
		first, _, err := readHead(bufio.NewReader(strings.NewReader(raw)), false)
		if err != nil || first.Headless {
			return
		}
		var sent bytes.Buffer
		w := &Reply{request: &message.Request{Method: "GET"}, to: bufio.NewWriter(&sent)}
		if first.UntilClose = true; w.Head(first) != nil {
			return
		}
		w.Flush()
		second, _, err := readHead(bufio.NewReader(&sent), true)
		if err != nil || second.Line != first.Line || !slices.Equal(second.Fields, first.Fields) {
			t.Fatalf("%+v is sent as %+v: %v", first, second, err)
		}
	})
}
