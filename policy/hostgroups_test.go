package policy

import (
	"strings"
	"testing"
)

func withGroups(groups string) (*Policy, error) {
	return parse("p.yaml", []byte(`version: 1
name: p
hosts:
  read: [app.test, docs.test, bank.test, "api.test:8443", "*.corp.test"]
  allow_wildcards: true
  allow_ports: [8443]
  together: `+groups))
}

func TestHostsAreTogetherOnlyWithinOneGroup(t *testing.T) {
	p, err := withGroups(`[[App.test, docs.test, "api.test:8443"], [docs.test, bank.test], ["*.corp.test"]]`)
	if err != nil {
		t.Fatal(err)
	}
	for pair, want := range map[[2]string]bool{
		{"app.test", "docs.test"}: true, {"APP.test.", "api.test"}: true, {"bank.test", "docs.test"}: true, {"a.corp.test", "b.c.corp.test"}: true,
		{"app.test", "bank.test"}: false, {"corp.test", "a.corp.test"}: false, {"app.test", "a.corp.test"}: false, {"app.test", ""}: false,
	} {
		if p.SameGroup(pair[0], pair[1]) != want || p.SameGroup(pair[1], pair[0]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestAMistakeInAGroupSaysWhatToWrite(t *testing.T) {
	for groups, want := range map[string]string{
		`[app.test, docs.test]`:    "together: [[",
		`[[app.test]]`:             "two hosts",
		`[[]]`:                     "two hosts",
		`[[app.test, other.test]]`: "not declared",
		`app.test`:                 "expected a list",
	} {
		if _, err := withGroups(groups); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "p.yaml:7:") {
			t.Errorf("%s: %v", groups, err)
		}
	}
}

func TestASuggestedGroupJoinsItsHostsAndNoOthers(t *testing.T) {
	line := Usual.SuggestGroups("docs.test", []string{"app.test", "bank.test"})
	p, err := withGroups(strings.TrimSuffix(strings.TrimPrefix(line, "hosts: {together: "), "}"))
	if err != nil || !p.SameGroup("app.test", "docs.test") || !p.SameGroup("bank.test", "docs.test") || p.SameGroup("app.test", "bank.test") {
		t.Errorf("%s: %v", line, err)
	}
}
