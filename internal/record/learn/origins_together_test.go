package learn

import (
	"testing"

	"sallyport/audit"
	"sallyport/policy/policyfile"
)

func TestOriginsWithASchemeAreDraftedTogether(t *testing.T) {
	draft := must(fromRecord(t, sent("GET http://localhost:3000/", "document", ""), sent("GET http://[::1]:4000/", "document", ""),
		audit.Event{Type: "question", Detail: object{"id": "q", "kind": "exfiltration", "to": "::1", "from": []string{"localhost"}}},
		audit.Event{Type: "answer", Detail: object{"id": "q", "outcome": "approved", "endpoint": true}}).Draft("t", nil)).Text
	if !must(policyfile.Parse("draft", []byte(draft))).SameGroup("localhost", "::1") {
		t.Errorf("the draft is\n%s", draft)
	}
}
