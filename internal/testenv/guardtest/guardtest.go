// Package guardtest runs an arbiter with all its guards and a real record, but no browser.
package guardtest

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/service/metrics"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/policy/policyfile"
	"sallyport/proxy"
)

// Rig is one run's arbiter.
type Rig struct {
	*arbiter.Arbiter
	*guard.Set
	Record     *audit.Writer
	RecordFile string
	Registry   *metrics.Registry
}

type silence struct{}

func (silence) Say(string, ...any)                      {}
func (silence) SayOnce(string, ...any)                  {}
func (silence) Injection(string, string)                {}
func (silence) Blocked(string, string, policy.Decision) {}
func (silence) Failed(string, string, policy.Decision)  {}

// New has a policy that lets the agent write to app.test, and more lines.
func New(t *testing.T, more string, stored ...placeholders.Credential) Rig {
	t.Helper()
	return WithPolicy(t, "version: 1\nname: p\nhosts: {write: [app.test]}\n"+more, stored...)
}

// WithPolicy takes the text of a whole policy.
func WithPolicy(t *testing.T, text string, stored ...placeholders.Credential) Rig {
	t.Helper()
	p, err := policyfile.Parse("p.yaml", []byte(text))
	testenv.Check(t, err)
	state := t.TempDir()
	record, err := audit.Create(state, "run", encode.Event)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = record.Close() })
	registry := metrics.New()
	set := guard.New(guard.Config{
		Policy: p, Record: record, Counters: registry.Policy("p"), Notices: silence{}, Ledger: state, Credentials: stored,
		OwnTraffic: func(u *url.URL, _ http.Header) bool { return u.Host == "updates.test" },
	})
	return Rig{set.Arbiter, set, record, filepath.Join(state, "runs", "run", "audit.jsonl"), registry}
}

// Answers that a test can give.
var (
	Decline         = approval.Answer{By: "test"}
	DeclineEndpoint = approval.Answer{Endpoint: true, By: "test"}
	ApproveEndpoint = approval.Answer{Approve: true, Endpoint: true, By: "test"}
)

// Request has a cookie, which no record may hold.
func Request(method, address string) *proxy.Request {
	u, _ := url.Parse(address)
	return &proxy.Request{Request: policy.Request{Method: method, URL: u, Header: http.Header{"Cookie": {"id=secret"}}}}
}

// ScriptedBrowser says that the agent's script made every request.
type ScriptedBrowser struct{}

// Ended is never true.
func (ScriptedBrowser) Ended() bool { return false }

// Cause is always the agent.
func (ScriptedBrowser) Cause(context.Context, string, string) pagewatch.Cause {
	return pagewatch.Cause{Known: true, Agent: true}
}

// FormPost is a form's POST, with pairs of a header's name and value.
func FormPost(address, body string, header ...string) *proxy.Request {
	r := Request("POST", address)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	r.Body = []byte(body)
	return r
}

// Answer decides a request, and returns the kind of question that got the answer, if any.
func (r Rig) Answer(t *testing.T, req *proxy.Request, answer approval.Answer) (d policy.Decision, kind string) {
	decided, earlier := make(chan policy.Decision), r.openNow()
	go func() { decided <- r.Decide(t.Context(), req) }()
	for {
		open, changed := r.Queue.Questions()
		for _, q := range open {
			if earlier[q.ID] {
				continue
			}
			kind = q.Kind
			if _, err := r.Queue.Answer(q.ID, answer); err != nil {
				t.Fatal(err)
			}
		}
		select {
		case <-changed:
		case d = <-decided:
			return d, kind
		}
	}
}

// DraftAddress is on the host that New lets the agent write to.
const DraftAddress = "https://app.test/draft"

// Opens starts something that asks, and returns its question.
func (r Rig) Opens(start func()) approval.Question {
	known := r.openNow()
	go start()
	for {
		open, changed := r.Queue.Questions()
		for _, q := range open {
			if !known[q.ID] {
				return q
			}
		}
		<-changed
	}
}

func (r Rig) openNow() map[string]bool {
	open, _ := r.Queue.Questions()
	ids := map[string]bool{}
	for _, q := range open {
		ids[q.ID] = true
	}
	return ids
}

// Holds has the agent send a request from outside any page, so that each gets a question of its own.
func (r Rig) Holds(t *testing.T, req *proxy.Request) (approval.Question, <-chan policy.Decision) {
	decided := make(chan policy.Decision, 1)
	r.Senders.Mention(&pagestate.Mention{Script: true}, req.Method, req.URL.String(), "Fetch", false)
	return r.Opens(func() { decided <- r.Decide(t.Context(), req) }), decided
}

// Gives answers an open question.
func (r Rig) Gives(t *testing.T, q approval.Question, answer approval.Answer) {
	t.Helper()
	_, err := r.Queue.Answer(q.ID, answer)
	testenv.Check(t, err)
}

// Recorded closes the record, and returns it.
func (r Rig) Recorded(t *testing.T) string {
	testenv.Check(t, r.Record.Close())
	text, err := os.ReadFile(r.RecordFile)
	testenv.Check(t, err)
	return string(text)
}
