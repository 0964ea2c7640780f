package parity_test

import (
	"fmt"
	"slices"
	"strings"

	h2 "golang.org/x/net/http2"

	"sallyport/internal/testenv/rawsite"
)

var (
	http2Statuses = []string{"200", "204", "205", "299", "304", "401", "407", "421", "502", "600", "999", "1000", "20", "200 OK", "OK", ""}
	http2Fields   = []rawsite.Field{
		{"x-empty", ""}, {"X-Upper", "a"}, {"x two", "a"}, {"", "a"}, {"x-padded", " a "}, {"x-high", "\xe9\xff"}, {"x-nul", "a\x00b"}, {"x-lf", "a\nb"}, {"x-control", "\x01"}, {"x-tab", "a\tb"},
		{"x-twice", "a"}, {"connection", "close"}, {"keep-alive", "timeout=5"}, {"upgrade", "h2"}, {"transfer-encoding", "chunked"}, {"te", "gzip"}, {"trailer", "x-sum"}, {":late", "a"},
		{"content-length", "5"}, {"content-length", "3"}, {"content-length", "9"}, {"content-length", "five"}, {"x-large", strings.Repeat("v", 100_000)},
	}
	lastData = rawsite.Frame{Data: "hello", Last: true}
)

func reset(code h2.ErrCode) rawsite.Frame { return rawsite.Frame{Type: h2.FrameRSTStream, Code: code} }

func goAway(code h2.ErrCode, unprocessed bool) rawsite.Frame {
	return rawsite.Frame{Type: h2.FrameGoAway, Code: code, Last: unprocessed}
}

func (s *suite) addHTTP2Responses() {
	add := func(name string, all ...rawsite.Frame) *scenario {
		return s.fetch(name, s.host(http2, frames(all...)), step{})
	}
	head := rawsite.Headers("200")
	for _, status := range http2Statuses {
		add(fmt.Sprintf("status %q", status), rawsite.Headers(status), lastData)
	}
	for _, field := range http2Fields {
		add(fmt.Sprintf("field %.30q", field), rawsite.Headers("200", field), lastData)
	}
	for range times(20) {
		status, fields := pick(s, "200", "200", "404", pick(s, http2Statuses...)), some(s, 3, http2Fields...)
		interim := some(s, 2, rawsite.Headers("100"), rawsite.Headers("103"), rawsite.Frame{Type: 0xee})
		add(fmt.Sprintf("response after %d frames: %q %.30q", len(interim), status, fields), slices.Concat(interim, []rawsite.Frame{rawsite.Headers(status, fields...), lastData})...)
	}
	only := head
	only.Last = true
	add("headers alone", only).shows("200")
	add("no status", rawsite.Frame{Type: h2.FrameHeaders, Fields: head.Fields[1:]}, lastData).shows("ERR_HTTP2_PROTOCOL_ERROR")
	add("data first", lastData).shows("ERR_HTTP2_PROTOCOL_ERROR")
	add("trailers", head, rawsite.Frame{Data: "hello"}, rawsite.Frame{Type: h2.FrameHeaders, Fields: []rawsite.Field{{"x-sum", "1"}}, Last: true}).shows("hello")
	add("empty frames", head, rawsite.Frame{}, rawsite.Frame{Data: "hello"}, rawsite.Frame{Last: true}).shows("hello")
	add("a reset after the end", head, lastData, reset(h2.ErrCodeNo)).shows("hello")
	add("GOAWAY before the answer", goAway(h2.ErrCodeNo, false), head, lastData).shows("hello")
	add("headers that are too large", rawsite.Headers("200", slices.Repeat([]rawsite.Field{{"x-large", strings.Repeat("v", 1000)}}, 400)...), lastData).shows("ERR_")

	codes := []h2.ErrCode{h2.ErrCodeNo, h2.ErrCodeProtocol, h2.ErrCodeInternal, h2.ErrCodeRefusedStream, h2.ErrCodeCancel, h2.ErrCodeEnhanceYourCalm}
	for _, code := range codes {
		s.fetch(fmt.Sprint("a read reset with ", code), s.host(http2, frames(reset(code)), hello), step{})
		broken := frames(head)
		broken.Second.Frames = []rawsite.Frame{{Data: "hel"}, reset(code)}
		s.fetch(fmt.Sprint("a body reset with ", code), s.host(http2, broken), step{inTwo: true})
	}
	s.fetch("a write that is reset", s.host(http2, frames(reset(h2.ErrCodeInternal)), hello), write).shows("ERR_HTTP2_PROTOCOL_ERROR")
	s.fetch("a read that GOAWAY leaves out", s.host(http2, frames(goAway(h2.ErrCodeNo, true)), hello), step{}).shows("hello")
	for _, end := range []rawsite.End{rawsite.Close, rawsite.Drop} {
		cut := frames(head)
		cut.Second.Frames, cut.End = []rawsite.Frame{{Data: "hel"}}, end
		s.fetch("a connection that ends in a body", s.host(http2, cut), step{inTwo: true}).shows("ERR_")
	}
	h := s.host(http2, frames(reset(h2.ErrCodeHTTP11Required)), hello)
	h.TLS.NextProtos = []string{"h2", "http/1.1"}
	s.fetch("a demand for HTTP/1.1", h, step{}).shows("GET / HTTP/1.1")
}
