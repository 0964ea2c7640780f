package exfiltration

import (
	"testing"

	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
)

func TestAFieldOfNoSiteIsCalledSo(t *testing.T) {
	field := pagestate.TypedField{Label: "Note", URL: "about:blank", Origin: "null"}
	if q := New(Config{Passwords: &mask.Passwords{}}).describeDisclosure(pagewatch.Disclosure{Field: field}); q.Summary != `Type into "Note" on a page of no site` {
		t.Errorf("the summary is %q", q.Summary)
	}
}
