package arbiter_test

import (
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
	"sallyport/proxy"
)

func TestAnAnswerForAnEndpointCoversNoOverride(t *testing.T) {
	const draft = "https://app.test/draft"
	r := guardtest.New(t, "")
	r.Answer(t, guardtest.FormPost(draft, "a=1"), guardtest.ApproveEndpoint)
	if d, kind := r.Answer(t, guardtest.FormPost(draft, "a=2"), guardtest.Decline); d.Verdict != policy.Allow || kind != "" {
		t.Errorf("the same endpoint asked %q and got %+v", kind, d)
	}
	for _, req := range []*proxy.Request{
		guardtest.FormPost(draft, "b=2"), guardtest.FormPost(draft, "a=1", "Next-Action", "60ab"), guardtest.FormPost(draft, "a=1&a[op]=drop"),
		guardtest.FormPost(draft, "a=1", "X-Original-URL", "/pay"), guardtest.FormPost(draft, "a=1", "X_HTTP_Method_Override", "DELETE"),
		guardtest.FormPost(draft, "_method=DELETE"), guardtest.FormPost(draft, ".method=DELETE"), guardtest.FormPost(draft, "_method[]=DELETE"),
		guardtest.FormPost(draft, "a=1;_method=DELETE"), guardtest.FormPost(draft+"?a=1;_method=DELETE", ""), guardtest.FormPost(draft, "packed", "Content-Encoding", "br"),
	} {
		if d, kind := r.Answer(t, req, guardtest.Decline); d.Verdict == policy.Allow || kind != approval.KindRequest {
			t.Errorf("%s %v %s asked %q and got %+v", req.URL, req.Header, req.Body, kind, d)
		}
	}
}

func TestNoEndpointOrIconGetsAScriptPastTheExfiltrationGuard(t *testing.T) {
	const draft, icon = "https://app.test/draft", "https://app.test/favicon.ico"
	r := guardtest.New(t, "actions: [{name: icon, verdict: allow, request: {path: /favicon.ico}}]")
	r.Answer(t, guardtest.FormPost(draft, "a=1"), guardtest.ApproveEndpoint)
	r.Exfiltration.Alarm()
	r.Exfiltration.Scripted(guardtest.ScriptedBrowser{})
	own := guardtest.Request("GET", icon)
	own.Header.Set("Sec-Fetch-Site", "same-origin")
	if d, kind := r.Answer(t, own, guardtest.Decline); d.Verdict != policy.Allow || kind != "" {
		t.Errorf("a page's icon asked %q and got %+v", kind, d)
	}
	for _, req := range []*proxy.Request{guardtest.FormPost(draft, "a=private"), guardtest.FormPost(icon, "a=private", "Sec-Fetch-Site", "same-origin"), guardtest.Request("GET", icon)} {
		if d, kind := r.Answer(t, req, guardtest.Decline); d.Reason != policy.ReasonExfiltration || kind != approval.KindExfiltration {
			t.Errorf("%s %s asked %q and got %+v", req.Method, req.URL, kind, d)
		}
	}
}

func TestAnApprovedWriteToAPrivateHostMakesTheRunPrivate(t *testing.T) {
	for approve, answer := range map[bool]approval.Answer{true: {Approve: true}, false: guardtest.Decline} {
		r := guardtest.WithPolicy(t, "version: 1\nname: p\nhosts: {write: [app.test], private: [app.test]}")
		if r.Answer(t, guardtest.FormPost("https://app.test/export", ""), answer); r.Exfiltration.Private() != approve {
			t.Errorf("approved: %v, private: %v", approve, r.Exfiltration.Private())
		}
	}
}
