package learn

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

func post(address, body string) policy.Request {
	return policy.Request{Method: "POST", URL: must(url.Parse(address)), Body: []byte(body), Header: http.Header{"Content-Type": {"application/json"}}}
}

func wantAdmitted(t *testing.T, draft []byte, cases map[[2]string]bool) {
	t.Helper()
	p := must(policyfile.Parse("draft", draft))
	for c, want := range cases {
		if d := p.JudgeRequest(post(c[0], c[1])); (d.Verdict == policy.Allow) != want {
			t.Errorf("%s: %s under\n%s", c, d.Verdict, draft)
		}
	}
}

func TestOnlyAStandingApprovalBecomesARuleAndAdmitsOneOperation(t *testing.T) {
	const api = "https://app.test/posts/7/api"
	events := []audit.Event{sent("GET https://app.test/", "document", "")}
	for _, c := range []struct {
		action, outcome string
		stands          bool
	}{{"beat", "approved", true}, {"publish", "approved", false}, {"track", "declined", true}} {
		operations := post(api, `{"action":"`+c.action+`","n":1}`).Operations()
		request := sent("POST "+api, "empty", map[string]string{"declined": "declined"}[c.outcome])
		request.Detail["question"], request.Detail["operations"] = c.action, operations
		events = append(events,
			audit.Event{Type: "question", Detail: object{"id": c.action, "kind": "request", "operations": operations}},
			audit.Event{Type: "answer", Detail: object{"id": c.action, "outcome": c.outcome, "endpoint": c.stands}}, request)
	}
	wantAdmitted(t, []byte(must(fromRecord(t, events...).Draft("t", nil)).Text), map[[2]string]bool{
		{api, `{"action":"beat","n":2}`}:                            true,
		{"https://app.test/posts/8/api", `{"action":"beat","n":2}`}: true,
		{"https://app.test/posts/all/api2", `{"action":"beat"}`}:    false,
		{api, `{"action":"beat","n":2,"delete":7}`}:                 false,
		{api, `{"action":"publish","n":1}`}:                         false,
		{api, `{"action":"track","n":1}`}:                           false,
	})
}

func standing(address, body string) []audit.Event {
	return []audit.Event{
		sent("GET https://app.test/", "document", ""),
		{Type: "question", Detail: object{"id": "q", "kind": "request", "operations": post(address, body).Operations()}},
		{Type: "answer", Detail: object{"id": "q", "outcome": "approved", "endpoint": true}},
	}
}

func TestAHashInAPathIsNotWidenedUnread(t *testing.T) {
	const functions = "https://app.test/_serverFn/"
	draft := must(fromRecord(t, standing(functions+strings.Repeat("a1", 32), "{}")...).Draft("t", nil)).Text
	wantAdmitted(t, []byte(draft), map[[2]string]bool{{functions + strings.Repeat("b2", 32), "{}"}: false})
}

func TestADenyStaysBesideAStandingApprovalOfAnotherOperation(t *testing.T) {
	const ajax = "https://app.test/ajax"
	denied := sent("POST "+ajax, "empty", "denied_action")
	denied.Detail["operations"] = post(ajax, `{"action":"purge"}`).Operations()
	draft := []byte(must(fromRecord(t, append(standing(ajax, `{"action":"beat"}`), denied)...).Draft("t", nil)).Text)
	wantAdmitted(t, draft, map[[2]string]bool{{ajax, `{"action":"beat"}`}: true})
	if d := must(policyfile.Parse("draft", draft)).JudgeRequest(post(ajax, `{"action":"purge"}`)); d.Reason != policy.ReasonDeniedAction {
		t.Errorf("%s under\n%s", d.Reason, draft)
	}
}

func TestARuleFromAHARNamesItsOperationAndItsOverride(t *testing.T) {
	const drafts = "https://app.test/drafts/7"
	e := fromHAR(har(entry("GET https://app.test/", 200, "", page), entry("POST "+drafts, 200, `{"_method":"PATCH","op":"save","text":"Two words"}`)))
	wantAdmitted(t, proposal.ReplaceAll([]byte(must(e.Draft("t", nil)).Text), []byte("$1$2")), map[[2]string]bool{
		{drafts, `{"_method":"PATCH","op":"save","text":"Other words"}`}:  true,
		{drafts, `{"_method":"DELETE","op":"save","text":"Other words"}`}: false,
		{drafts, `{"_method":"PATCH","op":"send","text":"Other words"}`}:  false,
	})
}

func TestAnApprovalThatWasTakenBackDraftsNoRule(t *testing.T) {
	const api, kept, ended = "https://app.test/api", `{"action":"beat"}`, `{"action":"publish"}`
	events := append(standing(api, "["+kept+","+ended+"]"), audit.Event{Type: "standing_end", Detail: object{"id": "q-2", "question": "q"}})
	wantAdmitted(t, []byte(must(fromRecord(t, events...).Draft("t", nil)).Text), map[[2]string]bool{{api, kept}: true, {api, ended}: false})
}
