package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"
)

// says answers each request with these very bytes, and hangs up.
func says(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, response)
		_ = conn.Close()
	}
}

// agentGets returns every byte that the agent's own POST is answered with.
func (r *rig) agentGets() string {
	c := r.agentConn()
	send(r.t, c, "POST "+app+"/ HTTP/1.1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
	got, err := io.ReadAll(c)
	check(r.t, err)
	return string(got)
}

func TestAPasswordInAHeadersNameIsScrubbed(t *testing.T) {
	r := fillingRig()
	r.http1 = true
	r.start(t, says("HTTP/1.1 200 OK\r\nGot-"+realPassword+": 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"+realPassword+": 2\r\n\r\n"))
	contains(t, r.agentGets(), "Got-"+placeholder+": 1", placeholder+": 2")
}

func TestAPasswordCannotHideInATransferCoding(t *testing.T) {
	var packed, chunks bytes.Buffer
	packer := gzip.NewWriter(&packed)
	send(t, packer, realPassword)
	check(t, packer.Close())
	send(t, httputil.NewChunkedWriter(&chunks), packed.String())
	for _, response := range []string{
		fmt.Sprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n%s0\r\n\r\n", &chunks),
		"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhunt\r\n5\r\ner-22\r\n0\r\n\r\n", // to Chromium these are no chunks
	} {
		r := fillingRig()
		r.http1 = true
		if got := r.start(t, says(response)).agentGets(); strings.Contains(got, "200 OK") {
			t.Errorf("the agent got %q", got)
		}
	}
}

// A client that skips more empty lines than Chromium would read headers that the gate took for a body.
func TestTheAgentGetsNoResponseWithoutAStatusLine(t *testing.T) {
	for junk, want := range map[string]string{"\r\n": "200 OK", "\r\n\r\n\r\n": ""} {
		got := (&rig{http1: true}).start(t, says(junk+"HTTP/1.1 200 OK\r\nSet-Cookie: id=secret; HttpOnly\r\nContent-Length: 0\r\n\r\n")).agentGets()
		if contains(t, got, want); strings.Contains(got, "secret") {
			t.Errorf("the agent got %q", got)
		}
	}
}

// Chromium sees no list within quotes. It would go by the length, and take the chunks for the answer to its next request.
func TestAResponseThatChromiumWouldFrameDifferentlyFails(t *testing.T) {
	r := (&rig{http1: true}).start(t, says("HTTP/1.1 200 OK\r\nTransfer-Encoding: \"a, chunked, b\"\r\nContent-Length: 0\r\n\r\n0\r\n\r\n"))
	c := r.chromeTunnel("docs.example.com")
	send(t, c, "GET / HTTP/1.1\r\nHost: docs.example.com\r\nConnection: close\r\n\r\n")
	if got, _ := io.ReadAll(c); len(got) > 0 {
		t.Fatalf("the browser got %q", got)
	}
	contains(t, r.await(&r.finished, func(got report) bool { return got.Err != nil }).Err.Error(), "two ways")
}
