package learn

import (
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/policy/policyfile"
)

func TestOnlyAStandingApprovalPutsHostsTogether(t *testing.T) {
	events := []audit.Event{sent("GET https://app.test/", "document", "")}
	for _, c := range []struct {
		from, to, outcome string
		stands            bool
	}{
		{"app.test", "always.test", "approved", true}, {"app.test", "once.test", "approved", false}, {"app.test", "silent.test", "unanswered", false},
		{"app.test", "never.test", "declined", true}, {"app.test", "oneway.test", "approved", true}, {"oneway.test", "app.test", "declined", false},
	} {
		events = append(events, sent("GET https://"+c.to+"/", "document", ""),
			audit.Event{Type: "question", Detail: object{"id": c.to, "kind": "exfiltration", "to": c.to, "from": []string{c.from, "unseen.test"}}},
			audit.Event{Type: "answer", Detail: object{"id": c.to, "outcome": c.outcome, "endpoint": c.stands}})
	}
	draft := must(fromRecord(t, events...).Draft("t", nil)).Text
	drafted := must(policyfile.Parse("draft", []byte(draft)))
	uncommented := must(policyfile.Parse("draft", []byte(strings.ReplaceAll(draft, "#- [", "- ["))))
	for _, host := range []string{"always.test", "once.test", "silent.test", "never.test", "oneway.test"} {
		if drafted.SameGroup("app.test", host) != (host == "always.test") || !uncommented.SameGroup("app.test", host) {
			t.Errorf("%s is misplaced in\n%s", host, draft)
		}
	}
}
