package main

import (
	"encoding/json"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/skips"
)

func TestASkipFailsUnlessItsNeedIsListedAndLacking(t *testing.T) {
	for name, c := range map[string]struct {
		action string
		need   *skips.Need
		fails  bool
		says   []string
	}{
		"a pass":    {"pass", nil, false, []string{"1 passed, 0 failed, 0 skipped"}},
		"a failure": {"fail", nil, true, []string{"its own words", "0 passed, 1 failed"}},
		"no end":    {"run", nil, true, []string{"its own words", "0 passed, 1 failed"}},
		"unlisted":  {"skip", nil, true, []string{"proxy TestA was skipped", "does not list it", "its own words"}},
		"listed, but it could run": {"skip", &skips.Need{Mark: "root", Lacking: func() bool { return false }}, true,
			[]string{"has what it needs (root)", "its own words"}},
		"listed": {"skip", &skips.Need{Reason: "the reason", Lacking: func() bool { return true }}, false,
			[]string{"proxy TestA: the reason", "0 passed, 0 failed, 1 skipped"}},
	} {
		t.Run(name, func(t *testing.T) {
			var in, out strings.Builder
			end := "pass" // as `go test` judges the package
			if c.action == "fail" || c.action == "run" {
				end = "fail"
			}
			for _, e := range []event{
				{Action: "output", Test: "TestA", Output: "its own words\n"}, {Action: c.action, Test: "TestA"},
				{Action: "output", Output: "the package's line\n"}, {Action: end},
			} {
				e.Package = "sallyport/proxy"
				testenv.Check(t, json.NewEncoder(&in).Encode(e))
			}
			counts := tally{out: &out, find: func(string, string) *skips.Need { return c.need }}
			if err := counts.read(strings.NewReader(in.String() + "not JSON\n")); (err != nil) != c.fails {
				t.Errorf("it ended with %v", err)
			}
			testenv.Contains(t, out.String(), append(c.says, "the package's line", "not JSON")...)
		})
	}
}

func TestAFailureIsShownThoughARepeatPasses(t *testing.T) {
	var out strings.Builder
	counts := tally{out: &out}
	err := counts.read(strings.NewReader(`{"Action":"output","Test":"TestA","Output":"first"}
{"Action":"fail","Test":"TestA"}
{"Action":"output","Test":"TestA","Output":"second"}
{"Action":"pass","Test":"TestA"}
{"Action":"fail"}`))
	if want := "first1 passed, 1 failed, 0 skipped\n"; err == nil || out.String() != want {
		t.Errorf("it printed %q and ended with %v", &out, err)
	}
}

func TestAListedNameCoversOnlyItselfAndItsSubtests(t *testing.T) {
	for _, c := range []struct {
		folder, test string
		listed       bool
	}{
		{"sandbox", "TestAsOrdinaryUser", true},
		{"sandbox", "TestAsOrdinaryUser/part", true},
		{"sandbox", "TestAsOrdinaryUserToo", false},
		{"proxy", "TestAsOrdinaryUser", false},
		{"internal/e2e/load", "TestTheSupervisorReturnsToItsLevel/tabs", false},
	} {
		if got := skips.Find(c.folder, c.test) != nil; got != c.listed {
			t.Errorf("%s %s: listed is %v", c.folder, c.test, got)
		}
	}
}
