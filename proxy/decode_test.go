package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/policy"
)

func posted(s *spool, text string, header http.Header) *Request {
	return &Request{
		Request: policy.Request{Method: "POST", URL: &url.URL{}, Header: header},
		body:    &body{spool: s, source: strings.NewReader(text), length: int64(len(text))},
	}
}

func TestHeldRequestsShareBoundedMemory(t *testing.T) {
	const taken = maxDecoded - 1500
	s, long := newSpool(t.TempDir()), strings.Repeat("x", 1000)
	s.decoding.kept.Store(taken)
	first := posted(s, long, nil)
	if _, err := first.Decode(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := posted(s, long, nil).Decode(t.Context()); !errors.Is(err, errDecodedFull) {
		t.Errorf("a second got %v", err)
	}
	if first.body.release(); s.decoding.kept.Load() != taken {
		t.Errorf("%d bytes are still kept", s.decoding.kept.Load()-taken)
	}
	if _, err := posted(s, long, nil).Decode(t.Context()); err != nil {
		t.Errorf("once there was room: %v", err)
	}
}

func TestOnlyLongOrCompressedBodiesWaitTheirTurn(t *testing.T) {
	s := newSpool(t.TempDir())
	for range maxDecodings {
		s.decoding.turns <- struct{}{}
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, short := posted(s, "a=1", nil).Decode(gone)
	_, long := posted(s, strings.Repeat("x", memoryBody+1), nil).Decode(gone)
	_, packed := posted(s, "x", http.Header{"Content-Encoding": {"gzip"}}).Decode(gone)
	if short != nil || long == nil || packed == nil {
		t.Errorf("without a turn: short %v, long %v, compressed %v", short, long, packed)
	}
}
