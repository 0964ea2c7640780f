package parity_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"sallyport/internal/testenv/rawsite"
)

const ok = "HTTP/1.1 200 OK\r\n"

var statusLines = []string{
	"HTTP/1.0 200 OK", "HTTP/1.1 200", "HTTP/1.1 200 ", "HTTP/1.1 200 Fine,  thanks ", "HTTP/1.1 200 \xe9t\xe9", "HTTP/1.1 200 a\tb\x01", "HTTP/1.1 200OK", "HTTP/1.1  200  OK",
	"HTTP/1.1\t200\tOK", "http/1.1 200 ok", "HTTP/1.2 200 OK", "HTTP/2.0 200 OK", "HTTP/2 200", "HTTP/0.9 200 OK", "HTTP/1 200 OK", "HTTP 200 OK", "HTTP/1.1", "HTTP/1.1 OK",
	"\r\nHTTP/1.1 200 OK", "junkHTTP/1.1 200 OK", "junk! HTTP/1.1 200 OK", "ICY 200 OK", "HTTP/1.1 0200 OK", "HTTP/1.1 20 OK", "HTTP/1.1 000 None", "HTTP/1.1 299 Odd", "HTTP/1.1 600 Odd",
	"HTTP/1.1 999 Denied", "HTTP/1.1 1000 Odd", "HTTP/1.1 -200 OK", "HTTP/1.1 204 No Content", "HTTP/1.1 205 Reset Content", "HTTP/1.1 304 Not Modified", "HTTP/1.1 401 Who",
	"HTTP/1.1 403 Forbidden", "HTTP/1.1 404 Gone Fishing", "HTTP/1.1 407 Proxy", "HTTP/1.1 408 Timeout", "HTTP/1.1 421 Misdirected", "HTTP/1.1 425 Too Early", "HTTP/1.1 502 Bad Gateway",
	"HTTP/1.1 101 Switching Protocols",
}

var interimHeads = []string{
	"HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 102 Processing\r\nX-Early: 1\r\n\r\n", "HTTP/1.1 103 Early Hints\r\nLink: </ok>; rel=help\r\n\r\n", "HTTP/1.1 199 Odd\n\n",
	"HTTP/1.1 101 Unasked\r\n\r\n", "HTTP/1.1 100 Continue\r\nContent-Length: 5\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n\r\n", strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 30),
}

var headerLines = []string{
	"no colon\r\n", ": no name\r\n", "X-Empty:\r\n", "X-Tight:a\r\n", "X-Padded: \t a \t \r\n", "X-Space : a\r\n", "X Two: a\r\n", "X-Fold: a\r\n b\r\n\tc\r\n", " X-Indented: a\r\n", " \r\n",
	"X-LF: a\n", "X-CR: a\rX-After: b\r\n", "X-CRs: a\r\r\n", "X-Nul: a\x00b\r\n", "X-High: \xe9\xff é\r\n", "X-\xe9: a\r\n", "X-Control: \x01\x7f\r\n", "X-(Odd): a\r\n", "X-Colons: a:b::\r\n",
	"X-Twice: a\r\nx-twice: b\r\nX-TWICE: a\r\n", "Content-Type: text/html\r\nContent-Type: text/csv;charset=x\r\n", "Date: yesterday\r\n", "HTTP/1.1 404 Again\r\n",
	"Content-Disposition: inline\r\nContent-Disposition: attachment\r\n", "Connection: close\r\n", "Connection: Keep-Alive\r\nKeep-Alive: timeout=5\r\n", "Connection: X-Hop\r\nX-Hop: a\r\n",
	"Proxy-Connection: close\r\n", "Proxy-Authenticate: Basic\r\n", "Upgrade: h2,h2c\r\nConnection: Upgrade\r\n", "Trailer: X-Sum\r\n", "Pragma: no-cache\r\n", "WWW-Authenticate: Basic realm=a\r\n",
	"X-Large: " + strings.Repeat("v", 100_000) + "\r\n", strings.Repeat("X-Many: a\r\n", 2000),
}

const chunked = "Transfer-Encoding: chunked\r\n"

// framing is the last lines of a head, and the body. Chromium reports a fault in the body differently if it comes with the head, so such a body comes later.
type framing struct {
	lines, body string
	end         rawsite.End
	later       bool
}

var soundFramings = []framing{
	{lines: "Content-Length: 5\r\n", body: "hello"},
	{lines: "Content-Length: 5\r\n", body: "hello", later: true},
	{lines: "Content-Length: 0\r\n"},
	{lines: chunked, body: "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"},
	{body: "hello", end: rawsite.Close},
	{body: "hello", end: rawsite.Drop},
}

func oddFramings() []framing {
	var all []framing
	for _, length := range []string{"5\r\nContent-Length: 5", "5\r\nContent-Length: 4", "5, 5", "5, 4", "005", "+5", "-5", "5.0", "0x5", "five", "", `"5"`, "5 5", "99999999999999999999", "\r\n 5", "3", "0"} {
		all = append(all, framing{lines: "Content-Length: " + length + "\r\n", body: "hello", end: rawsite.Close})
	}
	for _, coding := range []string{"Chunked", "identity", "gzip, chunked", "chunked, identity", "chunked\r\nTransfer-Encoding: chunked", "chunked;a=b", `"chunked"`, "chunked\r\nContent-Length: 3", "chunked\r\nContent-Length: 3\r\nContent-Length: 4"} {
		all = append(all, framing{lines: "Transfer-Encoding: " + coding + "\r\n", body: "5\r\nhello\r\n0\r\n\r\n", end: rawsite.Close})
	}
	for _, body := range []string{
		"5;a=b;c=\"d\"\r\nhello\r\n0;e\r\n\r\n", "5\nhello\n0\n\n", "5  \r\nhello\r\n0\r\n\r\n", "5\t\r\nhello\r\n0\r\n\r\n", " 5\r\nhello\r\n0\r\n\r\n", "00000000000000000005\r\nhello\r\n000\r\n\r\n",
		"A\r\nhellohello\r\n0\r\nX-Sum: 1\r\nno colon\r\n\r\n", "0x5\r\nhello\r\n0\r\n\r\n", "+5\r\nhello\r\n0\r\n\r\n", "-5\r\nhello\r\n0\r\n\r\n", "ffffffffffffffffff\r\nhello", "3\r\nhello\r\n0\r\n\r\n",
		"5\r\nhello0\r\n\r\n", "\r\n5\r\nhello\r\n0\r\n\r\n", "hello\r\n", "5;" + strings.Repeat("x", 10_000) + "\r\nhello\r\n0\r\n\r\n", "5\r\nhel", "5\r\nhello\r\n", "5\r\nhello\r\n0\r\n",
	} {
		all = append(all, framing{lines: chunked, body: body, end: rawsite.Close, later: true})
	}
	const smuggled = ok + "Content-Length: 8\r\n\r\nsmuggled"
	return append(all,
		framing{lines: "Content-Length : 3\r\n", body: "hello", end: rawsite.Close},
		framing{lines: "Content-Length: 9\r\n", body: "hello", end: rawsite.Close, later: true},
		framing{lines: "Content-Length: 9\r\n", body: "hello", end: rawsite.Drop, later: true},
		framing{lines: "Content-Length: 5\r\n", body: "hello" + smuggled},
		framing{lines: chunked, body: "5\r\nhello\r\n0\r\n\r\n" + smuggled},
		framing{lines: chunked, body: strings.Repeat("1\r\na\r\n", 5000) + "0\r\n\r\n"},
		framing{lines: "Content-Length: 3000000\r\n", body: strings.Repeat("large", 600_000)},
	)
}

func (s *suite) addText(name, head string, f framing, r step) *scenario {
	answer := raw(head+f.lines+"\r\n"+f.body, f.end)
	if r.inTwo = f.later; f.later {
		answer.First.Bytes, answer.Second.Bytes = head+f.lines+"\r\n", f.body
	}
	return s.fetch(name, s.host(pick(s, textProtocols...), answer), r)
}

func (s *suite) addHTTP1Responses() {
	readable, sized := rawsite.Lines(), soundFramings[0]
	closing := framing{lines: sized.lines, body: sized.body, end: rawsite.Close}
	for _, line := range statusLines {
		s.addText(fmt.Sprintf("status line %q", line), line+"\r\n"+readable, closing, step{})
	}
	for _, head := range interimHeads {
		s.addText(fmt.Sprintf("interim %.70q", head), head+ok+readable, sized, step{}).shows("hello")
	}
	for _, line := range headerLines {
		s.addText(fmt.Sprintf("header %.70q", line), ok+readable+line, sized, step{})
	}
	for _, f := range slices.Concat(soundFramings, oddFramings()) {
		s.addText(fmt.Sprintf("framing %q %.50q", f.lines, f.body), ok+readable, f, step{})
	}
	for _, f := range []framing{sized, {lines: sized.lines}, {lines: chunked}, {}} {
		s.addText(fmt.Sprintf("HEAD answered by %q %q", f.lines, f.body), ok+readable, f, step{Method: "HEAD"}).shows("200")
	}
	s.addText("a head that is too large", ok+readable+strings.Repeat("X-Large: "+strings.Repeat("v", 1000)+"\r\n", 400), sized, step{}).shows("ERR_RESPONSE_HEADERS_TOO_BIG")
	for _, whole := range []string{
		"hello, this is HTTP/0.9", "hi", "HTT", "HTTP/1.1 200", ok + readable, ok + readable + "X-Cut: a", "HTTP/1.1 100 Continue\r\n\r\n",
		"HTTP/1.1 101 Switching Protocols\r\n\r\nhello", "HTTP/1.1 100 Continue\r\n\r\nno status line", "HTTP/1.1 100 Continue\r\n\r\nHTTP/2.0 200 OK\r\n" + readable + "\r\nhello",
		strings.ReplaceAll(ok+readable, "\r", "") + "\nhello", ok + readable + "\nhello", ok + readable + "X: a\n\r\nhello", ok + readable + "\r\r\nhello\r\n\r\nagain",
	} {
		s.fetch(fmt.Sprintf("only %q", strings.Replace(whole, readable, "…", 1)), s.host(pick(s, textProtocols...), raw(whole, rawsite.Close)), step{})
	}
	for range times(60) {
		interim, status, lines := some(s, 1, interimHeads...), pick(s, "HTTP/1.1 200 OK", pick(s, statusLines...)), some(s, 3, headerLines...)
		f := pick(s, pick(s, soundFramings...), pick(s, oddFramings()...))
		if f.end == rawsite.Keep { // An odd head may leave the body to end with the connection.
			f.end = rawsite.Close
		}
		if f.later {
			status, lines = "HTTP/1.1 200 OK", nil
		}
		s.addText(fmt.Sprintf("response %.30q %q %.30q %q %.30q", interim, status, lines, f.lines, f.body), strings.Join(interim, "")+status+"\r\n"+readable+strings.Join(lines, ""), f, step{})
	}
	html := "Content-Type: text/html\r\n"
	for _, whole := range []string{
		ok + html + "no colon\r\n\r\nhello", "HTTP/1.0 200 Fine\n\n<html>caf\xe9", "hello, this is HTTP/0.9", "HTTP/1.1 204 No Content\r\n\r\n", "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n",
	} {
		s.visit(fmt.Sprintf("only %q", whole), s.host(pick(s, textProtocols...), raw(whole, rawsite.Close)), "/")
	}
}

func encode[W io.WriteCloser](open func(io.Writer) W) string {
	var out bytes.Buffer
	w := open(&out)
	_, _ = io.WriteString(w, strings.Repeat("hello ", 500))
	_ = w.Close()
	return out.String()
}

// addContents adds what means the same in every protocol.
func (s *suite) addContents() {
	gzipped := encode(gzip.NewWriter)
	encoded := map[string]string{
		"gzip": gzipped, "x-gzip": gzipped, "GZIP": gzipped + "surplus", "deflate": encode(zlib.NewWriter), "br": encode(brotli.NewWriter), "identity": "hello", "utf-8": "hello",
		"Deflate": encode(func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, 1); return f }),
		"zstd":    encode(func(w io.Writer) *zstd.Encoder { z, _ := zstd.NewWriter(w); return z }),
	}
	for _, coding := range slices.Sorted(maps.Keys(encoded)) {
		answer := rawsite.Reply(200, encoded[coding], rawsite.Field{"Content-Encoding", coding})
		s.fetch("encoding "+coding, s.host(pick(s, http1, http2), answer), step{}).shows("hello")
	}
	for _, p := range []protocol{pick(s, textProtocols...), http2} {
		ranged := step{Headers: []rawsite.Field{{"Range", "bytes=2-6"}}}
		s.fetch("a range", s.host(p, rawsite.Reply(206, "hello", rawsite.Field{"Content-Range", "bytes 2-6/10"})), ranged).shows("hello")
		s.fetch("a range past the end", s.host(p, rawsite.Reply(416, "", rawsite.Field{"Content-Range", "bytes */1"})), ranged).shows("416")
		tagged := rawsite.Reply(200, "hello", rawsite.Field{"ETag", `W/"a"`}, rawsite.Field{"Cache-Control", "no-cache"})
		s.fetch("a revalidation", s.host(p, tagged, rawsite.Reply(304, "")), step{}, step{}).shows(`W/"a"`)
		s.fetch("a cached reply", s.host(p, rawsite.Reply(200, "hello", rawsite.Field{"Cache-Control", "max-age=600"})), step{}, step{}).shows("arrivals:GET /\nGET /ok")

		fields := []rawsite.Field{{"Access-Control-Allow-Origin", s.pages[p == plainHTTP].url}, {"Access-Control-Allow-Credentials", "true"}}
		for i := range 60 {
			fields = append(fields, rawsite.Field{"Set-Cookie", fmt.Sprintf("c%d=%s%s", i, pick(s, "a", "", `"a b"`, "a,b", "é", "a=b"), pick(s, "", "; HttpOnly", "; Expires=Fri, 01 Jan 2100 00:00:00 GMT"))})
		}
		s.fetch("many cookies", s.host(p, rawsite.Reply(200, "hello", fields...)), step{Credentials: "include"}, step{Credentials: "include"}).shows("c59=")

		h := s.host(p, rawsite.Reply(401, "who", rawsite.Field{"WWW-Authenticate", `Basic realm="a"`}), hello)
		s.visit("a challenge", h, strings.Replace(h.url, "//", "//ann:secret@", 1)).shows("Basic YW5u")
	}
}
