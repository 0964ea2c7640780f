package proxy

import (
	"context"
	"net/http"
	"testing"

	"sallyport/policy"
)

func TestAWritesAnswerIsAwaitedAfterItsBrowserHasLeft(t *testing.T) {
	for name, c := range map[string]struct {
		write bool
		then  func(*rig, chan struct{})
		want  int
	}{
		"a write":           {true, func(r *rig, answer chan struct{}) { close(answer); r.gate.AwaitAnswers() }, http.StatusCreated},
		"a read":            {false, func(*rig, chan struct{}) {}, 0},
		"a closed gate":     {true, func(r *rig, _ chan struct{}) { check(r.t, r.gate.Close()) }, 0},
		"a later policy":    {true, func(r *rig, _ chan struct{}) { r.gate.Restrict(&policy.Policy{}) }, 0},
		"a site that hangs": {true, func(*rig, chan struct{}) {}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			decided, arrived, answer := make(chan context.Context, 1), make(chan struct{}), make(chan struct{})
			r := &rig{decide: func(ctx context.Context, _ *Request) policy.Decision {
				decided <- ctx
				return policy.Decision{Verdict: policy.Allow, Write: c.write}
			}}
			r.start(t, func(w http.ResponseWriter, req *http.Request) {
				close(arrived)
				select {
				case <-answer:
					w.WriteHeader(http.StatusCreated)
				case <-req.Context().Done():
				}
			})
			ctx, leave := context.WithCancel(t.Context())
			go r.abandon(r.request(ctx, http.MethodPost, "https://app.example.com/pay", "a=1", nil))
			receive(t, arrived)
			leave()
			receive(t, receive(t, decided).Done())
			c.then(r, answer)
			outcome := r.await(&r.finished, anyReport).Outcome
			equal(t, "status", outcome.Status, c.want)
			equal(t, "waited it out", outcome.Duration >= answerGrace, name == "a site that hangs")
		})
	}
}
