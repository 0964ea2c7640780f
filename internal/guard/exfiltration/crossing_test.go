package exfiltration_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/guardtest"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

var everyHost = []string{"app.test", "api.app.test", "bank.test", "docs.test", "help.test", "login.test"}

func crossingRig(t *testing.T, hosts string) guardtest.Rig {
	return guardtest.WithPolicy(t, "version: 1\nname: p\nhosts: {allow_wildcards: true, read: ['*.wild.test', "+strings.Join(everyHost, ", ")+"], "+hosts+"}")
}

// show is a page of each host, with its request.
func show(t *testing.T, r guardtest.Rig, hosts ...string) {
	for _, host := range hosts {
		r.Decide(t.Context(), guardtest.Request(http.MethodGet, "https://"+host+"/page"))
		r.Loaded(&guardtest.Tab{}, "https://"+host+"/page")
	}
}

func bring(r guardtest.Rig, context string, places ...string) {
	r.Exfiltration.Imported(pagewatch.Import{Jar: pagewatch.Jar{Browser: "b", Context: context}, Brought: places})
}

func discard(r guardtest.Rig, context string) {
	r.Exfiltration.Discarded(pagewatch.Jar{Browser: "b", Context: context})
}

// openAddress gives a question about an address the answer, and returns that question if there was one.
func openAddress(t *testing.T, r guardtest.Rig, address string, answer approval.Answer) (d policy.Decision, asked approval.Question) {
	decided := startOpening(t, r, address)
	for {
		open, changed := r.Queue.Questions()
		for _, asked = range open {
			_, err := r.Queue.Answer(asked.ID, answer)
			testenv.Check(t, err)
		}
		select {
		case <-changed:
		case d = <-decided:
			return d, asked
		}
	}
}

func startOpening(t *testing.T, r guardtest.Rig, address string) chan policy.Decision {
	decided := make(chan policy.Decision, 1)
	go func() {
		decided <- r.Exfiltration.Disclose(t.Context(), pagewatch.Disclosure{Address: address, ClockPausable: true, Linked: func(context.Context) bool { return false }})
	}()
	return decided
}

func TestWhereDataCanCross(t *testing.T) {
	const all = "app.test api.app.test bank.test docs.test help.test login.test"
	for name, c := range map[string]struct {
		hosts string
		steps func(guardtest.Rig)
		free  string
	}{
		"one site":                  {"private: [app.test]", func(r guardtest.Rig) { show(t, r, "app.test") }, all},
		"the private host":          {"private: [app.test]", func(r guardtest.Rig) { show(t, r, "docs.test", "app.test") }, "app.test"},
		"two private hosts":         {"private: [app.test, bank.test]", func(r guardtest.Rig) { show(t, r, "app.test", "bank.test") }, ""},
		"a private host not opened": {"private: [app.test, bank.test]", func(r guardtest.Rig) { show(t, r, "app.test", "docs.test") }, "app.test"},
		"a group":                   {"private: [app.test], together: [[app.test, docs.test]]", func(r guardtest.Rig) { show(t, r, "app.test", "docs.test") }, "app.test docs.test"},
		"groups that share a host": {
			"private: [app.test, bank.test], together: [[app.test, docs.test], [bank.test, docs.test]]",
			func(r guardtest.Rig) { show(t, r, "app.test", "bank.test") }, "docs.test",
		},
		"an alarm": {"private: [app.test], together: [[app.test, docs.test]]", func(r guardtest.Rig) { show(t, r, "app.test"); r.Exfiltration.Alarm() }, ""},
		"a saved login for many hosts": {
			"together: [[app.test, help.test]]", func(r guardtest.Rig) {
				bring(r, "1", "app.test", "login.test", ".ads.example")
				show(t, r, "app.test", "docs.test")
			}, "app.test help.test",
		},
		"a domain's cookie joins no hosts": {"", func(r guardtest.Rig) { bring(r, "1", ".app.test"); show(t, r, "app.test", "api.app.test") }, ""},
		"a cookie for the other host":      {"", func(r guardtest.Rig) { bring(r, "1", "app.test", "docs.test"); show(t, r, "app.test", "docs.test") }, ""},
		"a late cookie for the other host": {"", func(r guardtest.Rig) {
			bring(r, "1", "app.test")
			show(t, r, "docs.test")
			bring(r, "1", "docs.test")
			show(t, r, "docs.test")
		}, ""},
		"an unused cookie, discarded": {"", func(r guardtest.Rig) {
			bring(r, "1", "app.test")
			show(t, r, "docs.test")
			discard(r, "1")
			show(t, r, "app.test")
		}, all},
		"an unused cookie, its browser gone": {"", func(r guardtest.Rig) { bring(r, "1", "app.test"); show(t, r, "docs.test"); discard(r, "") }, all},
		"a cookie in another jar too": {"", func(r guardtest.Rig) {
			bring(r, "1", "app.test")
			bring(r, "2", "app.test")
			discard(r, "1")
			show(t, r, "docs.test")
		}, "app.test"},
		"a used cookie, discarded": {"", func(r guardtest.Rig) {
			bring(r, "1", ".APP.test")
			show(t, r, "app.test")
			discard(r, "1")
			show(t, r, "docs.test")
		}, "app.test"},
		"a cookie for an open page, discarded": {"", func(r guardtest.Rig) {
			r.Exfiltration.Imported(pagewatch.Import{Jar: pagewatch.Jar{Browser: "b"}, Brought: []string{"app.test"}, Pages: []string{"https://app.test/"}})
			discard(r, "")
			show(t, r, "docs.test")
		}, "app.test"},
		"a login that moves as a stand-in": {"", func(r guardtest.Rig) {
			bring(r, "1", "app.test")
			discard(r, "1")
			r.Exfiltration.Imported(pagewatch.Import{Jar: pagewatch.Jar{Browser: "b", Context: "2"}, Returned: []string{".app.test", "docs.test"}})
			show(t, r, "app.test", "docs.test")
		}, "app.test"},
		"an empty profile": {"", func(r guardtest.Rig) { r.Exfiltration.Kept(nil, nil); show(t, r, "app.test", "docs.test") }, all},
		"a profile": {"", func(r guardtest.Rig) {
			r.Exfiltration.Kept([]string{"app.test"}, []string{"bank.test"})
			show(t, r, "docs.test", "app.test")
		}, "app.test"},
		"a profile's cookies": {"", func(r guardtest.Rig) {
			r.Exfiltration.Kept([]string{"app.test"}, []string{"bank.test"})
			show(t, r, "docs.test", "app.test")
			r.Exfiltration.CookiesRead()
		}, ""},
		"an unreadable profile": {"", func(r guardtest.Rig) { r.Exfiltration.Kept([]string{""}, nil); show(t, r, "docs.test", "app.test") }, ""},
		"what a person opened": {"", func(r guardtest.Rig) {
			show(t, r, "docs.test")
			r.Takeover.Begin("ann", "https://docs.test/", nil)
			show(t, r, "bank.test")
			r.Takeover.End()
		}, ""},
	} {
		r := crossingRig(t, c.hosts)
		c.steps(r)
		free := slices.DeleteFunc(slices.Clone(everyHost), func(host string) bool { return r.Exfiltration.Crosses("https://" + host + "/") })
		if got := strings.Join(free, " "); got != c.free {
			t.Errorf("%s: no question for %q, want %q", name, got, c.free)
		}
	}
}

func TestOnlyAnAddressThatCanCarryDataAsks(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	show(t, r, "seen.wild.test", "app.test")
	for address, asks := range map[string]bool{
		"https://app.test/x?y#z": false, "https://APP.test./x": false, "https://ann:pw@app.test/": false,
		"https://docs.test": false, "https://help.test/": false, "https://seen.wild.test/": false, "https://seen.wild.test/page": false,
		"https://docs.test/x": true, "https://docs.test/?x": true, "https://docs.test/#x": true, "https://x@docs.test/": true, "https://docs.test//": true,
		"https://x.wild.test/": true, "https://app.test@docs.test/": true, `https://docs.test\@app.test/x`: true, "https:///docs.test/x": true,
		"https://docs.test?@app.test/": true, "https://d%6fcs.test/x": true, "https://docs.test/?": true, "https://docs.test:0443/": true,
	} {
		if d, q := openAddress(t, r, address, guardtest.Decline); (q.ID != "") != asks || (d.Verdict == policy.Allow) == asks {
			t.Errorf("%s asked %q and got %+v", address, q.Summary, d)
		}
	}
}

func TestAnAnswerForAHostCoversTheSourcesThatItShowed(t *testing.T) {
	r := crossingRig(t, "private: [app.test, bank.test]")
	show(t, r, "app.test", "docs.test")
	want := func(address string, answer approval.Answer, asks, passes bool) policy.Decision {
		t.Helper()
		d, q := openAddress(t, r, address, answer)
		if (q.ID != "") != asks || (d.Verdict == policy.Allow) != passes {
			t.Errorf("%s asked %q and got %+v", address, q.Summary, d)
		}
		return d
	}
	want("https://docs.test/1", approval.Answer{Approve: true}, true, true)

	waiting := []chan policy.Decision{startOpening(t, r, "https://docs.test/2"), startOpening(t, r, "https://docs.test/3")}
	open, changed := r.Queue.Questions()
	for ; len(open) < len(waiting); open, changed = r.Queue.Questions() {
		<-changed
	}
	ending := r.Queue.Follow(open[0].ID)
	_, err := r.Queue.Answer(open[0].ID, guardtest.ApproveEndpoint)
	if testenv.Check(t, err); (<-waiting[0]).Verdict != policy.Allow || (<-waiting[1]).Verdict != policy.Allow || ending().Unsent {
		t.Error("the answer did not settle all that waited for the host")
	}
	want("https://docs.test/4", guardtest.Decline, false, true)

	refused := want("https://help.test/1", approval.Answer{Endpoint: true}, true, false)
	if refused.Reason != policy.ReasonExfiltration || !strings.HasSuffix(refused.Fix, "hosts: {together: [[app.test, help.test]]}") {
		t.Errorf("the refusal is %+v", refused)
	}
	want("https://help.test/2", guardtest.ApproveEndpoint, false, false)

	show(t, r, "bank.test")
	want("https://docs.test/5", guardtest.ApproveEndpoint, true, true)
	want("https://docs.test/6", guardtest.Decline, false, true)
	r.Exfiltration.Alarm()
	if d := want("https://docs.test/7", guardtest.Decline, true, false); strings.Contains(d.Fix, "together") {
		t.Errorf("no group would help, yet the fix is %q", d.Fix)
	}
}

func TestThePagesOwnRequestAsksIfItHoldsWhatTheAgentWrote(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	show(t, r, "docs.test", "app.test")
	r.Exfiltration.Scripted(pagesBrowser{})
	openAddress(t, r, "https://app.test/find?sort=up&q=Project+Falcon", guardtest.Decline)
	for _, key := range []string{"sal", "ary 9", "0000"} {
		r.Exfiltration.MayType("https://app.test", key, key != "sal")
	}
	for _, c := range []struct {
		address, referrer string
		asks              bool
	}{
		{"https://docs.test/find.js?sort=up", "https://app.test/", false},
		{"https://docs.test/hit?page=https%3A%2F%2Fapp.test%2Ffind%3Fq%3DProject%2BFalcon", "", true},
		{"https://docs.test/logo.png", "https://app.test/find?q=project%20falcon", true},
		{"https://docs.test/suggest?q=salary+9", "", true},
		{"https://docs.test/salary%2090000", "", true},
	} {
		req := guardtest.Request(http.MethodGet, c.address)
		req.Header.Set("Referer", c.referrer)
		if d, kind := r.Answer(t, req, guardtest.Decline); (kind != "") != c.asks || (d.Verdict == policy.Allow) == c.asks {
			t.Errorf("%s asked %q and got %+v", c.address, kind, d)
		}
	}
}

// pagesBrowser says that the page made every request.
type pagesBrowser struct{ guardtest.ScriptedBrowser }

func (pagesBrowser) Cause(context.Context, string, string) pagewatch.Cause {
	return pagewatch.Cause{Known: true}
}

func TestNoConnectionIsOpenedEarlyToANameThatCouldSpellData(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	may := func(host string) bool { return r.MayConnect(weburl.ParseOrEmpty("https://" + host)) }
	if show(t, r, "seen.wild.test"); !may("data.wild.test") {
		t.Error("a run with nothing private may not connect")
	}
	show(t, r, "app.test")
	for host, want := range map[string]bool{"data.wild.test": false, "seen.wild.test:443": true, "SEEN.wild.test.": true, "docs.test": true} {
		if may(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func TestOnlyAnAddressNamesAHost(t *testing.T) {
	for text, asks := range map[string]bool{
		"ann@docs.test": false, "to ann@docs.test, and bob": false, "see wiki.docs.test/a": false, "mydocs.test": false,
		"docs.test": true, "see https://docs.test/a": true, "https://ann@docs.test": true, "ann@docs.test/a": true, "ann@docs.test docs.test": true,
	} {
		r := crossingRig(t, "private: [app.test]")
		show(t, r, "docs.test", "app.test")
		r.Exfiltration.Scripted(pagesBrowser{})
		r.Exfiltration.MayType("https://app.test", text, false)
		if _, kind := r.Answer(t, guardtest.Request(http.MethodGet, "https://docs.test/logo.png"), guardtest.Decline); (kind != "") != asks {
			t.Errorf("after %q, the page's image asked %q", text, kind)
		}
		r.Exfiltration.MayType("https://app.test", "ann@data.wild.test", false)
		if _, kind := r.Answer(t, guardtest.Request(http.MethodGet, "https://data.wild.test/"), guardtest.Decline); kind == "" {
			t.Error("a new name under a wildcard did not ask")
		}
	}
}

func TestARequestThatAHostHasHadAlreadyAsksNothing(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	get := func(address, referrer string) (asked bool) {
		req := guardtest.Request(http.MethodGet, address)
		req.Header.Set("Referer", referrer)
		_, kind := r.Answer(t, req, guardtest.Decline)
		return kind != ""
	}
	show(t, r, "docs.test", "app.test")
	r.Exfiltration.Scripted(pagesBrowser{})
	get("https://docs.test/button.js", "")
	r.Exfiltration.MayType("https://app.test", "button", false)
	if get("https://docs.test/button.js", "https://app.test/") {
		t.Error("a script that was loaded before the agent typed its name asked")
	}
	if !get("https://docs.test/button.js?1", "") || !get("https://docs.test/button.js", "https://app.test/?q=button") {
		t.Error("a new address, or a referrer with the text, did not ask")
	}
}
