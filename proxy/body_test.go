package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"sallyport/policy"
	"sallyport/proxy/internal/h2"
)

func TestSpooledBytesAreWhatIsSent(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		seen := make(chan string, 1)
		r := start(&rig{decide: func(_ context.Context, req *Request) policy.Decision {
			_, _ = req.Spool()
			spooled, err := req.Spool()
			if err != nil {
				return policy.Decision{}
			}
			if files, _ := os.ReadDir(req.body.spool.dir); len(files) > 0 {
				t.Errorf("a spool file has a name: %v", files)
			}
			body, _ := io.ReadAll(spooled)
			seen <- string(body)
			return policy.Decision{Verdict: policy.Allow, Write: true}
		}}, echo)
		for _, size := range []int{0, 1, memoryBody, memoryBody + 1, 3 << 20} {
			for _, length := range []int64{int64(size), -1} {
				body := strings.Repeat("abcdefg", size/7+1)[:size]
				req := r.request(t.Context(), "POST", app, body, nil)
				req.ContentLength = length
				if length < 0 {
					req.Body = io.NopCloser(strings.NewReader(body))
				}
				res, err := r.client.Do(req)
				check(t, err)
				equal(t, "sent", readBody(t, res), body)
				equal(t, "spooled", receive(t, seen), body)
			}
		}
		check(t, r.gate.Close())
		equal(t, "spool in use", r.gate.spool.used.Load(), 0)
	})
}

func TestABodyThatCannotBeKeptIsRefusedWhateverTheArbiterSays(t *testing.T) {
	for name, wire := range map[string]func(*Gate){
		"too large": func(g *Gate) { g.spool.limit = 2 * memoryBody },
		"disk full": func(g *Gate) { g.spool.used.Store(maxSpooled - memoryBody) },
		"no folder": func(g *Gate) { g.spool.dir += "/missing" },
	} {
		t.Run(name, func(t *testing.T) {
			r := (&rig{wire: wire, decide: func(ctx context.Context, req *Request) policy.Decision {
				_, _ = req.Spool()
				return allowAll(ctx, req)
			}}).start(t, echo)
			res, _ := r.fetch("POST", app, strings.Repeat("a", 3*memoryBody), nil)
			wantRefusal(t, res, 403, policy.ReasonLimit)
			r.nothingArrived()
		})
	}
}

func TestAHeldRequestThatTheBrowserAbandonsIsNotSent(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		ctx, abandon := context.WithCancel(t.Context())
		defer abandon()
		r := start(&rig{decide: func(held context.Context, req *Request) policy.Decision {
			_, _ = req.Spool()
			abandon()
			<-held.Done()
			return allowAll(held, req)
		}}, echo)
		r.abandon(r.request(ctx, "POST", app, strings.Repeat("a", 3*memoryBody), nil))
		if o := r.await(&r.finished, anyReport); !errors.Is(o.Err, context.Canceled) || o.Status != 0 {
			t.Errorf("outcome %+v", o.Outcome)
		}
		r.nothingArrived()
	})
}

func TestHeldUploadsDoNotStallOthers(t *testing.T) {
	const uploads = 60
	held := make(chan struct{}, uploads)
	r := (&rig{decide: func(ctx context.Context, req *Request) policy.Decision {
		if req.URL.Path == "/held" {
			held <- struct{}{}
			<-ctx.Done()
		}
		return allowAll(ctx, req)
	}}).start(t, echo)
	r.fetch("GET", app, "", nil)
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	large := strings.Repeat("a", 4*h2.RequestWindow)
	for range uploads {
		group.Go(func() { r.abandon(r.request(ctx, "POST", app+"/held", large, nil)) })
		receive(t, held)
	}
	_, body := r.fetch("POST", app, large, nil)
	equal(t, "body", body, large)
	cancel()
	group.Wait()
}
