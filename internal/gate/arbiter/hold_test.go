package arbiter

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
	"sallyport/proxy"
)

// scriptedBrowser says that the agent's script made every request.
type scriptedBrowser struct{}

func (scriptedBrowser) Ended() bool { return false }
func (scriptedBrowser) Cause(context.Context, string, string) pagestate.Cause {
	return pagestate.Cause{Known: true, Agent: true}
}

func formPost(address, body string, header ...string) *proxy.Request {
	r := request("POST", address)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	r.Body = []byte(body)
	return r
}

// answer decides a request, and returns the kind of question that got the answer, if any.
func (r rig) answer(t *testing.T, req *proxy.Request, answer approval.Answer) (d policy.Decision, kind string) {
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

var (
	decline         = approval.Answer{By: "test"}
	approveEndpoint = approval.Answer{Approve: true, Endpoint: true, By: "test"}
)

func TestAnAnswerForAnEndpointCoversNoOverride(t *testing.T) {
	const draft = "https://app.test/draft"
	r := newRig(t, "")
	r.answer(t, formPost(draft, "a=1"), approveEndpoint)
	if d, kind := r.answer(t, formPost(draft, "a=2"), decline); d.Verdict != policy.Allow || kind != "" {
		t.Errorf("the same endpoint asked %q and got %+v", kind, d)
	}
	for _, req := range []*proxy.Request{
		formPost(draft, "b=2"), formPost(draft, "a=1", "Next-Action", "60ab"), formPost(draft, "a=1&a[op]=drop"),
		formPost(draft, "a=1", "X-Original-URL", "/pay"), formPost(draft, "a=1", "X_HTTP_Method_Override", "DELETE"),
		formPost(draft, "_method=DELETE"), formPost(draft, ".method=DELETE"), formPost(draft, "_method[]=DELETE"),
		formPost(draft, "a=1;_method=DELETE"), formPost(draft+"?a=1;_method=DELETE", ""), formPost(draft, "packed", "Content-Encoding", "br"),
	} {
		if d, kind := r.answer(t, req, decline); d.Verdict == policy.Allow || kind != approval.KindRequest {
			t.Errorf("%s %v %s asked %q and got %+v", req.URL, req.Header, req.Body, kind, d)
		}
	}
}

func TestNoEndpointOrIconGetsAScriptPastTheBreaker(t *testing.T) {
	const draft, icon = "https://app.test/draft", "https://app.test/favicon.ico"
	r := newRig(t, "actions: [{name: icon, verdict: allow, request: {path: /favicon.ico}}]")
	r.answer(t, formPost(draft, "a=1"), approveEndpoint)
	r.Alarm()
	r.Scripted(scriptedBrowser{})
	own := request("GET", icon)
	own.Header.Set("Sec-Fetch-Site", "same-origin")
	if d, kind := r.answer(t, own, decline); d.Verdict != policy.Allow || kind != "" {
		t.Errorf("a page's icon asked %q and got %+v", kind, d)
	}
	for _, req := range []*proxy.Request{formPost(draft, "a=private"), formPost(icon, "a=private", "Sec-Fetch-Site", "same-origin"), request("GET", icon)} {
		if d, kind := r.answer(t, req, decline); d.Reason != policy.ReasonExfiltration || kind != approval.KindExfiltration {
			t.Errorf("%s %s asked %q and got %+v", req.Method, req.URL, kind, d)
		}
	}
}

func TestAnApprovedWriteToAPrivateHostMakesTheRunPrivate(t *testing.T) {
	for approve, answer := range map[bool]approval.Answer{true: {Approve: true}, false: decline} {
		r := newRig(t, "")
		var err error
		if r.Policy, err = policy.Parse("p.yaml", []byte("version: 1\nname: p\nhosts: {write: [app.test], private: [app.test]}")); err != nil {
			t.Fatal(err)
		}
		if r.answer(t, formPost("https://app.test/export", ""), answer); r.Private() != approve {
			t.Errorf("approved: %v, private: %v", approve, r.Private())
		}
	}
}

// The bubble fails if a goroutine is left in it.
func TestAnAnsweredQuestionLeavesNoGoroutine(t *testing.T) {
	r := newRig(t, "")
	synctest.Test(t, func(t *testing.T) {
		a := New(r.Config)
		a.Queue = approval.NewQueue("run", time.Hour, unrecorded{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if got := a.await(ctx, approval.Commit{Describe: func(string) approval.Question { return approval.Question{} }}); got.Outcome != approval.Withdrawn {
			t.Errorf("the wait ended %s", got.Outcome)
		}
		a.Queue.Close()
	})
}

type unrecorded struct{}

func (unrecorded) Holding(bool)                                                      {}
func (unrecorded) Opened(approval.Question) error                                    { return nil }
func (unrecorded) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }

func TestNoPartOfAPasswordIsShown(t *testing.T) {
	r := newRig(t, "")
	r.SecretsRead("mistyped", []string{"hunter"})
	r.SecretsRead("changed", []string{"hunter22", "hunter22-xyz", `say "\xyz`})
	for _, text := range []string{"hunter22-xyz", "as hunter22-xyz.", `{"p":"say \"\\xyz"}`} {
		if got := r.shown(text); strings.Contains(got, "xyz") || strings.Contains(got, "22") {
			t.Errorf("%s is shown as %s", text, got)
		}
	}
	if got, want := r.shown("a hunter22 b hunter c"), "a REDACTED b REDACTED c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
